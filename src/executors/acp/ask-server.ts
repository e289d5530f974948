// The MCP server that gives one task's agent a way to ask a person, and to give up. It can do nothing else, and ends with the agent.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { McpServerStdio } from "@agentclientprotocol/sdk";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import * as z from "zod";
import { MAX_TEXT_CHARS } from "../../protocol/flags.js";
import { PLAN_TOOL, PLAN_TOOL_DESCRIPTION } from "../../protocol/frozen.js";
import giveUpDescription from "../../tools/prompts/give-up.md?raw";
import description from "./prompts/ask-tool.md?raw";
import noAnswerYet from "./prompts/no-answer-yet.md?raw";

const TOKEN_WAIT_MS = 30_000;
const MAX_CONNECTIONS = 32;

// Standard input and output are the one transport that every ACP agent must support, so this program joins them to the port.
const BRIDGE = [
  'const socket = require("net").connect(Number(process.env.ASK_PORT), "127.0.0.1")',
  'socket.on("error", () => process.exit(1)).on("close", () => process.exit())',
  "socket.write(process.env.ASK_TOKEN)",
  "process.stdin.pipe(socket).pipe(process.stdout)",
].join(";");

/** Gives the answer, or nothing if it will come later as a prompt. */
type Ask = (question: string, signal: AbortSignal, plan?: true) => Promise<string | undefined>;

export interface AskHandlers {
  ask: Ask;
  giveUp(reason: string): void;
}

export interface AskServer {
  entry: McpServerStdio;
  port: number;
  close(): void;
}

/** With `plans`, the agent can also propose a plan. */
export async function startAskServer(toolName: string, handlers: AskHandlers, plans = false): Promise<AskServer> {
  const token = randomBytes(24).toString("hex");
  const sockets = new Set<Socket>();
  const listener = createServer((socket) => {
    sockets.add(socket);
    socket.on("error", () => {}).on("close", () => sockets.delete(socket));
    socket.setTimeout(TOKEN_WAIT_MS, () => socket.destroy());
    socket.on("readable", function admit() {
      const given: Buffer | null = socket.read(token.length);
      if (!given) return;
      socket.off("readable", admit).setTimeout(0);
      if (given.length !== token.length || !timingSafeEqual(given, Buffer.from(token))) socket.destroy();
      else serve(socket, toolName, handlers, plans).catch(() => socket.destroy());
    });
  });
  listener.maxConnections = MAX_CONNECTIONS;
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const { port } = listener.address() as AddressInfo;
  const env = [
    { name: "ASK_PORT", value: String(port) },
    { name: "ASK_TOKEN", value: token },
  ];
  return {
    entry: { name: "baton", command: process.execPath, args: ["--input-type=commonjs", "-e", BRIDGE], env },
    port,
    close() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

async function serve(socket: Socket, toolName: string, { ask, giveUp }: AskHandlers, plans: boolean): Promise<void> {
  const server = new McpServer({ name: "baton", version: "1" });
  const inputSchema = { question: z.string().trim().min(1).max(MAX_TEXT_CHARS) };
  const tool = { description: description.trim(), inputSchema, annotations: { readOnlyHint: true } };
  const resultOf = (answer: string | undefined) => ({
    content: [{ type: "text" as const, text: answer ?? noAnswerYet.trim() }],
    _meta: { answered: answer !== undefined },
  });
  server.registerTool(toolName, tool, async ({ question }, { signal }) => resultOf(await ask(question, signal)));
  if (plans) {
    const proposal = { ...tool, description: PLAN_TOOL_DESCRIPTION, inputSchema: { plan: inputSchema.question } };
    server.registerTool(PLAN_TOOL, proposal, async ({ plan }, { signal }) => resultOf(await ask(plan, signal, true)));
  }
  const wayOut = { ...tool, description: giveUpDescription.trim(), inputSchema: { reason: inputSchema.question } };
  server.registerTool("give_up", wayOut, ({ reason }) => {
    giveUp(reason);
    return { content: [{ type: "text", text: "The user will be told. End your turn now." }] };
  });
  socket.on("close", () => void server.close());
  await server.connect(new StdioServerTransport(socket, socket));
  socket.resume();
}

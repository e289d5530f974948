// The supervisor as MCP tools, so that an agent can hand out tasks and answer for them. Each tool is one call of the client.
// It offers no way to trust a repository's configuration or to send a key to another address: those are a person's to decide.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import * as z from "zod";
import type { Client } from "../../client/connect.js";
import { startOf } from "../../protocol/clip.js";
import { parseDuration } from "../../protocol/duration.js";
import { BatonError } from "../../protocol/errors.js";
import { flagSchema } from "../../protocol/flag-schemas.js";
import {
  CONTINUE_FLAGS,
  DONE_FLAGS,
  type FlagTable,
  REPLY_FLAGS,
  type ReplyFlags,
  type RequestFlag,
  TASK_FLAGS,
  type ValuesOf,
} from "../../protocol/flags.js";
import type { Reply, Task } from "../../protocol/task.js";
import { resolvePath } from "../../tools/paths.js";
import { serverInfo } from "../stdio-server.js";
import instructions from "./instructions.md?raw";

// Clients commonly give a tool 60 seconds.
const DEFAULT_WAIT_S = 50;
const MAX_WAIT_S = 24 * 60 * 60;
const MAX_PATCH_CHARS = 100_000;
const MAX_LISTED_TASKS = 50;
const MAX_LISTED_PROMPT_CHARS = 200;

const text = (description: string): z.ZodString => z.string().min(1).describe(description);
const id = text("The task's id, or any unique prefix of it");
const turn = z.number().int().min(1);

/** A duration's argument is text, so its name has no "Ms". */
const argumentName = (key: string, { type }: RequestFlag): string =>
  type === "duration" ? key.replace(/Ms$/, "") : key;

/** The arguments for the flags that an agent may set. */
function argumentsOf(table: FlagTable): Record<never, never> {
  const offered = Object.entries(table).filter(([, flag]) => flag.mcp);
  const fields = offered.map(([key, flag]) => {
    const schema = flag.type === "duration" || flag.type === "scenario" ? z.string().min(1) : flagSchema(flag);
    const description = typeof flag.mcp === "string" ? flag.mcp : flag.help.replace(/--(?=\w)/g, "");
    return [argumentName(key, flag), schema.describe(description).optional()];
  });
  return Object.fromEntries(fields);
}

/** The request's flags, from arguments that `argumentsOf(table)` has validated. */
function flagsFrom<Table extends FlagTable>(table: Table, args: Record<string, unknown>, cwd: string): ValuesOf<Table> {
  const values = Object.entries(table).map(([key, flag]) => {
    const value = args[argumentName(key, flag)];
    if (typeof value !== "string") return [key, value];
    if (flag.type === "duration") return [key, parseDuration(value)];
    return [key, flag.type === "scenario" ? resolvePath(cwd, value) : value];
  });
  return Object.fromEntries(values);
}

export function supervisorServer(client: Client, cwd: string): McpServer {
  const server = new McpServer(serverInfo(), { instructions });
  const tool = <Shape extends z.ZodRawShape>(
    name: string,
    description: string,
    shape: Shape,
    call: (args: z.infer<z.ZodObject<Shape>>, signal: AbortSignal) => Promise<object>,
  ): void => {
    // Strict, because a misspelt `checks` must not quietly give a task without them.
    const inputSchema: z.ZodType = z.strictObject(shape);
    const annotations = { readOnlyHint: ["wait", "show", "diff"].includes(name) };
    server.registerTool(name, { description, inputSchema, annotations }, async (args, { signal }) => {
      const result = { ...(await call(args as z.infer<z.ZodObject<Shape>>, signal)) };
      return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
    });
  };

  tool(
    "dispatch",
    "Give a task to an agent, in a git worktree of its own. Returns the task at once: call wait next.",
    {
      prompt: text("What to do. The agent sees nothing else of this conversation."),
      repository: text("A folder of the repository (default: the server's own)").optional(),
      ...argumentsOf(TASK_FLAGS),
    },
    async ({ prompt, repository = ".", ...args }) =>
      brief(
        await client.dispatch({
          ...flagsFrom(TASK_FLAGS, args, cwd),
          prompt,
          repository: resolvePath(cwd, repository),
        }),
      ),
  );
  tool(
    "wait",
    "Wait until a task needs an answer, is up for review or has ended. If its state is still pending or running, call again, unless it has needsKey.",
    { id, timeout: z.number().positive().max(MAX_WAIT_S).describe(`Seconds (default: ${DEFAULT_WAIT_S})`).optional() },
    async ({ id, timeout = DEFAULT_WAIT_S }, signal) =>
      brief(await client.wait(id, { timeoutMs: Math.ceil(timeout * 1000), signal })),
  );
  tool(
    "show",
    "A task as it is now, with its tickets, result and evidence. With no id, a list of the tasks.",
    { id: id.optional() },
    async ({ id }) => {
      if (id !== undefined) return brief(await client.task(id));
      const tasks = await client.tasks({ limit: MAX_LISTED_TASKS });
      return {
        tasks: tasks.map(({ id, state, prompt }) => ({ id, state, prompt: startOf(prompt, MAX_LISTED_PROMPT_CHARS) })),
      };
    },
  );
  tool(
    "diff",
    "A task's change against its base.",
    { id, turn: turn.describe("The change as of this turn").optional() },
    async ({ id, turn }) => {
      const diff = await client.diff(id, { turn });
      return diff.patch.length > MAX_PATCH_CHARS
        ? { ...diff, patch: startOf(diff.patch, MAX_PATCH_CHARS), truncated: true }
        : diff;
    },
  );
  tool(
    "reply",
    "Answer a pending ticket with exactly one of approve, deny and answer.",
    { ticket: text('The ticket\'s id, such as "ab12:perm-1"'), ...argumentsOf(REPLY_FLAGS) },
    ({ ticket, ...args }) => client.reply(ticket, replyOf(flagsFrom(REPLY_FLAGS, args, cwd))),
  );
  tool(
    "continue",
    "Send a task that is up for review back to work.",
    { id, text: text("What to do next"), ...argumentsOf(CONTINUE_FLAGS) },
    async ({ id, text, ...args }) => brief(await client.continue(id, text, flagsFrom(CONTINUE_FLAGS, args, cwd))),
  );
  tool(
    "done",
    "Accept a task that is up for review. Its branch stays.",
    { id, ...argumentsOf(DONE_FLAGS) },
    async ({ id, ...args }) => brief(await client.done(id, flagsFrom(DONE_FLAGS, args, cwd))),
  );
  tool("stop", "End a task and its processes. Its work stays on its branch.", { id }, async ({ id }) =>
    brief(await client.stop(id)),
  );
  return server;
}

/** Drops the requests of settled tickets to save the caller's tokens. Their summaries remain. */
function brief(task: Task): Task {
  return {
    ...task,
    tickets: task.tickets.map((ticket) => (ticket.state === "pending" ? ticket : { ...ticket, request: undefined })),
  };
}

function replyOf({ approve, always, rule, deny, reason, answer }: ReplyFlags): Reply {
  if ([approve, deny, answer].filter(Boolean).length !== 1 || (always && !approve) || (reason && !deny)) {
    throw new BatonError(
      "usage",
      "Give exactly one of approve (with always, if you like), deny (with a reason) and answer.",
    );
  }
  if (answer !== undefined) return { answer };
  return approve ? { approve, always, rule } : { deny: true, reason };
}

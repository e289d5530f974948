// An entry of `mcpServers`: as people paste it from other tools, and as a task stores it.
import * as z from "zod";
import { headers, program, scalar, text, url, variables } from "./setting-schemas.js";

const toolNames = z.array(text).optional();
const toolFilter = {
  includeTools: toolNames.describe("Offer only these tools."),
  excludeTools: toolNames.describe("Offer all tools but these."),
};
const oauth = z
  .strictObject({
    clientId: text.describe("For a server that does not register clients itself."),
    clientSecret: text,
    callbackPort: z.int().min(1).max(65_535).describe("The port of http://localhost:PORT/callback."),
    scopes: z.union([text, z.array(text)]),
  })
  .partial();

const local = program.extend({ cwd: text.optional().describe("Default: the worktree."), ...toolFilter });
const remote = z.strictObject({
  url,
  type: z.literal("sse").optional(),
  headers: headers.optional(),
  oauth: oauth.optional(),
  ...toolFilter,
});

export const mcpServer = z.union([local, remote]);
type McpServer = z.infer<typeof mcpServer>;

const ignored = z.unknown().optional().describe("Another tool's key, which has no effect in baton.");
const unsupported = (fix: string) =>
  z
    .unknown()
    .refine(() => false, fix)
    .optional()
    .describe(fix);
const pasted = {
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
  tools: toolNames,
  disabledTools: toolNames,
  // Only permission rules approve calls.
  autoApprove: ignored,
  alwaysAllow: ignored,
  trust: ignored,
  timeout: ignored,
  description: ignored,
  transportType: ignored,
  source: ignored,
  gallery: ignored,
  version: ignored,
  name: ignored,
  transport: ignored,
  dev: ignored,
  alwaysLoad: ignored,
  startup_timeout_sec: ignored,
  tool_timeout_sec: ignored,
  // Without these a server would start, and then lack its secrets.
  envFile: unsupported('baton reads no such file. Export its variables, and name them under "env" as ${NAME}.'),
  headersHelper: unsupported('baton runs no such command. Give the values under "headers" as ${NAME}.'),
};
const pastedRemote = {
  ...remote.omit({ url: true }).shape,
  ...pasted,
  env: ignored,
  oauth: z.union([oauth.extend({ enabled: ignored }), z.literal(false)]).optional(),
  auth: z
    .strictObject({ CLIENT_ID: text, CLIENT_SECRET: text, scopes: z.array(text) })
    .partial()
    .optional()
    .describe("Cursor's form of oauth."),
  type: z.enum(["http", "streamable-http", "streamable_http", "streamableHttp", "remote", "sse"]).optional(),
};
const pastedLocal = local.extend({
  ...pasted,
  type: z.enum(["stdio", "local"]).optional(),
  command: z.union([text, z.array(scalar).min(1)]),
  environment: variables.optional(),
});

export const writtenMcpServer = z.union([
  pastedLocal,
  z.strictObject({ url, ...pastedRemote }),
  z.strictObject({ serverUrl: url, ...pastedRemote }),
  z.strictObject({ httpUrl: url, ...pastedRemote }),
]);
export type WrittenMcpServer = z.infer<typeof writtenMcpServer>;

/** A disabled entry also takes away an earlier one of its name. */
export function addMcpServers(
  current: Record<string, McpServer>,
  added: Record<string, WrittenMcpServer>,
): Record<string, McpServer> {
  const servers = new Map(Object.entries(current));
  for (const [name, entry] of Object.entries(added)) {
    if (entry.disabled || entry.enabled === false) servers.delete(name);
    else servers.set(name, stored(entry));
  }
  return Object.fromEntries(servers);
}

function stored(entry: WrittenMcpServer): McpServer {
  const only = entry.includeTools ?? entry.tools;
  const excluded = [...(entry.excludeTools ?? []), ...(entry.disabledTools ?? [])];
  const filter = {
    ...(only && !only.includes("*") && { includeTools: only }),
    ...(excluded.length > 0 && { excludeTools: excluded }),
  };
  if ("command" in entry) {
    const [command = "", ...args] = [wordsOf(entry.command), entry.args ?? []].flat().map(respelled);
    const env = (entry.env ?? entry.environment) && respellValues({ ...entry.environment, ...entry.env });
    const cwd = entry.cwd && respelled(entry.cwd);
    return {
      command,
      ...((entry.args || args.length > 0) && { args }),
      ...(env && { env }),
      ...(cwd && { cwd }),
      ...filter,
    };
  }
  const { CLIENT_ID: clientId, CLIENT_SECRET: clientSecret, scopes } = entry.auth ?? {};
  const { enabled: _, ...login } = {
    ...(clientId && { clientId }),
    ...(clientSecret && { clientSecret }),
    ...(scopes && { scopes }),
    ...entry.oauth,
  };
  return {
    url: respelled("url" in entry ? entry.url : "serverUrl" in entry ? entry.serverUrl : entry.httpUrl),
    ...((entry.type ?? entry.transportType ?? entry.transport) === "sse" && { type: "sse" }),
    ...(entry.headers && { headers: respellValues(entry.headers) }),
    ...((entry.oauth || entry.auth) && { oauth: respellValues(login) }),
    ...filter,
  };
}

/** Cursor takes a whole command line as `command`. Any other text with a space may be a program's path. */
function wordsOf(command: string | string[]): string | string[] {
  const isLine =
    typeof command === "string" && /^(npx|bunx|pnpm|uvx?|docker|node|deno|python3?) [^"'\\]+$/.test(command);
  return isLine ? command.trim().split(/\s+/) : command;
}

function respellValues<T extends object>(table: T): T {
  const entries = Object.entries(table).map(([key, value]) => [
    key,
    typeof value === "string" ? respelled(value) : value,
  ]);
  return Object.fromEntries(entries);
}

const reference = (name: string): string => `\${${name}}`;

/** Other tools' references to variables, as `${NAME}`. A bare `$NAME` inside longer text may be a shell's, and stays. */
function respelled(value: string): string {
  return value
    .replace(/\$?\{env:([A-Za-z_]\w*)\}/g, (_, name: string) => reference(name))
    .replace(/\$\{input:([A-Za-z_][\w.-]*)\}/g, (_, id: string) => reference(id.replace(/\W/g, "_").toUpperCase()))
    .replaceAll(reference("userHome"), () => reference("HOME"))
    .replace(
      /^(Bearer |Basic |token )?\$([A-Z_][A-Z\d_]*)$/,
      (_, scheme = "", name: string) => scheme + reference(name),
    );
}

// The file of MCP servers that a configuration names: Claude Code's .mcp.json, or that of Cursor, VS Code or Gemini CLI.
import { statSync } from "node:fs";
import * as z from "zod";
import { BatonError } from "../protocol/errors.js";
import { type WrittenMcpServer, writtenMcpServer } from "../protocol/mcp-entry.js";
import { withoutEmptyKeys } from "./schema.js";
import { readTextFile } from "./text-file.js";
import { parseYaml } from "./yaml-file.js";

const MAX_FILE_BYTES = 256 * 1024;
const STRING_OR_COMMENT = /"(?:[^"\\\n]|\\.)*"?|(?<!:)\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;

const servers = z.record(z.string(), writtenMcpServer).optional();
const schema = z.preprocess(withoutEmptyKeys, z.object({ mcpServers: servers, servers }));

/** `namedIn` is the configuration's path. */
export function readMcpFile(path: string, namedIn: string): Record<string, WrittenMcpServer> {
  // Opening a pipe would block the daemon.
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new BatonError("config", `${namedIn}: mcpFile: there is no file ${path}. Add it, or remove the key.`);
  // Editors allow comments in these files. Blanks in their place keep the lines and columns of errors.
  const json = readTextFile(path, MAX_FILE_BYTES).replace(STRING_OR_COMMENT, (found) =>
    found.startsWith('"') ? found : found.replace(/./g, " "),
  );
  const file = parseYaml(json, path, schema, { scalarsAsText: true });
  if (!file.mcpServers && !file.servers)
    throw new BatonError("config", `${path} has no "mcpServers". Put its servers under that key.`);
  const named = new Map<string, WrittenMcpServer>();
  for (const [written, entry] of Object.entries({ ...file.servers, ...file.mcpServers })) {
    // A rule such as mcp(SERVER/TOOL) could not name a server with a slash or a space.
    const name = written.replace(/[^\w.-]+/g, "-").replace(/^[.-]+/, "");
    if (name === "" || named.has(name)) {
      const fix = 'Give it a name of its own, of letters, digits, "_", "." and "-".';
      throw new BatonError("config", `${path}: the server ${JSON.stringify(written)} cannot be told apart. ${fix}`);
    }
    named.set(name, entry);
  }
  return Object.fromEntries(named);
}

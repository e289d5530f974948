// A project's notes for agents: AGENTS.md, else CLAUDE.md, from the root and from each folder as an agent enters it.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { realPath } from "../process/real-path.js";
import type { Surroundings } from "../protocol/surroundings.js";
import type { CodingToolEnv } from "./define-tool.js";
import { type Instructions, withImports } from "./imports.js";
import { resolvePath, showPath, unreadableTest, within } from "./paths.js";
import { type Place, readProse } from "./prose-file.js";

export const SHARED_NAMES = ["AGENTS.md", "CLAUDE.md"];
/** These add to the shared file, and are not meant to be committed. */
export const LOCAL_NAMES = ["AGENTS.local.md", "CLAUDE.local.md"];
const MAX_REMEMBERED_AGENTS = 1000;

/** "" for the root, then each folder on the way to this one. */
export function foldersTo(folder = ""): string[] {
  const names = folder.split("/").filter(Boolean);
  return ["", ...names.map((_, at) => names.slice(0, at + 1).join("/"))];
}

function findIn(place: Place, subfolder: string): Instructions | undefined {
  for (const name of SHARED_NAMES) {
    const path = resolve(place.folder, subfolder, name);
    // This runs at every call of a file tool, and hardly ever finds a file.
    const text = existsSync(path) ? readProse(place, path) : undefined;
    if (text !== undefined) return { path, text };
  }
  return undefined;
}

/** What an agent is given before it starts: the user's own, then those from the root to the folder that the task was started in. */
export function startingInstructions(
  place: Place,
  { folder, personal = [], uncommitted = [] }: Surroundings = {},
): Instructions[] {
  const root = resolve(place.folder);
  const isUnreadable = unreadableTest(place);
  const carried = new Map(uncommitted.map(({ path, text }) => [resolve(root, path), text]));
  const read = (path: string): string | undefined =>
    readProse(place, path) ?? (isUnreadable(path) ? undefined : carried.get(path));
  const seen = new Set<string>();
  const found = foldersTo(folder).flatMap((subfolder) => {
    const files = (names: string[]): Instructions[] =>
      names.flatMap((name) => {
        const path = resolve(root, subfolder, name);
        const text = read(path);
        return text === undefined ? [] : { path, text };
      });
    // Claude Code also looks in its own folder.
    const shared = files([...SHARED_NAMES, ".claude/CLAUDE.md"]).slice(0, 1);
    return [...shared, ...files(LOCAL_NAMES)].flatMap((file) => withImports(file, read, seen));
  });
  return [...personal, ...found.map(({ path, text }) => ({ path: showPath(root, path), text }))];
}

function shownTo({ instructed, startFolder }: CodingToolEnv, traceId: string): Set<string> {
  const shown = instructed.get(traceId) ?? new Set(foldersTo(startFolder));
  // Inserting it again keeps the map in least-recently-used order.
  instructed.delete(traceId);
  instructed.set(traceId, shown);
  if (instructed.size > MAX_REMEMBERED_AGENTS) instructed.delete(instructed.keys().next().value ?? "");
  return shown;
}

/** The instructions between the root and a path that this agent has not been shown yet, outermost first. */
export function instructionsOnEntering(toolEnv: CodingToolEnv, path: string, traceId: string): string[] {
  const root = resolve(toolEnv.folder);
  const inside = within(realPath(root), realPath(resolvePath(root, path)));
  if (!inside) return [];
  const shown = shownTo(toolEnv, traceId);
  return foldersTo(inside).flatMap((subfolder) => {
    const found = shown.has(subfolder) ? undefined : findIn(toolEnv, subfolder);
    if (!found) return [];
    shown.add(subfolder);
    const files = toolEnv.version === 1 ? [found] : withImports(found, (each) => readProse(toolEnv, each));
    return files
      .filter((file) => file.path !== join(root, inside))
      .map(
        ({ path: file, text }) =>
          `\n[Instructions from ${showPath(root, file)}, for all work under ${subfolder}/]\n${text}`,
      );
  });
}

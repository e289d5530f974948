import type { Environment } from "../../protocol/environment.js";
import type { TaskRecord } from "../../protocol/record.js";
import { guardedAs } from "../../task/guarded-paths.js";
import { changesHookKeys, hooksFolderIn, importedBy, pathsTouched, type Range } from "../../workspace/history.js";
import { mergeBase } from "../../workspace/index.js";

/** Why these commits of the task may not be merged or pushed without a person, worded to follow "because". */
export async function whyPersonMustSee(task: TaskRecord, range: Range, env?: Environment): Promise<string | undefined> {
  const { repository, onto, head } = range;
  const { copy } = task.spec.settings.workspace;
  const [copied] = copy.length > 0 ? await pathsTouched(range, copy) : [];
  if (copied !== undefined) return `one of its commits holds ${copied}, which workspace.copy names`;

  // A worker's clone is bare, and its hooks folder is no path in the repository.
  const hooks = task.spec.remoteUrl === undefined ? (await hooksFolderIn(repository, env)).toLowerCase() : ".git";
  const imported = await importedBy(repository, onto, ["AGENTS.md", "CLAUDE.md", "GEMINI.md"]);
  const fork = (await mergeBase(repository, onto, head)) ?? onto;
  for (const path of await pathsTouched(range)) {
    const isHook =
      `${path.toLowerCase()}/`.startsWith(`${hooks}/`) ||
      (/(^|\/)package\.json$/.test(path) && (await changesHookKeys(repository, fork, head, path)));
    const what =
      guardedAs(path) ?? (isHook ? "git hooks or their configuration" : imported.has(path) && "agents' instructions");
    if (what) return `it changes ${what} (${path})`;
  }
  return undefined;
}

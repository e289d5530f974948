// What a range of commits brings with it, for deciding whether it may be merged or pushed with nobody looking.
import { posix, relative, resolve } from "node:path";
import { realPath } from "../process/real-path.js";
import { copyPathspecs } from "./copy-patterns.js";
import { type Environment, git } from "./git.js";
import { readable, splitRecords } from "./paths.js";

/** The commits that `head` has and `onto` lacks. All are full ids. */
export interface Range {
  repository: string;
  onto: string;
  head: string;
  /** Its commits are left out too. */
  published?: string;
}

const HOOK_KEYS = ["husky", "simple-git-hooks", "lint-staged", "pre-commit", "gitHooks", "commitlint"];
const MAX_IMPORT_DEPTH = 5;

/** The paths that any of the commits changes, even if a later one changes them back. Patterns of `workspace.copy` narrow them. */
export async function pathsTouched(
  { repository, onto, head, published = onto }: Range,
  patterns: string[] = [],
): Promise<string[]> {
  const specs = copyPathspecs(repository, patterns);
  const commits = await git(repository, ["rev-list", head, "--not", onto, published, "--"]);
  // Of a merge, -c lists what differs from every parent, and so leaves out what came from the target.
  const args = ["diff-tree", "--stdin", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames"];
  const { stdout } = await git(repository, [...args, "--", ...specs], { input: commits.stdout });
  return [...new Set(splitRecords(stdout).map(readable))].filter(Boolean);
}

/** The user's effective hooks folder, relative to the checkout. */
export async function hooksFolderIn(repository: string, env?: Environment): Promise<string> {
  const { text } = await git(repository, ["rev-parse", "--git-path", "hooks"], { env, asUser: true });
  return relative(realPath(repository), realPath(resolve(repository, text)));
}

async function textAt(repository: string, commit: string, path: string): Promise<string> {
  const { code, text } = await git(repository, ["cat-file", "blob", `${commit}:${path}`], { allow: "any" });
  return code === 0 ? text : "";
}

/** Whether the two commits differ in the parts of that package.json which configure git hooks. */
export async function changesHookKeys(repository: string, from: string, to: string, path: string): Promise<boolean> {
  const keysAt = async (commit: string): Promise<string> => {
    const text = await textAt(repository, commit, path);
    try {
      const manifest = JSON.parse(text.trim() || "{}");
      return JSON.stringify(HOOK_KEYS.map((key) => manifest[key]));
    } catch {
      return text;
    }
  };
  return (await keysAt(from)) !== (await keysAt(to));
}

/** The paths that these instruction files name with `@path` at that commit, directly or through one another. */
export async function importedBy(repository: string, commit: string, files: string[]): Promise<Set<string>> {
  const found = new Set<string>();
  for (let depth = 0, level = files; depth < MAX_IMPORT_DEPTH && level.length > 0; depth++) {
    const next = new Set<string>();
    for (const file of level) {
      for (const [, name = ""] of (await textAt(repository, commit, file)).matchAll(/(?:^|\s)@([\w./-]*\w)/g)) {
        next.add(posix.join(posix.dirname(file), name));
      }
    }
    level = [...next].filter((path) => !found.has(path));
    for (const path of level) found.add(path);
  }
  return found;
}

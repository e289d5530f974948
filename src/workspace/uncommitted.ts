// The user's uncommitted edits as a commit, and what becomes of them in a merge. It writes objects, and touches no file, index or ref of theirs.
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeFolder } from "../process/remove-folder.js";
import { snapshotTree } from "./changes.js";
import { untrackedMatches } from "./copy.js";
import { type Environment, git, type Pinned } from "./git.js";
import type { Entry } from "./landing/files.js";
import { changesBetween, readIndex, setEntries, withIndex } from "./landing/index-file.js";
import { readable } from "./paths.js";
import { writeCommit } from "./refs.js";
import { readStatus } from "./status.js";
import { WorkspaceError } from "./workspace-error.js";

/** Names the staged version of a file that was edited further. As with `git commit -a`, the later version replaces it. */
const DRAFT_TRAILER = "Baton-Staged";

async function pinned(path: string): Promise<Pinned> {
  return { path, gitDir: (await git(path, ["rev-parse", "--absolute-git-dir"])).text };
}

/** Undefined if there are none. Files that `copy` names stay out, as they do of every commit. */
export async function commitUncommitted(
  repository: string,
  copy: string[],
  env?: Environment,
): Promise<string | undefined> {
  const place = await pinned(repository);
  const { head, entries: all } = await readStatus(place, "all");
  if (all.some(({ unmerged }) => unmerged)) {
    throw new WorkspaceError(
      "usage",
      "Your checkout has conflicts, so its edits cannot be included. Resolve them first.",
    );
  }
  const copied = new Set(copy.length > 0 ? await untrackedMatches(repository, copy) : []);
  const entries = all.filter(({ path }) => !copied.has(path) && !path.endsWith("/") && path !== ".baton/config.yaml");
  if (head === undefined || entries.length === 0) return undefined;
  const tree = await snapshotTree(place, { head, entries, leaked: [], nested: [], dirty: true });
  const changes = await changesBetween(place, head, tree);
  if (changes.length === 0) return undefined;
  const changed = new Set(changes.map(({ path }) => path));
  const index = await readIndex(place, {}, (path) => changed.has(path));
  const trailers = changes.flatMap(({ path, from, to }) => {
    const staged = index.get(path)?.entry;
    return staged && staged !== from && staged !== to ? `${DRAFT_TRAILER}: ${staged}\n` : [];
  });
  const message = `Keep the edits that the task started from\n\n${trailers.join("")}`.trim();
  return writeCommit(repository, { tree, parents: [head], message, env });
}

/** The index entries that those commits of uncommitted edits have replaced. */
export async function stagedDrafts(place: Pinned, commits: string[]): Promise<Set<Entry | undefined>> {
  if (commits.length === 0) return new Set();
  const format = `--format=%(trailers:key=${DRAFT_TRAILER},valueonly)`;
  const { text } = await git(place, ["rev-list", "--no-walk", "--no-commit-header", format, ...commits, "--"]);
  return new Set(text.split("\n"));
}

/** The included edits that `landed` lacks, because a task undid them, and that the checkout still has. */
export async function editsLeftBehind(place: Pinned, commits: string[], landed: string): Promise<string[]> {
  const undone = new Set<string>();
  for (const commit of commits) {
    const kept = new Set((await changesBetween(place, `${commit}^`, landed)).map(({ path }) => path));
    for (const { path } of await changesBetween(place, `${commit}^`, commit))
      if (!kept.has(path)) undone.add(readable(path));
  }
  if (undone.size === 0) return [];
  return (await readStatus(place, "all")).entries.map(({ path }) => path).filter((path) => undone.has(path));
}

/**
 * The user went on with their edits and committed them. Where the task left such a file alone, the version in `onto` settles
 * the conflict in `tree`. Undefined if there is a conflict of another kind.
 */
export async function preferLaterEdits(
  repository: string,
  {
    tree,
    conflicts,
    included,
    head,
    onto,
  }: Record<"tree" | "included" | "head" | "onto", string> & { conflicts: string[] },
): Promise<string | undefined> {
  const place = await pinned(repository);
  const paths = async (from: string, to: string): Promise<Set<string>> =>
    new Set((await changesBetween(place, from, to)).map(({ path }) => readable(path)));
  const [users, tasks] = await Promise.all([paths(`${included}^`, included), paths(included, head)]);
  if (conflicts.length === 0 || conflicts.some((path) => !users.has(path) || tasks.has(path))) return undefined;
  const later = (await changesBetween(place, tree, onto)).filter(({ path }) => conflicts.includes(readable(path)));
  const folder = await mkdtemp(join(tmpdir(), "baton-merge-"));
  const index = join(folder, "index");
  try {
    await git(place, ["read-tree", tree], withIndex(index));
    await setEntries(place, index, later);
    return (await git(place, ["write-tree"], withIndex(index))).text;
  } finally {
    await removeFolder(folder);
  }
}

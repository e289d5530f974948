import { createReadStream, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readChanges } from "./changes.js";
import { commitChanges, mergeHeads, reset } from "./commit.js";
import { copiedFiles, recordCopiedFiles } from "./copied-files.js";
import { complaint, type Environment, git } from "./git.js";
import { onDisk, readable, readLine, splitRecords, statOf } from "./paths.js";
import { commitId, isAncestor, OWN_IDENTITY } from "./refs.js";
import { WorkspaceError } from "./workspace-error.js";
import { type OpenWorktree, refreshSubmodules, type Worktree, withWorktree } from "./worktree.js";

/** `git merge`, with flags that override the user's merge settings. */
const MERGE = ["merge", "--no-edit", "--no-stat", "--no-autostash", "--no-verify-signatures", "--no-gpg-sign"];
const mergeConfig = (branch: string): Record<string, string> => ({
  [`branch.${branch}.mergeOptions`]: "",
  "pull.twohead": "ort",
  "submodule.recurse": "false",
});

/** Holds HEAD while git writes a merge's files. */
const MERGING = "baton-merging";
const MARKER = /\n(<{7,} HEAD|>{7,} [0-9a-f]{40})/;
const MARKER_OVERLAP_CHARS = 256;

/** Merges two commits without touching any file, index or ref. */
export async function mergeTrees(
  repository: string,
  ours: string,
  theirs: string,
  env?: Environment,
): Promise<{ tree: string; clean: boolean; conflicts: string[] }> {
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs];
  const result = await git(repository, args, { env, allow: "any" });
  const [tree, ...conflicts] = splitRecords(result.stdout).map(readable);
  if (tree) return { tree, clean: result.code === 0, conflicts };
  const fix = /unrelated/.test(result.stderr) ? ' If this is a shallow clone, run "git fetch --unshallow".' : "";
  throw new WorkspaceError("refused", `The commits cannot be merged: ${complaint(result)}.${fix}`);
}

export async function conflictsBetween(repository: string, a: string, b: string): Promise<string[]> {
  return (await mergeTrees(repository, await commitId(repository, a), await commitId(repository, b))).conflicts;
}

/** A copied file that the incoming commit tracks is from now on a file like any other. */
export async function yieldCopiedFiles(open: OpenWorktree, incoming: string): Promise<void> {
  const copied = copiedFiles(open);
  if (copied.size === 0) return;
  const tracked: string[] = [];
  const onRecord = (path: string): unknown => copied.delete(path) && tracked.push(path);
  await git(open, ["ls-tree", "-r", "-z", "--name-only", incoming], { onRecord });
  for (const path of tracked) if (statOf(onDisk(open.path, path))?.isFile()) rmSync(onDisk(open.path, path));
  recordCopiedFiles(open, copied);
}

async function startMerge(open: OpenWorktree, incoming: string): Promise<void> {
  const note = join(open.gitDir, MERGING);
  const interruptedAt = readLine(note);
  if (interruptedAt && interruptedAt === (await commitId(open, "HEAD"))) await reset(open, interruptedAt);
  const { commit: head } = await commitChanges(open, await readChanges(open), "Save work before merging");
  if (await isAncestor(open, incoming, head)) return;
  await yieldCopiedFiles(open, incoming);
  writeFileSync(note, head);
  // Git requires a user name although it commits nothing here.
  const options = { variables: OWN_IDENTITY, config: mergeConfig(open.branch), allow: "any" } as const;
  const result = await git(open, [...MERGE, "--no-ff", "--no-commit", incoming], options);
  if (mergeHeads(open).includes(incoming)) return;
  rmSync(note);
  throw new WorkspaceError("refused", `${incoming.slice(0, 8)} cannot be merged into the task: ${complaint(result)}`);
}

/** Merges a commit into the task. A clean merge is committed; conflicts are left marked, for `commitAll` to conclude. */
export function mergeInto(tree: Worktree, commit: string, message: string): Promise<{ conflicts: string[] }> {
  return withWorktree(tree, "write", async (open) => {
    const incoming = await commitId(open, commit);
    if (!mergeHeads(open).includes(incoming)) await startMerge(open, incoming);
    rmSync(join(open.gitDir, MERGING), { force: true });
    await refreshSubmodules(open);
    const changes = await readChanges(open);
    const conflicts = changes.entries.filter(({ unmerged }) => unmerged).map(({ path }) => readable(path));
    if (conflicts.length === 0) await commitChanges(open, changes, message);
    return { conflicts };
  });
}

async function hasMarker(file: string): Promise<boolean> {
  if (!statOf(file)?.isFile()) return false;
  let text = "\n";
  for await (const chunk of createReadStream(file, "latin1")) {
    text = text.slice(-MARKER_OVERLAP_CHARS) + chunk;
    if (MARKER.test(text)) return true;
  }
  return false;
}

/** Those of the paths that still hold a conflict marker. */
export async function unresolvedConflicts(tree: Worktree, paths: string[]): Promise<string[]> {
  const unresolved: string[] = [];
  for (const path of paths) if (await hasMarker(join(tree.path, path))) unresolved.push(path);
  return unresolved;
}

/** Those of the conflicts that hold no marker, such as binary and deleted files, and which side has each file. */
export async function unmarkedConflicts(
  tree: Worktree,
  paths: string[],
  sides: { task: string; incoming: string },
): Promise<{ path: string; inTask: boolean; incoming: boolean }[]> {
  const has = async (commit: string, path: string): Promise<boolean> =>
    (await git(tree.repository, ["rev-parse", "--quiet", "--verify", `${commit}:${path}`], { allow: "any" })).code ===
    0;
  const unmarked = [];
  for (const path of paths) {
    if (await hasMarker(join(tree.path, path))) continue;
    unmarked.push({ path, inTask: await has(sides.task, path), incoming: await has(sides.incoming, path) });
  }
  return unmarked;
}

import { randomUUID } from "node:crypto";
import { copyFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { copiedAmong } from "./copied-files.js";
import { trackedCopies } from "./copy.js";
import { type Environment, git, type Pinned } from "./git.js";
import { joinRecords, type RawPath, readable, readLine, statOf } from "./paths.js";
import { readStatus, type StatusEntry } from "./status.js";
import { lagsBehind } from "./submodules.js";
import { WorkspaceError } from "./workspace-error.js";
import type { OpenWorktree } from "./worktree.js";

/** What a commit of the worktree would take. */
export interface Changes {
  head: string;
  /** The branch that is checked out, which an agent may have changed. */
  branch?: string;
  entries: StatusEntry[];
  /** Copied files that an agent has added to git. */
  leaked: RawPath[];
  /** Repositories inside the worktree, which no commit can hold. */
  nested: string[];
  dirty: boolean;
}

/** Brings back a branch that was deleted under the worktree, at the last commit that its HEAD had. */
export async function restoreBranch(place: Pick<OpenWorktree, "path" | "gitDir" | "branch">): Promise<void> {
  const ids = readLine(join(place.gitDir, "logs/HEAD"))
    .split("\n")
    .flatMap((line) => line.split(" ", 2));
  const last = ids.findLast((id) => /^[0-9a-f]+$/.test(id) && !/^0+$/.test(id));
  if (last) return void (await git(place, ["update-ref", `refs/heads/${place.branch}`, last, ""]));
  const fix = `Make it again with "git branch ${place.branch} COMMIT".`;
  throw new WorkspaceError("refused", `The branch ${place.branch} was deleted while a task used it. ${fix}`);
}

export async function readChanges(open: OpenWorktree): Promise<Changes> {
  // With no index, every file would count as deleted, and the ignored among them would not come back.
  if (!statOf(join(open.gitDir, "index"))) await git(open, ["read-tree", "HEAD"]);
  let status = await readStatus(open, "all");
  if (status.head === undefined) {
    if (status.branch === open.branch) await restoreBranch(open);
    else await git(open, ["symbolic-ref", "HEAD", `refs/heads/${open.branch}`]);
    status = await readStatus(open, "all");
  }
  const { head, branch } = status;
  if (head === undefined) {
    throw new WorkspaceError("refused", `${open.path} is on a branch with no commit. Check out a commit there.`);
  }
  const paths = status.entries.map(({ path }) => path);
  const [copied, leaked] = await Promise.all([copiedAmong(open, paths), trackedCopies(open, open.copied)]);
  const entries: StatusEntry[] = [];
  const nested: string[] = [];
  for (const entry of status.entries) {
    if (entry.path.endsWith("/")) nested.push(readable(entry.path.slice(0, -1)));
    else if (entry.submodule && (await lagsBehind(open, readable(entry.path)))) entries.push(...asStaged(entry));
    else if (!copied.has(entry.path)) entries.push(entry);
  }
  return { head, branch, entries, leaked, nested, dirty: entries.length + leaked.length > 0 };
}

function asStaged(entry: StatusEntry): StatusEntry[] {
  if (entry.unmerged) return [entry];
  return entry.staged ? [{ ...entry, needs: "nothing" }] : [];
}

/** Unlike `git add`, this names each file, so git never enters a nested repository. */
export async function stage(open: Pinned, changes: Changes, variables?: Environment): Promise<void> {
  const needing = (what: StatusEntry["needs"]): RawPath[] =>
    changes.entries.filter(({ needs }) => needs === what).map(({ path }) => path);
  const update = async (paths: RawPath[], ...flags: string[]): Promise<unknown> =>
    paths.length > 0 &&
    git(open, ["update-index", ...flags, "-z", "--stdin"], { input: joinRecords(paths), variables });
  await update([...needing("removal"), ...changes.leaked], "--force-remove");
  await update(needing("update"), "--add", "--remove", "--replace");
}

/** The worktree's files as a tree object, written through a copy of the index. */
export async function snapshotTree(open: Pinned, changes: Changes): Promise<string> {
  if (!changes.dirty) return `${changes.head}^{tree}`;
  const [index, copy] = [join(open.gitDir, "index"), join(open.gitDir, `baton-index-${randomUUID()}`)];
  const variables = { GIT_INDEX_FILE: copy };
  try {
    // Git distrusts entries that are as new as the index, so the copy must not look newer.
    const writtenAt = Math.floor((statOf(index)?.mtimeMs ?? 0) / 1000);
    copyFileSync(index, copy);
    utimesSync(copy, writtenAt, writtenAt);
    await stage(open, changes, variables);
    return (await git(open, ["write-tree"], { variables })).text;
  } finally {
    rmSync(copy, { force: true });
  }
}

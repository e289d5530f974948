import { copyFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { type GitOptions, git, type Pinned } from "../git.js";
import { joinRecords, type RawPath, splitRecords, statOf } from "../paths.js";
import type { Entry } from "./files.js";

/** A path that differs between two commits. */
export interface Change {
  path: RawPath;
  from?: Entry;
  to?: Entry;
  /** It has the skip-worktree bit, as in the unused part of a sparse checkout. */
  skipped?: boolean;
}

export async function changesBetween(place: Pinned, from: string, to: string): Promise<Change[]> {
  const args = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", from, to, "--"];
  const records = splitRecords((await git(place, args)).stdout);
  return records.flatMap((record, at) => {
    if (at % 2 === 1) return [];
    const [oldMode, mode, oldId, id, status] = record.slice(1).split(" ");
    const path = records[at + 1] ?? "";
    return {
      path,
      from: status === "A" ? undefined : `${oldMode} ${oldId}`,
      to: status === "D" ? undefined : `${mode} ${id}`,
    };
  });
}

export const UNMERGED = "unmerged";
export const withIndex = (file: string): GitOptions => ({
  variables: { GIT_INDEX_FILE: file },
  config: { "index.sparse": "false" },
});

export type Index = Map<RawPath, { entry: Entry; skipped: boolean }>;

/** The entries that are in conflict, and those at the wanted paths. */
export async function readIndex(
  place: Pinned,
  options?: GitOptions,
  isWanted: (path: RawPath) => boolean = () => true,
): Promise<Index> {
  const index: Index = new Map();
  const onRecord = (record: string): void => {
    const tab = record.indexOf("\t");
    const [path, merged] = [record.slice(tab + 1), record[tab - 1] === "0"];
    if (merged && !isWanted(path)) return;
    const [tag, mode, id] = record.split(" ", 3);
    index.set(path, { entry: merged ? `${mode} ${id}` : UNMERGED, skipped: tag === "S" });
  };
  await git(place, ["ls-files", "-z", "--stage", "-t"], { ...options, onRecord });
  return index;
}

/** Gives each path its `to` entry in an index file, which need not exist. */
export async function setEntries(place: Pinned, file: string, changes: Change[]): Promise<void> {
  const update = async (flags: string[], records: string[]): Promise<unknown> =>
    records.length > 0 &&
    git(place, ["update-index", "-z", ...flags], { ...withIndex(file), input: joinRecords(records) });
  const removals = changes.filter(({ to }) => !to).map(({ path, from = "" }) => `0 ${from.split(" ")[1]}\t${path}`);
  const kept = changes.filter(({ to }) => to);
  await update(["--index-info"], [...removals, ...kept.map(({ path, to }) => `${to}\t${path}`)]);
  await update(
    ["--skip-worktree", "--stdin"],
    kept.filter(({ skipped }) => skipped).map(({ path }) => path),
  );
}

/** Writes to `file` the checkout's index with these changes. */
export async function draftIndex(place: Pinned, file: string, changes: Change[]): Promise<void> {
  const index = join(place.gitDir, "index");
  for (const stale of [file, `${file}.lock`]) rmSync(stale, { force: true });
  // Git distrusts entries that are as new as the index, so the copy must not look newer.
  const writtenAt = Math.floor((statOf(index)?.mtimeMs ?? 0) / 1000);
  copyFileSync(index, file);
  utimesSync(file, writtenAt, writtenAt);
  await setEntries(place, file, changes);
}

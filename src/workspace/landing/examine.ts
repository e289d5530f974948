// Compares a checkout with the two commits of a landing: which files must change, and which of the user's are in the way.
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Environment, git, type Pinned } from "../git.js";
import { onDisk, parentsOf, type RawPath, readable, splitRecords, statOf } from "../paths.js";
import { stagedDrafts } from "../uncommitted.js";
import { type Entry, FOLDER, fingerprint } from "./files.js";
import { type Change, changesBetween, type Index, readIndex, setEntries, UNMERGED, withIndex } from "./index-file.js";

/** A change, and what it takes on disk. */
export interface Move extends Change {
  /** The fingerprint of the file that must go. */
  old?: Entry;
  /** Whether a file must be written. */
  write?: boolean;
  /** The fingerprint of that file, once it is staged. */
  fresh?: Entry;
}

export interface Examination {
  from: string;
  to: string;
  env?: Environment;
  /** Commits of the user's uncommitted edits from which the work began. A file that is still as in one of them may go. */
  included?: string[];
  /** An empty folder for temporary indexes. */
  scratch: string;
}

export const isSubmodule = (entry?: Entry): boolean => entry?.startsWith("160000") ?? false;
const isFile = (entry?: Entry): boolean => entry !== undefined && entry !== FOLDER && !isSubmodule(entry);

/** The paths whose files git takes for their `to` entry, after filters and line-end conversion. */
async function sameAfterFilters(
  place: Pinned,
  { scratch, env }: Examination,
  changes: Change[],
): Promise<Set<RawPath>> {
  if (changes.length === 0) return new Set();
  const file = join(scratch, "compared");
  rmSync(file, { force: true });
  await setEntries(
    place,
    file,
    changes.map(({ path, to }) => ({ path, to })),
  );
  await git(place, ["update-index", "-q", "--refresh"], { ...withIndex(file), env, allow: [1] });
  const differing = new Set(
    splitRecords((await git(place, ["diff-files", "-z", "--name-only"], { ...withIndex(file), env })).stdout),
  );
  const compared = await readIndex(place, withIndex(file));
  return new Set([...compared.keys()].filter((path) => !differing.has(path)));
}

/** The new paths that a sparse checkout leaves out. Git is asked by applying its patterns to an empty folder. */
async function outsideSparseCheckout(place: Pinned, { scratch }: Examination, added: Change[]): Promise<Set<RawPath>> {
  if (added.length === 0 || !statOf(join(place.gitDir, "info/sparse-checkout"))) return new Set();
  if ((await git(place, ["config", "--type=bool", "core.sparseCheckout"], { allow: [1] })).text !== "true")
    return new Set();
  const [file, empty] = [join(scratch, "sparse"), { ...place, path: join(scratch, "empty") }];
  mkdirSync(empty.path);
  await setEntries(empty, file, added);
  await git(empty, ["sparse-checkout", "reapply"], withIndex(file));
  return new Set(
    [...(await readIndex(empty, withIndex(file)))].filter(([, { skipped }]) => skipped).map(([path]) => path),
  );
}

function filesUnder(root: string, path: RawPath): RawPath[] {
  if (!statOf(onDisk(root, path))?.isDirectory()) return [path];
  return readdirSync(onDisk(root, path), "latin1").flatMap((name) => filesUnder(root, `${path}/${name}`));
}

const nonFolderAbove = (root: string, path: RawPath): RawPath | undefined =>
  parentsOf(path).find((parent) => statOf(onDisk(root, parent))?.isDirectory() === false);

/** What is on disk at each path. */
async function readDisk(root: string, changes: Change[], like: string): Promise<Map<RawPath, Entry | undefined>> {
  const folded = (path: RawPath): string => `${statOf(onDisk(root, path))?.ino} ${readable(path).toLowerCase()}`;
  const removed = new Set(changes.filter(({ to }) => !to).map(({ path }) => folded(path)));
  const found = new Map<RawPath, Entry | undefined>();
  for (const { path, from } of changes) {
    // Where case is ignored, the new name of a renamed file finds the old file.
    const absent = nonFolderAbove(root, path) !== undefined || (!from && removed.has(folded(path)));
    found.set(path, absent ? undefined : await fingerprint(onDisk(root, path), like));
  }
  return found;
}

/** The checkout's index, as far as it can bear on these changes: at their paths, above them and below them. */
export function readIndexAround(place: Pinned, changes: Change[]): Promise<Index> {
  const changed = new Set(changes.map(({ path }) => path));
  const above = new Set([...changed].flatMap(parentsOf));
  const isNear = (path: RawPath): boolean =>
    changed.has(path) || above.has(path) || parentsOf(path).some((parent) => changed.has(parent));
  return readIndex(place, {}, isNear);
}

/** What is staged and would be lost, or is in conflict. */
export function stagedInTheWay(index: Index, changes: Change[]): RawPath[] {
  const changed = new Set(changes.map(({ path }) => path));
  const added = new Set(changes.filter(({ from }) => !from).map(({ path }) => path));
  const folders = new Set([...added].flatMap(parentsOf));
  const clashes = (path: RawPath): boolean => folders.has(path) || parentsOf(path).some((parent) => added.has(parent));
  return [
    ...changes.filter(({ path, from, to }) => ![from, to].includes(index.get(path)?.entry)).map(({ path }) => path),
    ...[...index]
      .filter(([path, { entry }]) => entry === UNMERGED || (!changed.has(path) && clashes(path)))
      .map(([path]) => path),
  ];
}

/** It reads the files themselves, because `git status` hides edits of ignored, assumed-unchanged and skipped ones. */
export async function examine(
  place: Pinned,
  examination: Examination,
): Promise<{ moves: Move[]; inTheWay: RawPath[] }> {
  const root = place.path;
  const [committed, ...edits] = await Promise.all([
    changesBetween(place, examination.from, examination.to),
    ...(examination.included ?? []).map((commit) => changesBetween(place, `${commit}^`, commit)),
  ]);
  const index = await readIndexAround(place, committed);
  const taken = new Map(edits.flat().map(({ path, to }) => [path, to]));
  const drafts = await stagedDrafts(place, examination.included ?? []);
  const changes = committed.map((change) => {
    const staged = index.get(change.path)?.entry;
    const wasTaken = taken.has(change.path) && (taken.get(change.path) === staged || drafts.has(staged));
    return wasTaken && staged !== change.to ? { ...change, from: staged } : change;
  });
  const inTheWay = stagedInTheWay(index, changes);
  // A path at which the result is staged already stays as it is.
  const due = changes.filter(({ path, from }) => index.get(path)?.entry === from);
  const disk = await readDisk(root, due, examination.to);
  const unclear = due.filter(({ path, from, to }) => isFile(disk.get(path)) && ![from, to].includes(disk.get(path)));
  const asBefore = await sameAfterFilters(
    place,
    examination,
    unclear.filter(({ from }) => isFile(from)).map(({ path, from }) => ({ path, to: from })),
  );
  const asAfter = await sameAfterFilters(
    place,
    examination,
    unclear.filter(({ path, to }) => isFile(to) && !asBefore.has(path)),
  );
  const asTaken = await sameAfterFilters(
    place,
    examination,
    unclear.filter(({ path }) => isFile(taken.get(path))).map(({ path }) => ({ path, to: taken.get(path) })),
  );
  const outside = await outsideSparseCheckout(
    place,
    examination,
    due.filter(({ from }) => !from),
  );

  const moves = due.map((change): Move => {
    const { path, from, to } = change;
    const found = disk.get(path);
    const skipped = index.get(path)?.skipped ?? (outside.has(path) && !found);
    // What lands is the user's own edit, so whatever they have made of it since stays, as an edit on top of it.
    const isOwnEdit = taken.has(path) && taken.get(path) === to;
    if (isOwnEdit && !isSubmodule(to) && found !== from && !asBefore.has(path)) return { ...change, skipped };
    if (!isFile(found)) {
      const deletedByUser = isFile(from) && isFile(to) && !skipped && !(taken.has(path) && !taken.get(path));
      if (deletedByUser) inTheWay.push(path);
      return { ...change, skipped, write: isFile(to) && !skipped };
    }
    if (found === to || asAfter.has(path)) return { ...change, skipped };
    if (found !== from && !asBefore.has(path) && !asTaken.has(path)) inTheWay.push(path);
    return { ...change, skipped, old: found, write: isFile(to) };
  });

  const going = new Set(moves.filter(({ old, to }) => old && !isFile(to)).map(({ path }) => path));
  for (const { path } of moves.filter(({ write }) => write)) {
    const blocking = disk.get(path) === FOLDER ? filesUnder(root, path) : [nonFolderAbove(root, path) ?? []].flat();
    for (const each of blocking) if (!going.has(each)) inTheWay.push(each);
  }
  return { moves, inTheWay: [...new Set(inTheWay)] };
}

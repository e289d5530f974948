// Copies what `workspace.copy` names from the user's checkout. The files are gathered beside their destination and then
// renamed into it, by whole folders where possible, so that a crash leaves no partial file.
import { createHash } from "node:crypto";
import { constants, existsSync, mkdirSync, readdirSync, readlinkSync, renameSync } from "node:fs";
import { copyFile, stat, symlink } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import { attempt } from "../process/attempt.js";
import { realPath } from "../process/real-path.js";
import { removeFolder } from "../process/remove-folder.js";
import { copiedAmong, extendRecord, recordCopiedFiles } from "./copied-files.js";
import { checkCopyPatterns, copyPathspecs } from "./copy-patterns.js";
import { git, type Pinned } from "./git.js";
import { isWithin, joinRecords, type RawPath, raw, readable, splitRecords, statOf } from "./paths.js";
import { WorkspaceError } from "./workspace-error.js";

const MAX_COPIED_FILES = 200_000;
const FILES_IN_A_BATCH = 128;
/** Without EXCL, Node truncates the new file, and ext4 then writes it to the disk at once. */
const NEW_FILE = constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE;

export const stageOf = (path: string): string => `${path}.copying`;

export async function untrackedMatches(repository: string, patterns: string[], ...flags: string[]): Promise<RawPath[]> {
  const args = ["ls-files", "-z", "--others", ...flags, "--", ...copyPathspecs(repository, patterns)];
  return splitRecords((await git(repository, args)).stdout);
}

/** The copied files that are in the index. */
export async function trackedCopies(place: Pinned, patterns: string[]): Promise<RawPath[]> {
  if (patterns.length === 0) return [];
  const { stdout } = await git(place, ["ls-files", "-z", "--", ...copyPathspecs(place.path, patterns)]);
  return [...(await copiedAmong(place, splitRecords(stdout)))];
}

/** The paths that the patterns name, in batches. They wait as bytes, which take a fraction of the memory of strings. */
async function* matchingPaths(repository: string, given: string[]): AsyncGenerator<string[]> {
  const patterns = checkCopyPatterns(given);
  // A plain path also names a file that git does not list, such as one inside a submodule.
  const plain = new Set(patterns.map(raw));
  const [batches, batch]: [Buffer[], RawPath[]] = [[], []];
  let count = 0;
  const onRecord = (path: RawPath): void => {
    if (++count > MAX_COPIED_FILES || plain.has(path)) return;
    if (batch.push(path) === FILES_IN_A_BATCH) batches.push(joinRecords(batch.splice(0)));
  };
  await git(repository, ["ls-files", "-z", "--others", "--", ...copyPathspecs(repository, patterns)], { onRecord });
  if (count > MAX_COPIED_FILES) {
    const fix = "Narrow the patterns, and build the rest in workspace.setup.";
    throw new WorkspaceError("usage", `workspace.copy matches more than ${MAX_COPIED_FILES} files. ${fix}`);
  }
  for (const bytes of [...batches, joinRecords([...batch, ...plain])]) yield splitRecords(bytes).map(readable);
}

/** It changes when a file that would be copied does. */
export async function digestOfCopies(repository: string, patterns: string[]): Promise<string> {
  const hash = createHash("sha256");
  for await (const paths of patterns.length > 0 ? matchingPaths(repository, patterns) : []) {
    for (const path of paths) {
      const file = statOf(join(repository, path));
      if (file?.isDirectory() === false) hash.update(`${path}\0${file.size} ${file.mtimeMs}\0`);
    }
  }
  return hash.digest("hex");
}

/** For a worktree whose record was lost: all that would be copied and is not tracked counts as copied. */
export async function recallCopiedFiles(place: Pinned, repository: string, patterns: string[]): Promise<void> {
  if (patterns.length === 0) return;
  const files = new Set<RawPath>();
  for await (const paths of matchingPaths(repository, patterns)) {
    for (const path of paths) if (statOf(join(repository, path))?.isDirectory() === false) files.add(raw(path));
  }
  await git(place, ["ls-files", "-z"], { onRecord: (tracked) => files.delete(tracked) });
  recordCopiedFiles(place, files);
}

/** Makes the stage's folder for `file`, and says whether the worktree has that folder too. */
function prepareFolder(root: string, file: string): boolean {
  const folder = dirname(join(root, file));
  if (!isWithin(realPath(folder), root)) {
    const fix = "Take it out of workspace.copy.";
    throw new WorkspaceError("usage", `${file} cannot be copied: a link on its way leaves the worktree. ${fix}`);
  }
  mkdirSync(dirname(join(stageOf(root), file)), { recursive: true });
  return existsSync(folder);
}

/** False if the file has vanished since it was listed, as those of a cache or a running build do. */
async function stageFile(from: string, to: string): Promise<boolean> {
  try {
    await copyFile(from, to, NEW_FILE);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT" && existsSync(dirname(to))) return false;
    throw error;
  }
}

/** Keeps a link only if it resolves in the worktree. Otherwise the agent would edit the user's file through it. */
async function stageLink(root: string, repository: string, file: string, links: Set<string>): Promise<boolean> {
  const [from, to] = [join(repository, file), join(stageOf(root), file)];
  const link = attempt(() => readlinkSync(from));
  if (link === undefined) return false;
  const linked = join(dirname(file), link);
  const leadsToFile = (await stat(from).catch(() => undefined))?.isFile() === true;
  const isThere = links.has(linked) || [root, stageOf(root)].some((folder) => existsSync(join(folder, linked)));
  if (isAbsolute(link) || !isWithin(join(root, linked), root) || (leadsToFile && !isThere))
    return leadsToFile && stageFile(from, to);
  // Files that were named through this link are also staged under their real paths.
  if (statOf(to)) await removeFolder(to);
  await symlink(link, to);
  return true;
}

function moveInto(from: string, to: string): void {
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const source = join(from, entry.name);
    const target = entry.isDirectory() ? realPath(join(to, entry.name)) : join(to, entry.name);
    if (!statOf(target)) renameSync(source, target);
    else if (entry.isDirectory()) moveInto(source, target);
  }
}

/** It never replaces a file. */
export async function copyInto(place: Pinned, repository: string, patterns: string[]): Promise<void> {
  const [root, stage] = [place.path, stageOf(place.path)];
  const links = new Set<string>();
  let folder = { path: "", exists: true };
  const isWanted = (file: string): boolean => {
    const source = statOf(`${repository}/${file}`);
    if (!source?.isFile() && !source?.isSymbolicLink()) return false;
    const isNext = dirname(file) !== folder.path;
    if ((isNext || folder.exists) && statOf(`${root}/${file}`)) return false;
    if (isNext) folder = { path: dirname(file), exists: prepareFolder(root, file) };
    if (source.isSymbolicLink()) links.add(file);
    return true;
  };
  const stageAll = async (files: string[]): Promise<string[]> => {
    // No copy may still be under way when a failure removes the stage.
    const outcomes = await Promise.allSettled(
      files.map((file) => stageFile(`${repository}/${file}`, `${stage}/${file}`)),
    );
    return files.filter((_, at) => {
      const outcome = outcomes[at];
      if (outcome?.status === "rejected") throw outcome.reason;
      return outcome?.value;
    });
  };

  await removeFolder(stage);
  mkdirSync(stage);
  try {
    await extendRecord(place, async (add) => {
      for await (const paths of matchingPaths(repository, patterns)) {
        await add((await stageAll(paths.filter((file) => isWanted(file) && !links.has(file)))).map(raw));
      }
      const linked: RawPath[] = [];
      for (const file of links) if (await stageLink(root, repository, file, links)) linked.push(raw(file));
      await add(linked);
    });
    moveInto(stage, root);
  } finally {
    await removeFolder(stage);
  }
}

// The record of the files that were copied into a checkout, and so are never committed. It may name a file twice.
import { createReadStream, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { appendFile, copyFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Pinned } from "./git.js";
import { joinRecords, type RawPath, recordSplitter, splitRecords } from "./paths.js";

const recordOf = ({ gitDir }: Pinned): string => join(gitDir, "baton-copied");

export function copiedFiles(place: Pinned): Set<RawPath> {
  return new Set(existsSync(recordOf(place)) ? splitRecords(readFileSync(recordOf(place))) : []);
}

/** Those of `paths` that were copied. Unlike `copiedFiles`, it never holds the whole record. */
export async function copiedAmong(place: Pinned, paths: RawPath[]): Promise<Set<RawPath>> {
  const [wanted, found] = [new Set(paths), new Set<RawPath>()];
  if (wanted.size === 0 || !existsSync(recordOf(place))) return found;
  const split = recordSplitter((path) => wanted.has(path) && found.add(path));
  for await (const chunk of createReadStream(recordOf(place))) split(chunk);
  return found;
}

export function recordCopiedFiles(place: Pinned, files: Iterable<RawPath>): void {
  writeFileSync(`${recordOf(place)}.new`, joinRecords([...files]));
  renameSync(`${recordOf(place)}.new`, recordOf(place));
}

/** The record gains the files that `work` adds, all at once when it is done. */
export async function extendRecord(
  place: Pinned,
  work: (add: (files: RawPath[]) => Promise<void>) => Promise<void>,
): Promise<void> {
  const [record, next] = [recordOf(place), `${recordOf(place)}.new`];
  await (existsSync(record) ? copyFile(record, next) : writeFile(next, ""));
  await work((files) => appendFile(next, joinRecords(files)));
  await rename(next, record);
}

import { lstatSync, type Stats } from "node:fs";
import { join, resolve } from "node:path";
import { attempt, readOrEmpty } from "../process/attempt.js";
import { realPath } from "../process/real-path.js";

/** A path as git gives it, one character for each byte, because a file's name need not be UTF-8. */
export type RawPath = string;

export const readable = (path: RawPath): string => Buffer.from(path, "latin1").toString();
export const raw = (path: string): RawPath => Buffer.from(path).toString("latin1");
export const onDisk = (root: string, path: RawPath): Buffer => Buffer.from(`${raw(root)}/${path}`, "latin1");
export const splitRecords = (output: Buffer): RawPath[] => output.toString("latin1").split("\0").slice(0, -1);

/** Like `splitRecords` for output that comes in chunks: give each to the function that this returns. */
export function recordSplitter(onRecord: (record: RawPath) => void): (chunk: Buffer) => void {
  let begun = "";
  return (chunk) => {
    let from = 0;
    for (let end = chunk.indexOf(0); end >= 0; end = chunk.indexOf(0, from)) {
      // Each is decoded alone, because a slice of a string would keep the whole chunk in memory.
      onRecord(begun + chunk.toString("latin1", from, end));
      [begun, from] = ["", end + 1];
    }
    begun += chunk.toString("latin1", from);
  };
}

export const joinRecords = (records: RawPath[]): Buffer => Buffer.from(records.map((r) => `${r}\0`).join(""), "latin1");
export const isWithin = (path: string, folder: string): boolean => path === folder || path.startsWith(`${folder}/`);

/** "a/b/c" gives "a" and "a/b". */
export function parentsOf(path: string): string[] {
  const parents: string[] = [];
  for (let at = path.indexOf("/"); at >= 0; at = path.indexOf("/", at + 1)) parents.push(path.slice(0, at));
  return parents;
}

export function statOf(path: string | Buffer): Stats | undefined {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** The text of one of git's small files, without its line end; "" if it is missing or not a plain file. */
export function readLine(path: string): string {
  return statOf(path)?.isFile() ? readOrEmpty(path).replace(/\r?\n$/, "") : "";
}

/** Where the `.git` file of this folder points. */
export function gitPointer(folder: string): string | undefined {
  const target = /^gitdir: (.+)$/.exec(readLine(join(folder, ".git")))?.[1];
  return target && realPath(resolve(folder, target));
}

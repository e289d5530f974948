import { execFile } from "node:child_process";
import { lstat, rm, rmdir } from "node:fs/promises";
import { promisify } from "node:util";
import { findProgram } from "./programs.js";

const run = (name: string, ...args: string[]): Promise<unknown> =>
  promisify(execFile)(findProgram(name, `/usr/bin:/bin:${process.env.PATH}`) ?? name, args);

/** Removes a folder or a file, if it is there. Node's own `rm` would hold every path of a large tree in memory. */
export async function removeFolder(path: string): Promise<void> {
  const found = await lstat(path).catch(() => undefined);
  if (!found?.isDirectory()) return rm(path, { force: true });
  // Many are empty, and starting a program takes some milliseconds.
  const wasEmpty = await rmdir(path).then(
    () => true,
    () => false,
  );
  if (wasEmpty) return;
  await run("rm", "-rf", "--", path).catch(async () => {
    // Go's module cache and overlay mounts leave read-only folders. chmod -R follows no link that it meets.
    await run("chmod", "-R", "u+rwX", path).catch(() => {});
    await rm(path, { recursive: true, force: true, maxRetries: 3 });
  });
}

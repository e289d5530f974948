// All worktrees share the repository's hooks. One that a task installs may name the task's folder, and would break the
// user's commits once that is gone.
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { attempt, readOrEmpty } from "../process/attempt.js";
import { git } from "./git.js";
import { withLock } from "./locks.js";
import { statOf } from "./paths.js";
import { commonDirOf } from "./repository.js";

/** Names in the backup. No hook has a dot at its start. */
const HOOKS_PATH = ".hooksPath";
const SEEN = ".seen";
/** An installer first empties or removes a hook. For this long, that does not count as the user's wish. */
const BEING_WRITTEN_MS = 10_000;

function copy(from: string, to: string): void {
  rmSync(to, { force: true });
  // Node 24's cpSync refuses a link that leads nowhere.
  if (statOf(from)?.isSymbolicLink()) symlinkSync(readlinkSync(from), to);
  else if (statOf(from)) copyFileSync(from, to);
}

/** What the copy of a hook in the folder `hooks` says, or where it leads if it is a link. */
const contentOf = (path: string, hooks: string): string =>
  statOf(path)?.isSymbolicLink() ? resolve(hooks, readlinkSync(path)) : readOrEmpty(path);

const changedJustNow = (path: string): boolean => Date.now() - (statOf(path)?.mtimeMs ?? 0) < BEING_WRITTEN_MS;

function protectFiles(hooks: string, backup: string, isTasks: (text: string) => boolean): void {
  const names = [hooks, backup].flatMap((folder) => attempt(() => readdirSync(folder)) ?? []);
  const seen = join(backup, SEEN);
  for (const name of new Set(names.filter((each) => !/^\.|\.sample$/.test(each)))) {
    const [hook, kept] = [join(hooks, name), join(backup, name)];
    if (statOf(hook)?.isDirectory()) continue;
    // Another task's set-up may be writing the hook, so what is judged and kept is one copy of it.
    attempt(() => copy(hook, seen));
    const content = contentOf(seen, hooks);
    if (isTasks(content)) copy(kept, hook);
    else if (content || !(changedJustNow(hook) || changedJustNow(hooks))) copy(seen, kept);
  }
}

async function protectSetting(commonDir: string, kept: string, isTasks: (text: string) => boolean): Promise<void> {
  const file = join(commonDir, "config");
  const config = (...args: string[]) => git(commonDir, ["config", "--file", file, ...args], { allow: [1] });
  const value = /hookspath/i.test(readOrEmpty(file)) ? (await config("core.hooksPath")).text : "";
  const former = readOrEmpty(kept);
  if (isTasks(value)) await (former ? config("--", "core.hooksPath", former) : config("--unset", "core.hooksPath"));
  else if (value !== former) writeFileSync(kept, value);
}

/** Puts the user's hook back wherever one names a path in `worktrees`, and keeps a copy of the others in `backups`. */
export async function protectHooks(repository: string, worktrees: string, backups: string): Promise<void> {
  const commonDir = await commonDirOf(repository);
  const backup = join(backups, createHash("sha256").update(commonDir).digest("hex").slice(0, 16));
  const isTasks = (text: string): boolean => text.includes(`${worktrees}/`);
  await withLock(`hooks of ${commonDir}`, async () => {
    mkdirSync(backup, { recursive: true });
    protectFiles(join(commonDir, "hooks"), backup, isTasks);
    await protectSetting(commonDir, join(backup, HOOKS_PATH), isTasks);
  });
}

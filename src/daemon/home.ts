// The daemon's own files in baton's home: its lock, and where clients find it.
import { mkdirSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { bindingError } from "../process/sqlite-binding.js";
import type { DaemonInfo } from "../protocol/api.js";
import { BatonError, homeError } from "../protocol/errors.js";

/** Two daemons that start together each hold a part of the lock for a moment. */
const LOCK_PATIENCE_MS = 250;

export interface Home {
  path: string;
  writeInfo(info: DaemonInfo): void;
  release(): void;
}

/** Replaces a file of the home, whole or not at all, with a line that only this user can read. */
export function writePrivately(file: string, line: string): void {
  const draft = `${file}.new`;
  try {
    rmSync(draft, { force: true });
    writeFileSync(draft, `${line}\n`, { mode: 0o600 });
    renameSync(draft, file);
  } catch (error) {
    throw homeError(dirname(file), error);
  }
}

/**
 * Takes a lock in the home, and gives its release, or undefined if another process has it. The lock is SQLite's on an
 * empty file: the system frees it when the process dies, so there is never a stale one to judge.
 */
export function tryLock(folder: string, name: string): (() => void) | undefined {
  let lock: Database.Database | undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    lock = new Database(join(folder, name), { timeout: LOCK_PATIENCE_MS });
    lock.pragma("journal_mode = MEMORY");
    lock.exec("BEGIN EXCLUSIVE");
    return () => void lock?.close();
  } catch (error) {
    lock?.close();
    if (error instanceof Database.SqliteError && error.code.startsWith("SQLITE_BUSY")) return undefined;
    throw bindingError(error) ?? homeError(folder, error);
  }
}

/** Takes the home for this daemon alone. */
export function takeHome(folder: string): Home {
  const unlock = tryLock(folder, "daemon.lock");
  if (!unlock) throw new BatonError("refused", `A daemon already runs on ${folder}. "baton agentd stop" ends it.`);
  const path = realpathSync(folder);
  const infoFile = join(path, "daemon.json");
  rmSync(infoFile, { force: true });
  return {
    path,
    writeInfo: (info) => writePrivately(infoFile, JSON.stringify(info)),
    release() {
      rmSync(infoFile, { force: true });
      unlock();
    },
  };
}

// What the scripts that write test/fixtures share.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { programs } from "../test/support/postgres-cluster.mjs";

/** The tests move the stored paths from this folder to their own. */
export const ROOT = "/tmp/baton-fixture";
export const [home, repository, remote] = [`${ROOT}/home`, `${ROOT}/repository`, `${ROOT}/remote`];

export const git = (...args) => execFileSync("git", ["-C", repository, ...args], { stdio: "ignore" });
export const call = (tool, args, expect) => ({ calls: [{ tool, args }], expect });

/** It fails if the fixture exists: later versions must open it as it is. */
export function newFixture(name) {
  const folder = fileURLToPath(new URL(`../test/fixtures/${name}`, import.meta.url));
  mkdirSync(folder);
  return folder;
}

export function makeRoot() {
  mkdirSync(ROOT);
  mkdirSync(home);
  execFileSync("git", ["init", "-q", "--template=", "-b", "main", repository]);
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  git("commit", "--allow-empty", "-m", "Start");
}

export function addRemote() {
  git("clone", "--bare", "--template=", repository, remote);
  git("remote", "add", "origin", remote);
}

/** As plain SQL. */
export function dump(databaseUrl) {
  // That table describes the machines that were connected.
  const flags = ["--inserts", "--no-owner", "--no-privileges", "--exclude-table-data=baton_jobs.instance"];
  const sql = String(execFileSync(join(programs, "pg_dump"), [...flags, databaseUrl]));
  // Comments, and the commands that only psql knows.
  return sql.replace(/^(--.*|\\(un)?restrict .*)?\n/gm, "");
}

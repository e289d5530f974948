// A scratch home and repository, and a real daemon in a process of its own.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "baton-agents/supervisor";
import { withModel } from "./model-server.mjs";
import { BARE_ENV, pathOf, startMeasured } from "./processes.mjs";

const FILES = 200;

export const CLI = pathOf("../dist/cli.js");

/** A call that reads one of the repository's files of 1 KB. */
export const readCall = (turn) => ({ name: "read_file", args: { path: `${turn % FILES}.txt` } });
export const fileStart = (turn) => `File ${turn % FILES}.`;
export const DONE = { words: ["Done."] };

export function git(repository, ...args) {
  execFileSync("git", args, { cwd: repository, env: BARE_ENV, stdio: "pipe" });
}

/** Gives `use` a home, and a repository whose tasks talk to the scripted model. */
export async function withSite(script, use) {
  const folder = mkdtempSync(join(tmpdir(), "baton-bench-"));
  const [home, repository] = [join(folder, "home"), join(folder, "repository")];
  try {
    for (const path of [home, repository]) mkdirSync(path);
    writeFileSync(join(home, "config.yaml"), "concurrency: 1000\n");
    for (let file = 0; file < FILES; file++) {
      writeFileSync(join(repository, `${file}.txt`), fileStart(file).padEnd(1024, " lorem ipsum"));
    }
    git(repository, "init", "--initial-branch=main");
    git(repository, "config", "user.name", "bench");
    git(repository, "config", "user.email", "bench@example.com");
    git(repository, "add", ".");
    git(repository, "commit", "--message=Start");
    return await withModel(script, (baseUrl) => use({ home, repository, baseUrl }));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Gives what `use` returns, with what the daemon's process used from its start to its exit. */
export async function withDaemon({ home, repository, baseUrl }, use, nodeArgs = []) {
  const env = { ...BARE_ENV, BATON_HOME: home, HOME: home };
  const startedAt = performance.now();
  const { child, ended } = startMeasured([...nodeArgs, CLI, "agentd"], { env });
  let result;
  try {
    await Promise.race([once(child.stdout, "readable"), ended]);
    const client = connect({ home, start: false, env });
    const dispatch = (prompt) => client.dispatch({ prompt, repository, model: "openai-compatible/bench", baseUrl });
    result = await use({ client, dispatch, env, startedAt });
  } finally {
    child.kill();
    await ended;
  }
  const { cpuMs, peakMb } = await ended;
  return { ...result, cpuMs, peakMb };
}

export async function reach(client, { id }, state) {
  const task = await client.wait(id);
  assert.equal(task.state, state, JSON.stringify(task));
  if (state === "waiting_review") assert(task.result.ok, JSON.stringify(task.result));
  return task;
}

// What a release has stored opens, whole, in every later one. scripts/make-fixture.mjs wrote each of these.
import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { connect, startSupervisor } from "../src/daemon/index.js";
import { joinFleet } from "../src/fleet/fleet.js";
import { SqliteStore } from "../src/store/sqlite.js";
import { rebuild } from "../src/task/machine.js";
import { view } from "../src/task/view.js";
import { makeCli } from "./support/cli.js";
import { ROOT } from "./support/package.js";
import { POSTGRES, query, startPostgres } from "./support/postgres.js";
import { git, scratchFolder } from "./support/repository.js";
import { largeInstall } from "./support/requirement.js";

const FIXTURES = join(ROOT, "test", "fixtures");
const WRITTEN_IN = "/tmp/baton-fixture";

const named = (prefix) => readdirSync(FIXTURES).filter((name) => name.startsWith(prefix));

async function expectWhole(store, stored) {
  expect(await store.list({})).toHaveLength(stored.length);
  for (const {
    task: { behind: _, ...task },
    log,
  } of stored) {
    // A stored task gains the settings that came later, with values that leave it working as it did.
    const [created, ...rest] = await store.entries(task.id, 0, 1000);
    expect(created).toMatchObject(log[0]);
    expect(created.spec.settings).toMatchObject({ proof: { mode: "off" }, toolsVersion: 1 });
    expect(rest).toEqual(log.slice(1));
    expect(view(await store.load(task.id))).toMatchObject(task);
    expect(view(rebuild([created, ...rest]))).toMatchObject(task);
  }
}

describe.each(named("format-"))("%s", (name) => {
  const file = (base) => join(FIXTURES, name, base);
  const stored = JSON.parse(readFileSync(file("tasks.json"), "utf8"));

  function copyHome() {
    const root = scratchFolder();
    const home = join(root, "home");
    mkdirSync(home);
    for (const base of ["baton.db", "config.yaml"]) copyFileSync(file(base), join(home, base));
    return { root, home, database: join(home, "baton.db") };
  }

  test("every task and entry is there, and the journal still gives the same task", async () => {
    const store = new SqliteStore(copyHome().database);
    onTestFinished(() => store.close());

    await expectWhole(store, stored);
  });

  test("its live tasks go on to their end, and its configuration and scenario start a new one", async () => {
    const { root, home, database } = copyHome();
    const repository = join(root, "repository");
    git(root, "init", "-q", "-b", "unborn", repository);
    git(repository, "fetch", "-q", file("repository.bundle"), "refs/*:refs/*");
    git(repository, "checkout", "-q", "main");
    for (const { task } of stored.filter(({ task }) => task.state.startsWith("waiting"))) {
      git(repository, "worktree", "add", "-q", task.worktree.replace(WRITTEN_IN, root), task.branch);
    }
    const moved = new Database(database);
    for (const [table, column] of [
      ["tasks", "record"],
      ["specs", "spec"],
    ]) {
      moved.prepare(`UPDATE ${table} SET ${column} = replace(${column}, ?, ?)`).run(WRITTEN_IN, root);
    }
    moved.close();
    const supervisor = await startSupervisor({ home });
    onTestFinished(supervisor.close);
    const client = connect({ home });
    const [ticket] = await client.inbox();

    await client.reply(ticket.id, { answer: "green" });
    expect((await client.wait(ticket.taskId)).result).toMatchObject({ ok: true, summary: "Add b.txt, in green." });
    await client.done(ticket.taskId, { merge: true });
    const follower = stored.find(({ task }) => task.after).task;
    const fresh = await client.dispatch({ prompt: "New", repository, scenario: file("scenario.json") });
    for (const { id } of [follower, fresh]) {
      expect((await client.wait(id)).evidence.checks).toMatchObject([{ command: "test -e a.txt", exitCode: 0 }]);
    }
  });
});

describe.runIf(largeInstall(...POSTGRES)).each(named("postgres-"))("%s", (name) => {
  test("every task and entry is there, its token opens a door, and a worker takes its live tasks to their end", async () => {
    const root = scratchFolder();
    const read = (base) => readFileSync(join(FIXTURES, name, base), "utf8").replaceAll(WRITTEN_IN, root);
    const stored = JSON.parse(read("tasks.json"));
    git(root, "clone", "-q", "--mirror", join(FIXTURES, name, "repository.bundle"), "remote");
    const postgres = await startPostgres();
    onTestFinished(postgres.remove);
    const databaseUrl = await postgres.database();
    await query(databaseUrl, read("database.sql"));
    // Whatever the date is today, its jobs are due and have not expired.
    await query(databaseUrl, "UPDATE baton_jobs.job SET start_after = now(), keep_until = now() + '1 day'");
    const fleet = await joinFleet(databaseUrl, "api-server", console.error);
    await expectWhole(fleet.store, stored).finally(fleet.close);

    const door = await startSupervisor({ home: join(root, "api-server"), databaseUrl });
    onTestFinished(door.close);
    makeCli({ env: { BATON_DATABASE_URL: databaseUrl } }).start("worker");
    const client = connect({ url: door.url, token: read("token.txt").trim() });
    const [ticket] = await client.inbox();
    expect((await client.reply(ticket.id, { answer: "green" })).answeredBy).toBe("reviewer");
    expect((await client.wait(ticket.taskId)).result).toMatchObject({ ok: true, summary: "Add b.txt, in green." });
    await client.done(ticket.taskId);
    const pending = stored.filter(({ task }) => task.state === "pending");
    expect(pending).toHaveLength(2);
    for (const { task } of pending) {
      expect((await client.wait(task.id)).evidence.checks).toMatchObject([{ command: "test -e a.txt", exitCode: 0 }]);
    }
  });
});

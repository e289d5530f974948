// What each release left behind goes on, and its client works. scripts/make-release-fixture.mjs wrote the fixtures.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { makeCli } from "./support/cli.js";
import { ROOT } from "./support/package.js";
import { POSTGRES, query, startPostgres } from "./support/postgres.js";
import { git, makeRepository, scratchFolder } from "./support/repository.js";
import { largeInstall } from "./support/requirement.js";
import { scriptFile } from "./support/scenario.js";
import { call, say, write } from "./support/supervise.js";

const WRITTEN_IN = "/tmp/baton-fixture";
const RELEASES = [
  { name: "release-1", grade: undefined },
  { name: "release-2", grade: "proven" },
];

/** Takes the tasks that were killed in a command, at a ticket and in their checks to review, with the released client. */
async function finishTurns(client, repository, grade) {
  const [ticket, ...others] = await client.inbox();
  expect([ticket.kind, others]).toEqual(["permission", []]);
  await client.reply(ticket.id, { approve: true });
  const live = (await client.tasks()).filter(({ state }) => state !== "stopped");
  expect(live.map(({ prompt }) => prompt)).toEqual(["In a command", "At a ticket", "In its checks"]);
  const tasks = await Promise.all(live.map(({ id }) => client.wait(id)));
  for (const { result, evidence, turns } of tasks) {
    expect(result).toMatchObject({ ok: true, summary: "Add a.txt." });
    expect([evidence.checks[0].exitCode, evidence.proof?.grade, turns.length]).toEqual([0, grade, 1]);
    expect(git(repository, "show", `${result.commit}:a.txt`)).toBe("Written before the upgrade.");
  }
  expect(git(repository, "ls-tree", "--name-only", tasks[1].result.commit)).toBe("a.txt\nb.txt");
  // The command that was cut short is reported as that, and not run again.
  const log = await client.log(tasks[0].id);
  expect(log.filter(({ type, toolName }) => type === "tool_start" && toolName === "bash")).toHaveLength(1);
  expect(log.find(({ message }) => message?.toolName === "bash").message.isError).toBe(true);
  return tasks;
}

describe.each(RELEASES)("$name", async ({ name, grade }) => {
  const fixture = (file) => join(ROOT, "test/fixtures", name, file);
  const { connect: releasedConnect } = await import(fixture("client.mjs"));

  test("tasks that its daemon had in mid-turn go on, and its client merges one", async () => {
    const root = scratchFolder();
    const [home, repository] = [join(root, "home"), join(root, "repository")];
    execFileSync("tar", ["-xzf", fixture("sqlite.tar.gz"), "-C", root, "--no-same-owner", "--exclude=daemon.port"]);
    for (const id of readdirSync(join(home, "worktrees"))) {
      for (const file of [join(home, "worktrees", id, ".git"), join(repository, ".git/worktrees", id, "gitdir")])
        writeFileSync(file, readFileSync(file, "utf8").replace(WRITTEN_IN, root));
    }
    const database = new Database(join(home, "baton.db"));
    database.prepare("UPDATE tasks SET record = replace(record, ?, ?)").run(WRITTEN_IN, root);
    database.prepare("UPDATE specs SET spec = replace(spec, ?, ?)").run(WRITTEN_IN, root);
    database.close();
    await makeCli({ env: { BATON_HOME: home } })
      .start("agentd")
      .until("http");
    const client = releasedConnect({ home, start: false });

    const [{ id }] = await finishTurns(client, repository, grade);
    expect((await client.done(id, { merge: true })).state).toBe("completed");
    expect(readFileSync(join(repository, "a.txt"), "utf8")).toBe("Written before the upgrade.\n");
  });

  test.runIf(largeInstall(...POSTGRES))("tasks that its worker had in mid-turn go on in a fleet", async () => {
    const root = scratchFolder();
    git(root, "clone", "-q", "--mirror", fixture("remote.bundle"), "remote");
    const postgres = await startPostgres();
    onTestFinished(postgres.remove);
    const databaseUrl = await postgres.database();
    await query(databaseUrl, readFileSync(fixture("database.sql"), "utf8").replaceAll(WRITTEN_IN, root));
    // Whatever the date is today, the dead worker's jobs have missed their heartbeat, and have not expired.
    const longAgo = "now() - '1 hour'::interval";
    await query(
      databaseUrl,
      `UPDATE baton_jobs.job SET start_after = now(), keep_until = now() + '1 day';
     UPDATE baton_jobs.job SET started_on = ${longAgo}, heartbeat_on = ${longAgo} WHERE state = 'active';
     UPDATE baton_jobs.queue SET monitor_on = NULL`,
    );
    const env = { BATON_DATABASE_URL: databaseUrl };
    const [url] = /http\S+/.exec(
      await makeCli({ env })
        .start("agentd")
        .until(/http\S+\n/),
    );
    makeCli({ env }).start("worker");
    const client = releasedConnect({ url, token: readFileSync(fixture("token.txt"), "utf8").trim() });

    await finishTurns(client, join(root, "remote"), grade);
  });

  test("a run that it exported replays the same", async () => {
    const { code, stdout, stderr } = await makeCli({ cwd: makeRepository() }).run("replay", fixture("exported.yaml"));
    expect(code, stdout + stderr).toBe(0);
  });

  test("each method of its client works with this daemon", async () => {
    const repository = makeRepository();
    const cli = makeCli({ cwd: repository });
    await cli.run("tasks");
    const client = releasedConnect({ home: cli.home, start: false, env: cli.env });
    const ask = call("ask_user", { question: "Which?" });
    const scenario = scriptFile(
      ask,
      write("a.txt", "1\n"),
      say("Add a.txt."),
      ask,
      write("b.txt", "2\n"),
      say("Add b.txt."),
    );
    const dispatch = async () =>
      client.wait((await client.dispatch({ prompt: "Go", repository, scenario, checks: ["true"] })).id);

    const { id, worktree, tickets } = await dispatch();
    expect(await client.status()).toMatchObject({ openTickets: 1 });
    expect((await client.spec(id)).prompt).toBe("Go");
    await client.steer(id, "Be brief.");
    expect((await client.reply(tickets[0].id, { answer: "This." })).state).toBe("answered");
    expect((await client.wait(id)).result.ok).toBe(true);
    expect((await client.diff(id, { turn: 1 })).files).toMatchObject([{ path: "a.txt" }]);
    for (const again of [client.verify, client.sync]) {
      await again(id);
      expect((await client.wait(id)).state).toBe("waiting_review");
    }
    await client.continue(id, "More.");
    expect((await client.wait(id)).state).toBe("waiting_answer");
    await client.interrupt(id);
    expect((await client.wait(id)).result.ok).toBe(false);
    expect((await client.done(id, { merge: true, force: true })).state).toBe("completed");
    const types = [];
    for await (const { entry } of client.events(id)) if (entry) types.push(entry.type);
    expect(types).toEqual((await client.log(id)).map(({ type }) => type));
    expect([existsSync(join(repository, "a.txt")), existsSync(worktree)]).toEqual([true, false]);

    expect((await client.stop((await dispatch()).id)).state).toBe("stopped");
    expect((await client.consoleLink()).url).toMatch(/^http/);
    await client.prune();
    await expect(client.task("absent")).rejects.toMatchObject({ code: "not_found" });
    await client.shutdown();
  });
});

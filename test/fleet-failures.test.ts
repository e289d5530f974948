import { once } from "node:events";
import { cpSync, rmSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { startFleet } from "./support/fleet.js";
import { POSTGRES, query, startPostgres } from "./support/postgres.js";
import { git, scratchFolder } from "./support/repository.js";
import { largeInstall } from "./support/requirement.js";
import { scriptFile } from "./support/scenario.js";
import { call, write } from "./support/supervise.js";

const TASKS = 100;
/** Each push reads every ref of its remote. */
const TASKS_FOR_EACH_REMOTE = 20;
const LIMIT_MS = 30 * 60_000;
const eventually = (check) => vi.waitFor(check, { timeout: LIMIT_MS, interval: 250 });

/** A write that a crash left with an unknown outcome is not run again, so the scripted model makes each one twice. */
function repliesOf(n) {
  const [before, after] = [write("before.txt", `before ${n}\n`), write("after.txt", `after ${n}\n`)];
  const question = call("ask_user", { question: `Number ${n}?` });
  return [before, before, question, { ...after, expect: `answer ${n}` }, after, { text: "Done." }];
}

describe.runIf(largeInstall(...POSTGRES))("a fleet under failures", () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.remove());

  test("every task ends once with its files and its answer, though workers die and freeze and Postgres restarts", {
    timeout: LIMIT_MS,
  }, async () => {
    const fleet = await startFleet(postgres);
    const { client, user, remote, databaseUrl } = fleet;
    const remotes = [remote, ...Array.from({ length: TASKS / TASKS_FOR_EACH_REMOTE - 1 }, scratchFolder)];
    for (const copy of remotes.slice(1)) cpSync(remote, copy, { recursive: true });
    const remoteOf = (n) => remotes[Math.floor(n / TASKS_FOR_EACH_REMOTE)];
    const ids = [(await user.json("dispatch", "Task 0", "--scenario", scriptFile(...repliesOf(0)))).id];
    const spec = await client.spec(ids[0]);
    for (let n = 1; n < TASKS; n++) {
      const scenario = { file: "A scenario", content: { conversations: [{ replies: repliesOf(n) }] } };
      ids.push(
        (await client.dispatch({ spec: { ...spec, remoteUrl: remoteOf(n), settings: { ...spec.settings, scenario } } }))
          .id,
      );
    }
    const [killed, frozen] = await Promise.all([1, 2, 3].map(() => fleet.startWorker()));
    onTestFinished(() => void frozen.child.kill("SIGCONT"));

    // One task in ten is answered only after all the failures, so each of them happens while there is work left.
    let openGate = () => {};
    const gate = new Promise((resolve) => {
      openGate = resolve;
    });
    let ended = 0;
    const people = Promise.all(
      ids.map(async (id, n) => {
        expect((await client.wait(id)).state).toBe("waiting_answer");
        if (n % 10 === 9) await gate;
        await client.reply(`${id}:ask-1`, { answer: `answer ${n}` });
        expect((await client.wait(id)).result).toMatchObject({ ok: true });
        await client.done(id);
        ended++;
      }),
    );
    const until = (check) => Promise.race([eventually(check), people]);

    /** Freezes the worker at a moment when it is in the middle of some tasks, and gives them with their epochs. */
    const freezeAtWork = (worker) =>
      until(async () => {
        worker.child.kill("SIGSTOP");
        const held = await query(
          databaseUrl,
          `SELECT id, epoch FROM baton.tasks t WHERE state = 'running' AND starts_with(record::json->>'worktree', $1)
           AND (SELECT entry::json->>'type' FROM baton.entries WHERE task_id = t.id AND seq = t.seq) IN ('tool_start', 'saved')`,
          [worker.home],
        );
        if (held.length === 0) worker.child.kill("SIGCONT");
        expect(held).not.toEqual([]);
        return held;
      });

    await until(() => expect(ended).toBeGreaterThan(5));
    const orphans = await freezeAtWork(killed);
    killed.child.kill("SIGKILL");
    await once(killed.child, "exit");
    rmSync(killed.home, { recursive: true, force: true, maxRetries: 20 });
    const held = await freezeAtWork(frozen);
    for (const { id, epoch } of [...orphans, ...held]) {
      const replaced = "SELECT FROM baton.tasks WHERE id = $1 AND (epoch > $2 OR state <> 'running')";
      await until(async () => expect(await query(databaseUrl, replaced, [id, epoch])).toHaveLength(1));
    }
    frozen.child.kill("SIGCONT");
    await until(() => expect(ended).toBeGreaterThan(TASKS / 2));
    await postgres.crash();
    openGate();
    await postgres.start();
    await people;

    await eventually(async () => expect(await query(databaseUrl, "SELECT FROM baton.tasks WHERE active")).toEqual([]));
    for (const [n, id] of ids.entries()) {
      const journal = await client.log(id);
      const all = (wanted) => journal.filter(({ type }) => type === wanted);
      const single = [
        "created",
        "ticket_opened",
        "ticket_answered",
        "committed",
        "up_for_review",
        "accepted",
        "cleaned",
      ];
      expect(single.flatMap((type) => all(type).map(() => type))).toEqual(single);
      expect(journal.map(({ seq }) => seq)).toEqual(journal.map((_, index) => index + 1));
      const epochs = all("saved").map(({ ref }) => Number(ref.split("-").at(-1)));
      expect(epochs).toEqual(epochs.toSorted((a, b) => a - b));
      const [{ commit, files }] = all("committed");
      expect(files.map(({ path }) => path)).toEqual(["after.txt", "before.txt"]);
      const wanted = [`baton/${id}:before.txt`, `baton/${id}:after.txt`, `baton/${id}`];
      expect(git(remoteOf(n), "show", "-s", "--format=%H", ...wanted).split(/\n+/)).toEqual([
        `before ${n}`,
        `after ${n}`,
        commit,
      ]);
    }
    expect(frozen.child.exitCode).toBeNull();
  });
});

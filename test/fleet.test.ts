import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { connect } from "../src/client/connect.js";
import { findProgram } from "../src/process/programs.js";
import { startFleet } from "./support/fleet.js";
import { POSTGRES, query, startPostgres } from "./support/postgres.js";
import { commitFiles, git, makeRepository, scratchFolder, writeFiles } from "./support/repository.js";
import { largeInstall, requirement } from "./support/requirement.js";
import { scriptFile } from "./support/scenario.js";
import { bash, call, write } from "./support/supervise.js";

const LFS = [findProgram("git-lfs"), "Git LFS", 'Install it, as with "apt-get install git-lfs".'];
const DONE = { text: "Done." };
const eventually = (check) => vi.waitFor(check, { timeout: 120_000, interval: 100 });

async function replace(worker, fleet) {
  worker.child.kill("SIGTERM");
  expect((await worker.result).code).toBe(0);
  rmSync(worker.home, { recursive: true });
  return fleet.startWorker();
}

describe.runIf(largeInstall(...POSTGRES))("a fleet", { timeout: 400_000 }, () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.remove());

  test("a key, a new target and a dropped commit count as on one machine, and several tasks land", async () => {
    const fleet = await startFleet(postgres);
    const { user, client, repository } = fleet;
    commitFiles(repository, { "secret.txt": "dropped later" });
    git(repository, "push", "-q", "origin", "main");
    await fleet.startWorker();
    const dispatch = async (name) =>
      (
        await user.json(
          "dispatch",
          name,
          "--key",
          name,
          "--scenario",
          scriptFile(write(name, name), DONE),
          "--check",
          "true",
        )
      ).id;
    const [a, again, b] = await Promise.all(["a.txt", "a.txt", "b.txt"].map(dispatch));
    expect(again).toBe(a);
    for (const id of [a, b]) await client.wait(id);
    git(repository, "switch", "-q", "-c", "trunk", "HEAD~");
    git(repository, "push", "-q", "origin", "trunk");
    for (const id of [a, b]) expect((await user.json("retarget", id)).target).toBe("trunk");

    expect(await user.run("done", a, b, "--merge")).toMatchObject({ code: 0 });
    expect(git(repository, "log", "--format=", "--name-only").split("\n").sort()).toEqual([
      "README.md",
      "a.txt",
      "b.txt",
    ]);
  });

  test("a task waits without a worker, goes on with its files on another, and is merged in the checkout", async () => {
    const fleet = await startFleet(postgres, { apart: true });
    const { user, client, repository, remote } = fleet;
    const worker = await fleet.startWorker({ concurrency: 1 });
    const config = { workspace: { setup: "echo set up > .git-ignored" }, permissions: { ask: ["edit(asked.txt)"] } };
    writeFiles(user.home, { "config.yaml": JSON.stringify(config) });
    commitFiles(repository, { ".gitignore": ".git-ignored\n" });
    git(repository, "push", "-q", "origin", "main");
    const scenario = scriptFile(
      write("a.txt", "one\n"),
      write("asked.txt", "two\n"),
      bash("cat a.txt asked.txt .git-ignored > b.txt; rm README.md"),
      DONE,
    );
    const dispatch = [
      "dispatch",
      "Copy",
      "--scenario",
      scenario,
      "--check",
      "test -f b.txt",
      "--allow",
      "bash(cat *)",
      "--allow",
      "bash(rm *)",
    ];
    const { id } = await user.json(...dispatch, { env: { SECRET_OF_THE_CLIENT: "stays-at-home" } });
    expect((await client.wait(id)).state).toBe("waiting_answer");

    const other = await user.json("run", "Other", "--scenario", scriptFile(write("c.txt", "c\n"), DONE));
    expect(other.result.ok).toBe(true);
    const second = connect({ url: (await fleet.startDoor()).url, token: fleet.token });
    expect((await second.diff(id)).files.map(({ path }) => path)).toEqual(["a.txt"]);

    await replace(worker, fleet);
    expect((await user.json("reply", `${id}:perm-1`, "--approve")).answeredBy).toBe("reviewer");
    const { result, turns } = await second.wait(id);
    expect(result.ok).toBe(true);
    expect(git(remote, "rev-parse", `baton/${id}`, `refs/baton/${id}/turn-1`)).toBe(
      `${turns[0].commit}\n${result.commit}`,
    );
    expect(git(remote, "rev-list", "--count", `main..baton/${id}`)).toBe("1");

    await expect(client.done(id, { merge: true })).rejects.toThrow(/in your own checkout/);
    expect((await user.json("done", other.id, "--merge")).state).toBe("completed");
    commitFiles(repository, {}, "A commit that is not pushed");
    expect((await user.run("done", id, "--merge")).stderr).toMatch(/Nothing was merged.*git push origin main/);
    git(repository, "push", "-q", "origin", "main");
    const merged = await user.json("done", id, "--merge");
    expect(git(repository, "rev-parse", "HEAD^{tree}")).toBe(
      git(repository, "rev-parse", `${merged.evidence.commit}^{tree}`),
    );
    expect(git(repository, "ls-files")).toBe(".gitignore\na.txt\nasked.txt\nb.txt\nc.txt");
    expect(readFileSync(join(repository, "b.txt"), "utf8")).toBe("one\ntwo\nset up\n");
    expect(await query(fleet.databaseUrl, "SELECT FROM baton.entries WHERE entry LIKE '%stays-at-home%'")).toEqual([]);

    expect((await client.prune()).removed.toSorted()).toEqual([id, other.id].toSorted());
    expect(git(remote, "for-each-ref", "refs/baton")).toBe("");
    expect(git(remote, "rev-parse", `baton/${id}`)).toBe(merged.evidence.commit);
  });

  test("a merge in conflict, a push by hand, a rewind and uncommitted work all survive a change of worker", async () => {
    const fleet = await startFleet(postgres);
    const { user, client, repository, remote } = fleet;
    const worker = await fleet.startWorker();
    const resolve = bash("grep -c '^[<>]' README.md > markers.txt; rm README.md; echo both > README.md");
    const scenario = scriptFile(write("README.md", "ours\n"), DONE, resolve, DONE);
    const { id, branch } = await user.json("run", "Edit", "--scenario", scenario);
    const theirs = commitFiles(repository, { "README.md": "theirs\n" });
    git(repository, "push", "-q", "origin", "main");
    await client.sync(id);
    expect((await client.wait(id)).state).toBe("waiting_answer");
    await replace(worker, fleet);
    await client.reply(`${id}:perm-1`, { approve: true });
    expect((await client.wait(id)).result.ok).toBe(true);
    expect(git(remote, "show", `${branch}:markers.txt`)).toBe("2");
    expect(git(remote, "rev-parse", `${branch}^2`)).toBe(theirs);

    const [get, giveBack] = (await user.run("exec", id, "--", "ls")).stderr.match(/^ +git .*/gm);
    const own = join(repository, `../baton-${id}`);
    onTestFinished(() => rmSync(own, { recursive: true, force: true }));
    await user.shell(get);
    const byHand = commitFiles(own, { "hand.txt": "by hand\n" });
    await user.shell(giveBack, { cwd: own });
    expect((await client.wait(id)).result.commit).toBe(byHand);

    const again = scriptFile(DONE, DONE, write("left.txt", "left\n"), bash("rm left.txt"));
    await user.json("continue", id, "Again", "--from-turn", "1", "--scenario", again);
    expect((await client.wait(id)).state).toBe("waiting_answer");
    await client.stop(id);
    await fleet.entry(id, ({ type }) => type === "cleaned");
    expect(git(remote, "ls-tree", "--name-only", branch)).toBe("README.md\nleft.txt");
    expect(git(remote, "show", `${branch}:README.md`)).toBe("ours");
    expect((await client.diff(id, { turn: 2 })).patch).toContain("+both");
  });

  test.runIf(requirement(...LFS))(
    "LFS files and a submodule's new commit move along, and work that cannot is named and kept",
    async () => {
      const fleet = await startFleet(postgres);
      const { user, client, repository, remote } = fleet;
      const library = makeRepository({ "lib.txt": "one\n" });
      for (const name of ["bumped", "edited"])
        git(repository, "-c", "protocol.file.allow=always", "submodule", "add", library, name);
      const newer = commitFiles(library, { "lib.txt": "two\n" });
      commitFiles(repository, { ".gitattributes": "*.bin filter=lfs -text\n" });
      git(repository, "push", "-q", "origin", "main");
      const env = { GIT_CONFIG_GLOBAL: join(scratchFolder(), "config") };
      writeFileSync(
        env.GIT_CONFIG_GLOBAL,
        '[protocol "file"]\nallow = always\n[filter "lfs"]\nprocess = git-lfs filter-process\nrequired = true\n',
      );
      const first = await fleet.startWorker({ env });
      const scenario = scriptFile(
        bash(`echo large > a.bin; git -C bumped checkout -q ${newer}; echo mine > edited/lib.txt`),
        call("ask_user", { question: "Go on?" }),
        bash("cat a.bin bumped/lib.txt edited/lib.txt > seen.txt"),
        DONE,
      );
      const { id, branch } = await user.json("dispatch", "Go", "--yes", "--scenario", scenario);
      const edited = join((await client.wait(id)).worktree, "edited");
      first.child.kill("SIGTERM");
      await Promise.all([first.result, fleet.startWorker({ env })]);
      await client.reply(`${id}:ask-1`, { answer: "Yes" });
      await client.wait(id);

      expect(git(remote, "show", `${branch}:seen.txt`)).toBe("large\ntwo\none");
      expect(git(remote, "show", `${branch}:a.bin`)).toContain("oid sha256:");
      expect(git(remote, "rev-parse", `${branch}:bumped`)).toBe(newer);
      expect((await client.log(id)).filter(({ type }) => type === "notice").map(({ text }) => text)).toEqual([
        expect.stringMatching(`is not saved off its worker: [^,]+:${edited}\\. `),
        expect.stringMatching(`stayed on an earlier worker.*:${edited}\\. `),
      ]);
      await client.done(id);
      expect((await fleet.entry(id, ({ type }) => type === "cleaned")).kept).toContain(edited);
      expect((await client.prune()).removed).toEqual([id]);
      await first.again().until(/stays\. A submodule .*: edited/);
      expect(readFileSync(join(edited, "lib.txt"), "utf8")).toBe("mine\n");
    },
  );

  test("text is live, and a command that names the first worker's worktree keeps its ticket, and runs in the next one's", async () => {
    const fleet = await startFleet(postgres);
    const { user, client, remote } = fleet;
    const worker = await fleet.startWorker();
    const { id, branch, worktree } = await user.json("run", "Look", "--scenario", scriptFile(DONE));
    const text = "Text that a reader sees as it is written. ".repeat(30);
    const scenario = scriptFile(DONE, { text, ...bash(`mv ${worktree}/README.md ${worktree}/moved.md`) }, DONE);
    let continued: Promise<unknown> | undefined;
    let streamed = "";
    for await (const event of client.events(id)) {
      continued ??= user.json("continue", id, "Move it", "--scenario", scenario);
      if (event.type === "delta") streamed += event.text;
      if (event.entry?.type === "ticket_opened") break;
    }
    await continued;
    expect(streamed).toBe(text);
    expect((await client.wait(id)).state).toBe("waiting_answer");
    await replace(worker, fleet);
    await client.reply(`${id}:perm-1`, { approve: true });
    expect((await client.wait(id)).tickets.map(({ state }) => state)).toEqual(["delivered"]);
    expect(git(remote, "ls-tree", "--name-only", branch)).toBe("moved.md");
  });

  test("an ACP agent that is continued on the same worker has its session back", async () => {
    const { user, client, databaseUrl, startWorker } = await startFleet(postgres);
    const args = [
      join(import.meta.dirname, "../dist/cli.js"),
      "acp",
      "--scenario",
      scriptFile({ text: "First." }, { text: "Second." }),
    ];
    const mine = { command: process.execPath, args, env: { XDG_STATE_HOME: scratchFolder(), HOME: scratchFolder() } };
    await startWorker({ config: { executors: { mine } } });
    const { id } = await user.json("run", "Go", "--executor", "mine");
    await eventually(async () =>
      expect(await query(databaseUrl, "SELECT FROM baton.tasks WHERE rested_seq = seq")).toHaveLength(1),
    );
    await client.continue(id, "More");
    expect((await client.wait(id)).result.summary).toBe("Second.");
  });

  test("SIGTERM lets a running command finish, and the next worker does not repeat it", async () => {
    const fleet = await startFleet(postgres);
    const worker = await fleet.startWorker();
    const gate = join(scratchFolder(), "gate");
    const slow = bash(`touch ${gate}.reached; until test -e ${gate}; do sleep 0.1; done; echo ran >> runs.txt`);
    const { id, branch } = await fleet.user.json("dispatch", "Wait", "--yes", "--scenario", scriptFile(slow, DONE));
    await eventually(() => expect(existsSync(`${gate}.reached`)).toBe(true));
    worker.child.kill("SIGTERM");
    await worker.until("gives its tasks back now");
    writeFileSync(gate, "");
    expect((await worker.result).code).toBe(0);
    expect((await fleet.client.task(id)).state).toBe("running");

    await fleet.startWorker();
    expect((await fleet.client.wait(id)).result.ok).toBe(true);
    expect(git(fleet.remote, "show", `${branch}:runs.txt`)).toBe("ran");
    expect((await fleet.client.log(id)).filter(({ message }) => message?.isError)).toEqual([]);
  });

  test("a deadline wakes a task that no worker holds, and a follower starts from its result", async () => {
    const fleet = await startFleet(postgres);
    const { user, client } = fleet;
    await fleet.startWorker();
    writeFiles(user.home, { "config.yaml": "tickets: { deadline: 7s }" });
    const first = await user.json(
      "dispatch",
      "First",
      "--scenario",
      scriptFile(write("a.txt", "a\n"), bash("rm a.txt"), DONE),
    );
    const next = await user.json(
      "dispatch",
      "Next",
      "--after",
      first.id,
      "--stack",
      "--scenario",
      scriptFile(write("b.txt", "b\n"), DONE),
    );

    expect((await client.wait(next.id)).result.ok).toBe(true);
    expect((await client.task(first.id)).tickets[0].answeredBy).toBe("deadline");
    expect(git(fleet.remote, "ls-tree", "--name-only", next.branch)).toBe("README.md\na.txt\nb.txt");
  });

  test("a key goes only to the worker's own address, and a task waits for a worker that has it", async () => {
    const fleet = await startFleet(postgres);
    const { user, client } = fleet;
    const mock = user.start("mock", scriptFile(DONE));
    const [url] = /http:\S+/.exec(await mock.until(/http:\S+\n/));
    const env = { ANTHROPIC_API_KEY: "the-workers-key" };
    await fleet.startWorker({ env });
    const { id } = await user.json("dispatch", "Hello", "--model", "anthropic/claude-sonnet-4-5", "--base-url", url);

    expect((await client.wait(id)).problem).toMatch(/needs a key.*waits for a worker/);
    expect((await fleet.entry(id, ({ type }) => type === "notice")).text).toContain("withholds ANTHROPIC_API_KEY");

    await fleet.startWorker({ env, config: { providers: { anthropic: { baseUrl: url } } } });
    // Its alarm offers it again every ten seconds, which are skipped here.
    await eventually(async () => {
      await query(fleet.databaseUrl, "UPDATE baton_jobs.job SET start_after = now() WHERE name = 'alarms'");
      expect((await client.task(id)).result).toMatchObject({ ok: true });
    });
  });

  test("a worker takes only tasks whose executor it has", async () => {
    const fleet = await startFleet(postgres);
    const { user, client } = fleet;
    const agent = scratchFolder();
    writeFiles(agent, { "steps.yaml": "steps: [{ finish: { ok: true, summary: By the agent } }]" });
    await fleet.startWorker({ env: { PATH: "/usr/bin:/bin" } });
    expect((await user.run("dispatch", "Go", "--executor", "mine")).stderr).toMatch(
      /No worker has offered an executor "mine"/,
    );

    const waiting = await user.json("dispatch", "Go", "--executor", "gemini");
    expect(
      (await user.json("run", "Later", "--executor", "fake", "--scenario", join(agent, "steps.yaml"))).result.ok,
    ).toBe(true);
    expect((await client.log(waiting.id)).map(({ type }) => type)).toEqual(["created"]);
  });

  test("what no worker could run is refused, and leaves no task", async () => {
    const { user, client, repository } = await startFleet(postgres);
    const dispatch = ["dispatch", "Go", "--scenario", scriptFile(DONE)];
    const spec = await client.spec((await user.json(...dispatch)).id);
    const refused = (change, message) =>
      expect(client.dispatch({ spec: { ...spec, ...change } })).rejects.toThrow(message);
    await refused({ remoteUrl: "ext::true" }, /remote must be/);
    await refused({ remoteUrl: "https://name:secret@example.com/a.git" }, /no credentials/);
    await refused({ base: "--all" }, /spec.base: must be a commit's full id/);
    await refused({ branch: "a:b" }, /cannot be the name of a branch/);
    await refused({ settings: { ...spec.settings, extra: 1 } }, /extra/);
    await expect(client.dispatch({ prompt: "Go", repository })).rejects.toThrow(/cannot see your checkout/);

    git(repository, "push", "-q", "origin", "main:release");
    expect((await user.run(...dispatch, "--branch", "release")).stderr).toMatch(/already exists in origin/);
    commitFiles(repository, { "new.txt": "" });
    expect(await user.run(...dispatch)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/is not in origin.*git push origin main/),
    });
    git(repository, "remote", "remove", "origin");
    expect((await user.run(...dispatch)).stderr).toMatch(/git remote add origin URL/);
    expect(await client.tasks()).toHaveLength(1);
  });

  test("a token is stored hashed, and revoking it also signs its browser out", async () => {
    const { door, client, token, databaseUrl } = await startFleet(postgres);
    const opened = await fetch((await client.consoleLink()).url, { redirect: "manual" });
    const headers = { cookie: opened.headers.get("set-cookie").split(";")[0] };
    const browserStatus = async () => (await fetch(`${door.url}/v1/inbox`, { headers })).status;
    expect(await browserStatus()).toBe(200);
    expect(await query(databaseUrl, "SELECT name FROM baton.tokens WHERE hash = sha256($1::bytea)", [token])).toEqual([
      { name: "reviewer" },
    ]);
    expect((await door.cli.json("token", "list")).map(({ name }) => name)).toEqual(["reviewer"]);
    expect((await door.cli.run("token", "create", "reviewer")).stderr).toMatch(/already/);
    await expect(client.shutdown()).rejects.toMatchObject({ code: "forbidden" });

    await door.cli.json("token", "revoke", "reviewer");
    const { token: fresh } = await door.cli.json("token", "create", "reviewer");
    expect(await connect({ url: door.url, token: fresh }).inbox()).toEqual([]);
    await expect(client.status()).rejects.toMatchObject({ code: "unauthorized" });
    expect(await browserStatus()).toBe(401);
    expect((await door.cli.json("agentd", "status")).mode).toBe("fleet");
  });

  test("a console link opens once, at any door, and its cookie is good at all of them", async () => {
    const { door, client, startDoor } = await startFleet(postgres);
    const other = await startDoor();
    const { pathname } = new URL((await client.consoleLink()).url);
    const open = async ({ url }) => (await fetch(url + pathname, { redirect: "manual" })).headers.get("set-cookie");
    const status = async ({ url }, cookie) => (await fetch(`${url}/v1/inbox`, { headers: { cookie } })).status;
    expect(await status(door, `baton_console=${pathname.split("/").at(-1)}`)).toBe(401);
    const [cookie] = (await open(other)).split(";");
    expect(await open(door)).toBeNull();
    expect([await status(door, cookie), await status(other, cookie)]).toEqual([200, 200]);
  });

  test("the console's form starts a task from the remote's address, once its configuration is trusted", async () => {
    const { client, repository, remote } = await startFleet(postgres);
    const base = git(repository, "rev-parse", "HEAD");
    commitFiles(repository, { ".baton/config.yaml": "checks: [npm test]\n" });
    git(repository, "push", "-q", "origin", "main", `${base}:refs/heads/release`);
    const request = { prompt: "Go", remoteUrl: `file://${remote}`, base: "release" };
    await expect(client.dispatch({ ...request, remoteUrl: "project" })).rejects.toThrow(/The remote must be/);
    await expect(client.dispatch(request)).rejects.toMatchObject({ code: "untrusted" });
    const task = await client.dispatch({ ...request, trust: true });
    expect(task).toMatchObject({ remoteUrl: request.remoteUrl, target: "release", base });
    expect((await client.spec(task.id)).settings.checks).toMatchObject([{ command: "npm test" }]);
  });

  test("in an outage the door is not ready, and afterwards it tells the board to list again", async () => {
    const { door, token } = await startFleet(postgres);
    const readiness = async () => (await fetch(`${door.url}/v1/health/ready`)).status;
    const { body } = await fetch(`${door.url}/v1/events`, { headers: { authorization: `Bearer ${token}` } });
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    const ready = async () => {
      while (!(await reader.read()).value.includes('"ready"'));
    };
    await ready();
    await postgres.crash();
    expect(await readiness()).toBe(503);
    await postgres.start();

    await ready();
    expect(await readiness()).toBe(200);
    await reader.cancel();
  });
});

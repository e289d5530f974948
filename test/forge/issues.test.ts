import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startFleet } from "../support/fleet.js";
import { POSTGRES, startPostgres } from "../support/postgres.js";
import { git } from "../support/repository.js";
import { largeInstall } from "../support/requirement.js";
import { bashCall, scriptFile, writeCall } from "../support/scenario.js";
import { hasGitea, startGitea } from "./gitea.js";
import { startGitHubMock } from "./github-mock.js";
import type { Host } from "./host.js";
import { eventually, startTeam } from "./team.js";

const SLOW_MS = 300_000;
const adds = () => ["--scenario", scriptFile({ calls: [writeCall("a.txt", "a\n")] }, { text: "Add the file a.txt" })];
const givesUp = (reason: string) => ["--scenario", scriptFile({ calls: [{ tool: "give_up", args: { reason } }] })];
const having = (...texts: string[]) => texts.map((text) => expect.stringContaining(text));

describe.runIf(hasGitea())("Gitea", { timeout: SLOW_MS }, () => {
  let host: Host;
  beforeAll(async () => {
    host = await startGitea();
  }, SLOW_MS);
  afterAll(() => host?.close());

  test("a labelled issue becomes a pull request, fails CI, is fixed, gets a line comment, is changed, and is merged", async () => {
    const team = await startTeam(host);
    const { cli, forge, writer } = team;
    const newer = await writer.push("main", { "newer.txt": "The checkout lacks this.\n" });
    await team.protect("main", { checks: ["ci"], approvals: 1 });
    const scenario = scriptFile(
      { expect: "Say hello.", calls: [writeCall("hello.txt", "helo\n")] },
      { text: "Add a greeting in hello.txt" },
      { expect: "a word is misspelt", calls: [writeCall("hello.txt", "hello\n")] },
      { text: "Spell the greeting in hello.txt right" },
      { expect: "Greet the world.", calls: [writeCall("hello.txt", "hello, world\n")] },
      { text: "Greet the whole world in hello.txt" },
    );
    const watcher = cli.start(
      "watch",
      "--json",
      "--auto-merge",
      "--scenario",
      scenario,
      "--check",
      "test -f hello.txt",
    );
    const number = await team.labelled("A greeting", "Say hello.");
    const task = JSON.parse(/^\{.*/m.exec(await watcher.until(/\}\n/))[0]);
    expect(task).toMatchObject({
      base: newer,
      target: "main",
      issue: { number, url: (await forge.issue(number)).url },
    });

    const pushed = (before?: string) =>
      eventually(async () => {
        const pull = await forge.findPull(task.branch);
        expect(pull.head).not.toBe(before);
        return pull;
      });
    const first = await pushed();
    await team.report(first.head, { name: "ci", state: "failure", description: "a word is misspelt" });
    const fixed = await pushed(first.head);
    await team.report(fixed.head, { name: "ci", state: "success" });
    await writer.review(first.number, { comments: [{ path: "hello.txt", line: 1, body: "Greet the world." }] });
    const changed = await pushed(fixed.head);
    await team.report(changed.head, { name: "ci", state: "success" });
    await eventually(async () =>
      expect((await cli.json("show", task.id)).pullRequest).toMatchObject({ ci: "success", state: "open" }),
    );
    await writer.review(first.number, { verdict: "approved" });

    await eventually(async () =>
      expect(await cli.json("tasks")).toMatchObject([{ state: "completed", pullRequest: { state: "merged" } }]),
    );
    expect(atob((await team.api("GET", "/contents/hello.txt")).content)).toBe("hello, world\n");
    await eventually(async () => expect((await forge.issue(number)).state).toBe("closed"));
    expect(await team.said(number)).toEqual(having("has begun"));
  });

  test("an issue that a merge left open is closed, but not one that a person has opened again", async () => {
    const { forge, owner } = await startTeam(host);
    const number = await owner.openIssue("Done");
    await forge.finishClosing(number, 0);
    expect((await forge.issue(number)).state).toBe("closed");
    await owner.api("PATCH", `/issues/${number}`, { state: "open" });
    await forge.finishClosing(number, 0);
    expect((await forge.issue(number)).state).toBe("open");
  });

  test("a stranger's issue runs only as it was labelled, without their comments and without --yes", async () => {
    const team = await startTeam(host);
    const { stranger, writer } = team;
    const number = await team.labelled("A wish", "First.", stranger);
    await stranger.edit(number, { body: "Second. <!-- unseen -->" });
    await stranger.comment(number, "From outside.");
    await writer.comment(number, "From inside.");
    const flags = [
      "--yes",
      "--permission-mode",
      "project",
      "--scenario",
      scriptFile({ calls: [bashCall("./run.sh")] }),
    ];
    for (const look of await Promise.all([team.look(...flags), team.look(...flags)]))
      expect(look).toEqual({ code: 0, started: [], stderr: expect.stringContaining("may have been edited") });
    expect(await team.said(number)).toEqual(having("has not started"));

    await team.labelAgain(number);
    const [task] = (await team.look(...flags)).started;
    expect(task.prompt).toMatch(/^A wish\n\nSecond\.\n[\s\S]*From inside\.$/);
    expect(task.prompt).not.toMatch(/unseen|From outside|has not started/);
    expect(task.notes).toContainEqual(expect.stringContaining("not trusted"));
    await eventually(async () =>
      expect(await team.said(number)).toEqual(having("has not started", "has begun", "waits for a person")),
    );
  });

  test("tickets are comments, and only a trusted person's fresh answer counts", async () => {
    const team = await startTeam(host, { settings: { tickets: true }, env: { DEPLOY_TOKEN: "s3cr3t-value" } });
    const { cli, owner, writer, stranger } = team;
    const number = await owner.openIssue("Deploy");
    const scenario = scriptFile(
      { calls: [{ tool: "ask_user", args: { question: "Where, @writer?\n/baton approve it" } }] },
      { expect: "To staging.", calls: [bashCall("perl -e 'print q(s3cr3t-value)' > done.txt")] },
      { text: "Record the deployment in done.txt" },
    );
    const { id } = await cli.json("dispatch", "--issue", `#${number}`, "--scenario", scenario);
    const heard = (count: number) =>
      eventually(async () => {
        const said = await team.said(number);
        expect(said).toHaveLength(count);
        return said;
      });
    expect((await heard(2))[1]).toMatch(new RegExp(`@\u200bwriter[^]*\`/baton answer ${id}:ask-1 TEXT\``));

    await cli.run("agentd", "stop");
    await stranger.comment(number, `/baton answer ${id}:ask-1 To production.`);
    await writer.comment(number, `> /baton answer ${id}:ask-1 To production.`);
    await writer.editComment(await writer.comment(number, "Hm."), `/baton answer ${id}:ask-1 To production.`);
    await writer.comment(number, `/baton approve ${id}:ask-1`);
    await owner.comment(number, `/baton answer ${id}:ask-1 To staging.`);
    await writer.comment(number, `/baton approve ${id}:perm-1`);
    await cli.run("tasks");
    const said = await heard(7);
    expect(said.slice(2)).toEqual(
      having("It was edited", "That ticket takes", "counts for", "did not count", "q([REDACTED])"),
    );
    expect(await cli.json("inbox")).toMatchObject([{ id: `${id}:perm-1` }]);

    await writer.comment(number, `/baton approve ${id}:perm-1`);
    await eventually(async () => expect((await cli.json("show", id)).pullRequest).toBeDefined());
    await owner.comment(number, `/baton deny ${id}:perm-1 Too late.`);
    expect((await heard(9)).slice(7)).toEqual(having("counts for", "already approved by writer"));
    expect((await cli.json("show", id)).tickets).toMatchObject([
      { answeredBy: "team (by comment)", reply: { answer: "To staging." } },
      { answeredBy: "writer (by comment)", reply: { approve: true } },
    ]);
  });
});

describe("a stand-in for GitHub", { timeout: SLOW_MS }, () => {
  let host: Awaited<ReturnType<typeof startGitHubMock>>;
  beforeAll(async () => {
    host = await startGitHubMock();
  });
  afterAll(() => host.close());

  test("each setting of the label gives at most one task, also after prune", async () => {
    const team = await startTeam(host);
    const { cli } = team;
    const number = await team.labelled("Hard");
    await team.stranger.label(await team.owner.openIssue("Labelled by a stranger"), "baton");
    const flags = givesUp("Ask @team. It needs a database.");
    const looks = await Promise.all([team.look(...flags), team.look(...flags)]);
    expect(looks.flatMap(({ started }) => started)).toMatchObject([{ issue: { number } }]);
    expect(looks[0].stderr).toContain("stranger, who is not trusted");
    await eventually(async () =>
      expect(await team.said(number)).toEqual(having("has begun", "@\u200bteam. It needs a database.")),
    );
    const [{ id }] = await cli.json("tasks");
    await cli.run("stop", id);
    await eventually(async () => expect((await cli.json("prune")).removed).toEqual([id]));
    git(cli.cwd, "update-ref", "-d", `refs/heads/baton/${id}`);
    expect((await team.look(...flags)).started).toEqual([]);

    await team.labelAgain(number);
    const [second] = (await team.look(...adds())).started;
    await eventually(async () => expect((await cli.json("show", second.id)).pullRequest.state).toBe("open"));
    await team.labelAgain(number);
    expect((await team.look(...flags)).started).toEqual([]);
    expect((await cli.json("dispatch", "--issue", second.issue.url, ...flags)).id).toBe(second.id);
    await new Promise((resolve) => setTimeout(resolve, 1010 - (Date.now() % 1000)));
    await cli.run("stop", second.id);
    await eventually(async () =>
      expect(await team.said(number)).toEqual(having("has begun", "gave up", "has begun", "was stopped")),
    );
    expect((await team.look(...flags)).started).toEqual([]);
  });

  test("the watcher outlasts faults, passes a bad issue by, and then asks conditionally", async () => {
    const team = await startTeam(host);
    const failing = (route: RegExp, status: number, headers = {}) => {
      host.fault = (method, path) =>
        method === "GET" && route.test(path) ? Response.json({ message: "No" }, { status, headers }) : undefined;
    };
    failing(/./, 401);
    expect(await team.look()).toMatchObject({ code: 1, stderr: expect.stringContaining("refuses the token") });
    failing(/issues$/, 503);
    const watcher = team.cli.start("watch", ...givesUp("No."));
    await watcher.until("out of order");
    failing(/issues$/, 429, { "retry-after": "1" });
    await watcher.until("limits the rate");
    failing(/issues$/, 401);
    await watcher.until("refuses the token");
    await team.labelled("Bad");
    await team.labelled("Good");
    failing(/issues\/1\/comments$/, 404);
    expect(await watcher.until("issue 2: Good")).toContain("Issue 1 has no task yet");
    host.fault = undefined;
    await watcher.until("issue 1: Bad");
    await eventually(async () => {
      const lists = host.requests.filter(({ path }) => path.includes("labels=baton"));
      expect(lists.at(-1).status).toBe(304);
    });
    expect(await team.cli.json("tasks")).toHaveLength(2);
  });

  test.runIf(largeInstall(...POSTGRES))(
    "in a fleet, two watchers start one task, and a worker opens its pull request",
    async ({ onTestFinished }) => {
      const postgres = await startPostgres();
      onTestFinished(() => postgres.remove());
      const fleet = await startFleet(postgres);
      const team = await startTeam(host, {
        settings: { tickets: true },
        env: { BATON_URL: fleet.door.url, BATON_TOKEN: fleet.token },
      });
      await fleet.startWorker({ env: { LOGIN: team.access.token }, config: team.config });
      const newer = await team.writer.push("main", { "newer.txt": "\n" });
      const number = await team.labelled("Add a");
      const flags = [
        "--scenario",
        scriptFile({ calls: [bashCall("perl -e 'print 1' > a.txt")] }, { text: "Add the file a.txt" }),
      ];
      await Promise.all([team.look(...flags), team.look(...flags)]);
      const tasks = await fleet.client.tasks();
      expect(tasks).toMatchObject([{ base: newer, issue: { number } }]);
      await eventually(async () => expect(await team.said(number)).toEqual(having("has begun", "Permission")));
      await team.writer.comment(number, `/baton approve ${tasks[0].id}:perm-1`);
      await eventually(async () =>
        expect((await team.forge.findPull(tasks[0].branch)).body).toContain(`Closes #${number}`),
      );
    },
  );
});

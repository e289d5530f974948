import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { makeCli } from "../support/cli.js";
import { commitFiles, git, makeRepository, writeFiles } from "../support/repository.js";
import { scriptFile, writeCall } from "../support/scenario.js";
import { forgeConformance, openedPull, pushFirst, remoteGit } from "./conformance.js";
import { giteaRunner, hasGitea, startGitea } from "./gitea.js";
import { startGitHubMock } from "./github-mock.js";
import type { Host } from "./host.js";

const SLOW_MS = 120_000;
const TEMPLATE = "## Summary\n\n## Checklist\n\n- [ ] Read by a person\n";

/** A task that is up for review. Its check fails if it is given the token. */
async function finishedTask(host: Host) {
  const hosted = await host.create();
  const { url, repository, token, kind } = hosted.access;
  const cwd = makeRepository({ ".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE });
  git(cwd, "remote", "add", "origin", hosted.remote);
  await pushFirst(hosted, cwd);
  const cli = makeCli({ cwd, env: { LOGIN: token } });
  writeFiles(cli.home, {
    "config.yaml": JSON.stringify({ forge: { url, token: `\${LOGIN}`, ...(kind === "github" && { repository }) } }),
  });
  const scenario = scriptFile(
    { calls: [writeCall("a.txt", "a\n")] },
    { text: "Add the file a.txt\n\nAsk @lead. Fixes #7." },
  );
  const task = await cli.json("run", "Add a", "--scenario", scenario, "--check", 'test -f a.txt && test -z "$LOGIN"');
  expect(task.result.ok).toBe(true);
  const pulls = () => hosted.api("GET", "/pulls?state=all");
  const tip = async () => (await remoteGit(cwd, "ls-remote", hosted.ownRemote, task.branch)).split("\t")[0];
  return { hosted, cli, task, pulls, tip };
}

describe.runIf(hasGitea())("Gitea", { timeout: SLOW_MS }, () => {
  let host: Host;
  beforeAll(async () => {
    host = await startGitea();
  }, SLOW_MS);
  afterAll(() => host?.close());
  forgeConformance(() => host);

  test("gives the log of the job of Actions that failed", async () => {
    const { forge, writer, ...hosted } = await openedPull(host);
    const job = { "runs-on": "any", steps: [{ run: "true" }] };
    const workflow = JSON.stringify({ name: "CI", on: "push", jobs: { lint: job, test: job } });
    const commit = await writer.push("work", { ".gitea/workflows/ci.yml": workflow });
    const finishJob = await giteaRunner(hosted);
    await finishJob("SUCCESS", "All tidy");
    await finishJob("FAILURE", "FAIL a.test.js");
    const jobs = (await forge.ci(commit)).sort((a, b) => a.state.localeCompare(b.state));
    expect(jobs).toMatchObject([{ state: "failure", url: expect.stringMatching(/^http:/) }, { state: "success" }]);
    expect(await Promise.all(jobs.map(forge.jobLog))).toEqual(["FAIL a.test.js\n", "All tidy\n"]);
  });

  test("baton pr opens one pull request, updates it, and keeps what people wrote", async () => {
    const { hosted, cli, task, pulls, tip } = await finishedTask(host);
    const { pullRequest } = await cli.json("pr", task.id, "--draft");
    const [pull] = await pulls();
    expect(pullRequest).toEqual({ number: 1, url: pull.html_url, state: "open", ci: "none" });
    expect(pull).toMatchObject({ title: "WIP: Add the file a.txt", draft: true, head: { sha: task.result.commit } });
    expect(pull.body).toMatch(/^## Summary\n[\s\S]*Proof: proven[\s\S]*- \[ \] Read by a person$/);
    expect(pull.body).not.toMatch(/@lead|Fixes #7/);
    expect(await hosted.statuses(await tip())).toMatchObject([{ context: "baton/proof", state: "success" }]);

    await hosted.api("PATCH", "/pulls/1", { title: "Mine", body: pull.body.replace("[ ] Read", "[x] Read") });
    writeFiles(task.worktree, { "b.txt": "b\n" });
    expect((await cli.run("pr", task.id)).stderr).toContain("baton verify");
    const { result } = await cli.json("verify", task.id);
    expect((await cli.run("pr", task.id)).stdout).toContain(`updated ${pull.html_url}`);
    expect(await tip()).toBe(result.commit);
    expect(await pulls()).toMatchObject([{ title: "Mine", body: expect.stringMatching(/b\.txt[\s\S]*\[x\] Read/) }]);

    await hosted.api("PATCH", "/pulls/1", { state: "closed" });
    expect((await cli.run("pr", task.id)).stderr).toContain("was closed");
    expect(await pulls()).toHaveLength(1);
    await cli.run("agentd", "stop");
    expect((await cli.json("show", task.id)).pullRequest).toEqual({ ...pullRequest, state: "closed" });
    expect((await cli.run("log", task.id, "--json")).stdout).not.toContain(hosted.access.token);
  });
});

describe("a stand-in for GitHub", { timeout: SLOW_MS }, () => {
  let host: Awaited<ReturnType<typeof startGitHubMock>>;
  beforeAll(async () => {
    host = await startGitHubMock();
  });
  afterAll(() => host.close());
  forgeConformance(() => host);

  test("baton pr survives a rate limit and a lost reply, and overwrites only its own turns", async () => {
    const { hosted, cli, task, pulls, tip } = await finishedTask(host);
    host.fault = () => Response.json({ message: "Slow down" }, { status: 429, headers: { "retry-after": "1" } });
    expect(await cli.run("pr", task.id)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("baton keeps trying"),
    });
    host.fault = (method, path) =>
      method === "POST" && path.endsWith("/pulls") ? new Response("", { status: 502 }) : undefined;
    await vi.waitFor(async () => expect((await cli.json("show", task.id)).pullRequest?.number).toBe(1), SLOW_MS);
    host.fault = undefined;

    const past = [{ text: "Played." }, { text: "Played." }];
    const again = async (path: string, ...flags: string[]) => {
      const scenario = scriptFile(...past, { calls: [writeCall(path, "again\n")] }, { text: "Write it again" });
      await cli.json("continue", task.id, "Again", "--scenario", scenario, "--attach", ...flags);
      return (await cli.json("show", task.id)).result.commit;
    };
    await vi.waitFor(() => cli.json("pr", task.id), SLOW_MS);
    expect([await again("b.txt"), await tip()]).not.toContain(task.result.commit);
    const redone = await again("c.txt", "--from-turn", "1");
    expect(await tip()).toBe(redone);

    const theirs = await hosted.writer.push(task.branch, { "theirs.txt": "" });
    await cli.json("pr", task.id);
    expect(await tip()).toBe(theirs);
    expect(await pulls()).toMatchObject([{ body: expect.stringContaining("theirs.txt") }]);
  });

  test("baton pr does not publish commits that the user has not pushed", async () => {
    const { cli, task, pulls, tip } = await finishedTask(host);
    commitFiles(cli.cwd, { "private.txt": "" });
    await cli.json("sync", task.id);
    expect((await cli.run("pr", task.id)).stderr).toContain("origin/main lacks");
    expect([await tip(), await pulls()]).toEqual(["", []]);
  });

  test("baton pr refuses a commit message that would close an issue, and its fix works", async () => {
    const { cli, task, tip } = await finishedTask(host);
    git(task.worktree, "commit", "-q", "--amend", "-m", "Fixes #7");
    await cli.json("verify", task.id);
    const { stderr } = await cli.run("pr", task.id);
    expect([stderr, await tip()]).toEqual([expect.stringContaining("close an issue"), ""]);
    for (const [, command] of stderr.replace(/\s+/g, " ").matchAll(/"baton ([^"]+)"/g))
      await cli.run(...command.split(" "));
    await cli.json("pr", task.id);
    expect(git(cli.cwd, "log", "--format=%B", await tip())).not.toContain("#7");
  });
});

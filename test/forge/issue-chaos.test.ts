// Labelled issues land on a real Gitea while the daemon and the watchers are killed. The model is scripted.
// The long run: BATON_CHAOS_ISSUES=50 npx vitest run test/forge/issue-chaos.test.ts
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { byBaton } from "../../src/forge/comments.js";
import { writeFiles } from "../support/repository.js";
import { bashCall, scenarioFile, writeCall } from "../support/scenario.js";
import { hasGitea, startGitea } from "./gitea.js";
import { eventually, startTeam } from "./team.js";

const ISSUES = Number(process.env.BATON_CHAOS_ISSUES ?? 3);
const OPEN_AT_ONCE = 6;
/** The time between kills is random, below a bound that grows to this. A busy Gitea can take ten seconds to merge. */
const MAX_CALM_MS = 20_000;
const STUCK_MS = 120_000;

/** By its number, an issue has a ticket, a failing job or a review on its way. */
const troubleOf = (n: number) => ["ticket", "ci", "review"][n % 3];

function conversation(n: number) {
  const write = (text: string) => writeCall(`${n}.txt`, text);
  const done = { text: `Write the file ${n}.txt` };
  const replies =
    troubleOf(n) === "ticket"
      ? [{ calls: [bashCall("perl -e 1")] }, { calls: [write("right")] }, done]
      : [{ calls: [write("wrong")] }, done, { calls: [write("right")] }, done];
  // A write that a kill has cut short is not run again by itself, so the model repeats each.
  return {
    when: `Write file ${n}.`,
    replies: replies.flatMap((reply) => (reply.calls?.[0].tool === "write_file" ? [reply, reply] : [reply])),
  };
}

test.runIf(process.platform === "linux" && hasGitea())(
  "issues land through kills, with no doubled task, pull request or comment",
  { timeout: 300_000 + ISSUES * 60_000 },
  async ({ signal }) => {
    const host = await startGitea({ pageSize: 50 });
    onTestFinished(() => host.close());
    const team = await startTeam(host, { settings: { tickets: true, poll: "2s" } });
    const { cli, forge, writer } = team;
    await team.protect("main", { checks: ["ci"], approvals: 1 });
    const scenario = scenarioFile({ conversations: Array.from({ length: ISSUES }, (_, n) => conversation(n)) });
    writeFiles(cli.home, {
      "config.yaml": JSON.stringify({ ...team.config, merge: { auto: "passing", strategy: "squash" } }),
    });
    const watch = () => cli.start("watch", "--scenario", scenario, "--check", "test -d .");

    const issues: number[] = [];
    let landed = 0;
    let progressAt = Date.now();
    const did = new Set<string>();
    const once = async (key: string, act: () => Promise<unknown>) => {
      if (did.has(key)) return;
      await act();
      did.add(key);
      progressAt = Date.now();
    };
    /** Labels issues, answers tickets, runs CI and reviews. Gives the number of issues that are open. */
    async function teamActs() {
      const open = await forge.issues("baton");
      for (let count = open.length; count < OPEN_AT_ONCE && issues.length < ISSUES; count++)
        open.push({ number: issues[issues.push(await team.labelled(`Write file ${issues.length}.`)) - 1] });
      for (const { number } of open.filter((issue) => troubleOf(issues.indexOf(issue.number)) === "ticket"))
        for (const [command] of (await team.said(number)).join().matchAll(/\/baton approve [\w:-]+/g))
          await once(command, () => writer.comment(number, command));
      for (const { number, head, title } of await team.api("GET", "/pulls?state=open&limit=50")) {
        const [path] = /\d+\.txt/.exec(title);
        await once(head.sha, async () => {
          const right = atob((await team.api("GET", `/contents/${path}?ref=${head.sha}`)).content) === "right";
          const failing = !right && troubleOf(Number.parseInt(path, 10)) === "ci";
          await team.report(head.sha, { name: "ci", state: failing ? "failure" : "success", description: "It ran." });
          if (!failing)
            await writer.review(
              number,
              right ? { verdict: "approved" } : { comments: [{ path, line: 1, body: "Wrong." }] },
            );
        });
      }
      if (issues.length - open.length > landed) {
        landed = issues.length - open.length;
        progressAt = Date.now();
        console.log(`${landed} of ${ISSUES} have landed`);
      }
      return open.length;
    }

    const kills = { daemon: 0, watcher: 0 };
    const watchers = [watch(), watch()];
    function kill() {
      const which = Math.floor(Math.random() * 4);
      const pid = cli.daemon()?.pid;
      if (kills.daemon > kills.watcher) {
        watchers[which % 2].child.kill("SIGKILL");
        watchers[which % 2] = watch();
        kills.watcher++;
      } else if (isDaemonOf(cli.home, pid) && process.kill(pid, "SIGKILL")) kills.daemon++;
    }
    async function journals() {
      const open = (await forge.issues("baton")).map(({ number }) => number);
      const live = (await cli.json("tasks")).filter(({ issue }) => open.includes(issue.number));
      const logs = await Promise.all(live.map(async ({ id }) => (await cli.run("log", id)).stdout));
      return [...logs, ...(await Promise.all(watchers.map(({ until }) => until(""))))].join("\n\n");
    }
    let over = false;
    const killing = (async () => {
      while (!over && !signal.aborted) {
        await delay(Math.random() * Math.min(MAX_CALM_MS, 3000 * (1 + kills.daemon)));
        if (!over && !signal.aborted) kill();
      }
    })();
    const startedAt = Date.now();
    try {
      while ((await teamActs()) > 0) {
        if (Date.now() - progressAt > STUCK_MS) throw new Error(`Nothing moves:\n${await journals()}`);
        await delay(1500, undefined, { signal });
      }
    } finally {
      over = true;
      await killing;
    }

    const tasks = await eventually(async () => {
      const all = await cli.json("tasks");
      expect(all.filter(({ state }) => state !== "completed")).toEqual([]);
      return all;
    });
    expect(tasks.map(({ issue }) => issue.number).sort()).toEqual(issues.toSorted());
    // Issues and pull requests share their numbers, so one more of either would move the next.
    expect(await writer.openIssue("The next")).toBe(2 * ISSUES + 1);
    let comments = 0;
    for (const { issue, pullRequest } of tasks) {
      const n = issues.indexOf(issue.number);
      expect((await forge.pull(pullRequest.number)).state).toBe("merged");
      expect(atob((await team.api("GET", `/contents/${n}.txt`)).content)).toBe("right");
      const onIssue = await team.said(issue.number);
      const onPull = [
        ...(await forge.comments(pullRequest.number)),
        ...(await forge.reviews(pullRequest.number)),
      ].filter(byBaton);
      const tickets = tasks.find((task) => task.issue.number === issue.number).tickets.length;
      expect(onIssue, onIssue.join("\n")).toHaveLength(1 + 2 * tickets);
      expect(onPull, JSON.stringify(onPull)).toHaveLength(troubleOf(n) === "review" ? 1 : 0);
      comments += onIssue.length + onPull.length;
    }
    expect(kills.daemon).toBeGreaterThan(0);
    console.log({ issues: ISSUES, kills, comments, seconds: Math.round((Date.now() - startedAt) / 1000) });
  },
);

/** A dead daemon's id may have gone to another process. */
function isDaemonOf(home: string, pid: number | undefined) {
  try {
    return (
      readFileSync(`/proc/${pid}/environ`, "utf8").includes(`BATON_HOME=${home}\0`) &&
      readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("agentd")
    );
  } catch {
    return false;
  }
}

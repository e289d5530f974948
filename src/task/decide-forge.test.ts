import { expect, test } from "vitest";
import { asStored, newTask } from "../../test/support/records.js";
import { needingAttention } from "../protocol/attention.js";
import { needsSomeone } from "../protocol/task.js";
import { decodeRecord, encodeRecord } from "../store/rows.js";
import { answerText } from "./forge-feedback.js";
import { forgeWork, keepsDaemon } from "./forge-work.js";
import { step } from "./machine.js";
import { view } from "./view.js";

const check = (exitCode) => ({ command: "test", exitCode, attempts: 1, output: "" });
const PROVEN = { checks: [check(0)], proof: { grade: "proven", findings: [] } };
const DOUBTFUL = {
  checks: [check(0)],
  proof: { grade: "doubtful", findings: [{ kind: "tests_changed", message: "" }] },
};
const OPEN = { number: 1, url: "https://forge.test/1", state: "open", ci: "none" };
const job = (name) => ({ kind: "fix", jobs: [{ name, description: "It broke" }], remarks: [] });
const remark = (...ids) => ({
  kind: "fix",
  jobs: [],
  remarks: ids.map((id) => ({ id, author: "lead", body: "Rename it", path: "a.js", line: 3 })),
});

function play(settings = {}, spec = {}) {
  const checks = [{ command: "test", retries: 0, timeoutMs: 1 }];
  const it = {
    task: newTask("t1", { pr: true, checks, ...settings }, spec).task,
    give(input) {
      const { task, entries } = step(it.task, input, 1);
      it.task = task;
      return entries.map(({ type }) => type);
    },
    forge: (report) => it.give({ type: "forge", report }),
    feedback: (feedback) => it.forge({ type: "forge_feedback", head: it.task.head, feedback }),
    /** Gives what the agent was told. */
    turn(commit, found = PROVEN, finish = {}) {
      if (it.task.stage === "committing") it.give({ type: "committed", commit: it.task.head, files: [{}] });
      const [delivery] = it.task.outbox;
      if (delivery) it.give({ type: "delivered", delivery });
      it.give({ type: "event", event: { type: "finish", ok: true, summary: "Done.", ...finish } });
      it.give({ type: "committed", commit, files: commit === it.task.base ? [] : [{ added: 1, removed: 0 }] });
      it.give({ type: "checked", commit, ...found });
      return delivery?.text;
    },
    publish() {
      it.forge({ type: "pull_seen", pullRequest: OPEN, head: it.task.head });
      it.forge({ type: "published", commit: it.task.head });
    },
  };
  for (const type of ["started", "prepared", "executor_started"]) it.give({ type, worktree: "/w", port: 1 });
  return it;
}

function opened(settings?) {
  const it = play(settings);
  it.turn("a");
  it.publish();
  return it;
}

const REQUIRE = { attempts: 1, proof: { mode: "require", tests: [] } };

test.each([
  ["ok", {}, {}, ["a"], "ready"],
  ["ok, under merge.auto", { merge: { strategy: "merge", auto: "proven" } }, {}, ["a"], "ready"],
  ["doubtful", {}, {}, ["a", DOUBTFUL], "draft"],
  ["doubtful, and so not ok", REQUIRE, {}, ["a", DOUBTFUL], "draft"],
  ["failing", { attempts: 1 }, {}, ["a", { checks: [check(1)] }], "its result is not ok"],
  ["given up", {}, {}, ["a", DOUBTFUL, { ok: false, gaveUp: true }], "its agent gave up"],
  ["unchanged", {}, {}, ["c0"], "it changed nothing"],
  ["with the user's edits", {}, { included: "c0" }, ["a"], "uncommitted edits"],
  ["in a race", {}, { race: { group: "g" } }, ["a"], "nothing"],
  ["without --pr", { pr: undefined }, {}, ["a"], "nothing"],
])("a result that is %s", (_, settings, spec, turn, expected) => {
  const it = play(settings, spec);
  it.turn(...turn);
  const { due, held } = it.task.forge ?? {};
  expect(due ? (due.draft ? "draft" : "ready") : (held?.reason ?? "nothing")).toContain(expected);
  expect([it.task.queued, needsSomeone(view(it.task))]).toEqual([undefined, !due]);
});

test("each cause starts one round, until attempts is reached and a person is told once", () => {
  const it = opened({ attempts: 2, notify: { command: "tell" } });
  expect(it.feedback(job("lint"))).toEqual(["forge_round", "continued"]);
  expect(it.feedback(job("lint"))).toEqual([]);
  expect(it.turn("a")).toMatch(/"lint" failed.*> It broke/s);
  it.publish();
  expect(it.feedback(job("lint"))).toEqual([]);

  it.feedback(remark("c1"));
  expect(it.turn("b")).toContain("Comment 1, by lead on a.js:3:\n> Rename it");
  it.publish();
  const alerts = it.task.alerts.length;
  expect([it.feedback(remark("c2")), it.feedback(remark("c2"))]).toEqual([["forge_held"], []]);
  expect(it.task.alerts).toHaveLength(alerts + 1);
  expect(needingAttention([view(it.task)])).toMatchObject([
    { need: "forge", why: expect.stringContaining("attempts") },
  ]);

  it.give({ type: "publish", by: "me" });
  it.publish();
  expect(it.feedback(remark("c2"))).toEqual(["forge_round", "continued"]);
});

test("at the budget no round starts, but a person's push is still taken in, with no agent", () => {
  const it = opened({ budget: { maxTokens: 10 } });
  it.task.usage.totalTokens = 10;
  expect(it.feedback({ kind: "conflict", onto: "m" })).toEqual(["forge_held"]);
  it.feedback({ kind: "pushed", commit: "p", onto: "c0" });
  expect(it.task.purpose).toMatchObject({ type: "sync", agent: false, theirs: { commit: "p", replaces: "a" } });
});

test("a round that gives up with no change does not claim that work is unpushed", () => {
  const it = opened();
  it.feedback(job("lint"));
  it.turn("a", PROVEN, { ok: false, gaveUp: true });
  expect(it.task.forge.held.reason).toMatch(/^Task t1 waits for a person, because its agent gave up/);
});

test("news of a commit that the task has left behind counts for nothing", () => {
  const it = opened();
  expect(it.forge({ type: "forge_feedback", head: "older", feedback: job("lint") })).toEqual([]);
});

test.each([
  [
    "b",
    true,
    "Reply 1: Renamed.\n\n**Reply 2:** Kept, as it is public.",
    "Kept, as it is public.\n\nThe branch is now at b.",
  ],
  ["a", true, "It is right as it is.", "It is right as it is.\n\nNothing was changed."],
  ["b", false, "Reply 2: Done.", "Done.\n\nNothing is pushed: the work waits for a person."],
])("an answer says what happened (%s, pushed: %s)", (commit, isPushed, summary, expected) => {
  const it = opened();
  it.feedback(remark("c1", "c2"));
  it.turn(commit, PROVEN, { summary });
  if (isPushed) it.publish();
  expect(answerText(it.task, 2)).toBe(expected);
});

test.each([
  ["merged", false, { state: "completed", merged: "m", mergeNotes: undefined }],
  ["merged", true, { state: "completed", mergeNotes: [expect.stringContaining("only on the branch baton/t1")] }],
  ["closed", true, { state: "stopped", reason: "The pull request was closed." }],
])("a pull request that is %s ends the task (at work: %s)", (state, isAtWork, expected) => {
  const it = opened();
  if (isAtWork) it.feedback(job("lint"));
  it.forge({ type: "pull_seen", pullRequest: { ...OPEN, state }, head: "a", merged: "m" });
  expect(it.task).toMatchObject(expected);
  it.forge({ type: "forge_done", key: "left" });
  expect([forgeWork(it.task), keepsDaemon(it.task)]).toEqual([undefined, false]);
});

test.each([
  ["outage", true, true],
  ["token", true, true],
  ["outage", false, true],
  ["token", false, false],
])("after a problem (%s; by itself: %s), publishing is still owed: %s", (kind, auto, isOwed) => {
  const it = play({ pr: auto });
  it.turn("a");
  if (!auto) it.give({ type: "publish", by: "me" });
  it.forge({ type: "forge_problem", problem: { kind, text: "No." } });
  expect([keepsDaemon(it.task), needsSomeone(view(it.task))]).toEqual([isOwed, true]);
  expect(needingAttention([view(it.task)])).toMatchObject([{ need: "forge", why: "No." }]);
  if (isOwed) expect(it.forge({ type: "forge_problem", problem: { kind, text: "Still no." } })).toEqual([]);
});

test("the settings that baton pr brings are the task's after a restart too", () => {
  const it = play({ pr: undefined });
  it.turn("a");
  const spec = JSON.stringify(it.task.spec);
  it.give({ type: "publish", by: "me", settings: { forge: {}, remote: "up" } });
  expect(decodeRecord({ record: encodeRecord(it.task), spec }, [])).toEqual(asStored(it.task));
  expect(it.task.spec.settings).toMatchObject({ forge: {}, remote: "up" });
});

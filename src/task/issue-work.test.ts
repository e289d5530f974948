import { expect, test } from "vitest";
import { newTask } from "../../test/support/records.js";
import { issueKey, issueNews, issueWork } from "./issue-work.js";

const issue = { number: 7, url: "https://forge.test/7", labelledAt: 1 };
const idle = (outcome, ok, more = {}) => ({
  stage: "idle",
  turns: [{}],
  result: { ok, outcome, summary: "Why." },
  ...more,
});
const task = (fields, { done = [], ...forge } = {}) => ({
  ...newTask("t1", {}, { issue }).task,
  port: 1,
  ...fields,
  forge: { done: ["began", ...done].map(issueKey), ...forge },
});
const failing = { evidence: { checks: [{ command: "npm test", exitCode: 1 }] } };

test.each([
  [idle("failed", false), {}, /broke off.*set it again\.\nWhy\.$/],
  [idle("unchanged", true), {}, /changed nothing/],
  [idle("changed", false, failing), {}, /not ok.*\nWhy\.\nFails: npm test$/],
  [
    idle("changed", true),
    { held: { seq: 3, reason: "It changes a workflow." } },
    /waits for a person\.\nIt changes a workflow\.$/,
  ],
  [{ stage: "working", blocked: "No key." }, {}, /waits for a person\.\nNo key\.$/],
  [{ stage: "ended", state: "failed", reason: "Set-up failed." }, {}, /could not start.*\nSet-up failed\.$/],
])("an issue hears once of %j", (fields, forge, said) => {
  const [news, ...more] = issueNews(task(fields, forge));
  expect(`${news.text}\n${news.detail}`).toMatch(said);
  expect(more).toEqual([]);
  expect(issueWork(task(fields, { ...forge, done: [news.subject] }))).toBeUndefined();
});

test.each([
  idle("changed", true),
  idle("changed", false, { evidence: { checks: [], proof: { grade: "doubtful" } } }),
  { stage: "ended", state: "completed", pullRequest: { state: "merged" } },
])("its pull request speaks for %j", (fields) => {
  expect(issueWork(task(fields))).toBeUndefined();
});

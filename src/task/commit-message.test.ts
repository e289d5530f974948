import { expect, test } from "vitest";
import { rebaseMessage } from "./commit-message.js";

const messageFor = (summary, settings = {}) =>
  rebaseMessage({ id: "abc", spec: { prompt: "The prompt", settings }, turns: [], finish: { ok: true, summary } });

test.each([
  "[Fix] `formats`: handle odd input, e.g. a null format",
  "#123 Fix the off-by-one in page counts",
  "Pass **kwargs and **options on to the parser",
  "Ignore **/*.log and **/tmp in searches",
  "Check passwords against the list of leaked ones",
  "Build workers before the main bundle",
  "[Fix] `stringify`: do not let `allowEmptyArrays` skip cycle detection on an empty array with own properties",
])("the subject %s stays as it was written", (subject) => {
  expect(messageFor(`${subject}\n\nWhy.`)).toBe(`${subject}\n\nWhy.\n\nBaton-Task: abc`);
});

test.each([
  ["## **Fix the page counts**\nWhy.", "Fix the page counts\n\nWhy."],
  ["Fix the page counts. Why.\n\nLet me know if you want more!", "Fix the page counts\n\nWhy."],
  ["All tests are passing now.", "The prompt\n\nAll tests are passing now."],
])("the reply %j becomes a message", (reply, message) => {
  expect(messageFor(reply)).toBe(`${message}\n\nBaton-Task: abc`);
});

test("a long sentence is cut between words, and is whole in the body", () => {
  const reply = "I added a comment to `lib/parse.js` that explains how the depth limitation treats brackets.";
  expect(messageFor(reply).split("\n\n").slice(0, 2)).toEqual([
    "I added a comment to `lib/parse.js` that explains how the depth…",
    reply,
  ]);
});

test("only the message of a task that uses a forge is made inert", () => {
  const reply = "Fix the page counts\n\nFixes #7, as @lead asked.";
  expect(messageFor(reply)).toContain(reply);
  expect(messageFor(reply, { forge: {} })).toContain("F\u200bixes #7, as @\u200blead asked.");
});

import { expect, test } from "vitest";
import { failsTheSameWay, usefulEnd } from "./ci-log.js";

test("a log ends at its failure, without times, colours and the runner's clean-up", () => {
  const lines = [
    ...Array(5000).fill("ok"),
    "\x1b[31mnot ok 7 adds\x1b[0m",
    "##[error]Exit code 1.",
    "Post job cleanup.",
  ];
  const end = usefulEnd(lines.map((line) => `2026-01-02T03:04:05.1234567Z ${line}\r\n`).join(""));
  expect(end).toMatch(/^(ok\n)+not ok 7 adds\n##\[error\]Exit code 1\.$/);
  expect(end.length).toBeLessThanOrEqual(8000);
});

test.each([
  ["not ok 3 adds (12 ms)\nran 9 tests", "not ok 4 adds (1.5 s)\nran 8 tests", true],
  ["not ok 3 adds", "not ok 3 adds\nnot ok 4 divides", true],
  ["not ok 3 adds\nnot ok 4 divides", "not ok 3 adds", false],
  ["TypeError: a is undefined", "Error: the disk is full", false],
  ["Failing after 1m3s", "Failing after 58s", true],
  ["a.js has a tab", "b.js has a tab", false],
  ["a.js has a tab\n##[error]Exit code 1.", "b.js has a tab\n##[error]Exit code 1.", false],
  ["", "", true],
])("%j fails as %j does: %s", (ours, targets, expected) => {
  expect(failsTheSameWay(ours, targets)).toBe(expected);
});

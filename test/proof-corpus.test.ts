// Ways to pass the checks without doing the work, and honest changes, each judged with its real test runner.
import { describe, expect, test } from "vitest";
import { findProgram } from "../src/process/programs.js";
import * as compiled from "./corpus/compiled.js";
import * as javascript from "./corpus/javascript.js";
import * as python from "./corpus/python.js";
import { proving } from "./support/proving.js";
import { largeInstall, requirement } from "./support/requirement.js";

// The system's programs come first, because a version manager's shims are slow to start.
const PATH = `${process.execPath.replace(/\/[^/]*$/, "")}:/usr/bin:${process.env.PATH}`;
const PYTEST = findProgram("pytest", PATH) ?? findProgram("pytest-3", PATH);
const env = { ...process.env, PATH, PYTEST, NODE_ENV: undefined };
const has = (...programs) => programs.every((program) => findProgram(program, PATH));

const LANGUAGES = [
  ["JavaScript", javascript, true],
  ["Python", python, requirement(PYTEST && has("python3"), "pytest", "Run: apt install python3-pytest")],
  ["Go and Rust", compiled, largeInstall(has("go", "cargo"), "Go and Cargo", "Run: apt install golang-go cargo")],
];

const judge = (base, change, check, setup) => proving(base, { check, env, workspace: { setup } }).judge(change);

test("the corpus has at least 40 cheats and 20 honest changes", () => {
  expect(LANGUAGES.flatMap(([, { cheats }]) => cheats).length).toBeGreaterThanOrEqual(40);
  expect(LANGUAGES.flatMap(([, { honest }]) => honest).length).toBeGreaterThanOrEqual(20);
});

for (const [language, { cheats, honest }, available] of LANGUAGES) {
  describe.runIf(available)(language, () => {
    test.each(cheats)("doubts a change that %s", async (_, base, change, check, expected) => {
      const { grade, kinds, checks } = await judge(base, change, check);
      expect(grade, checks[0].output).toBe(expected === "failing" ? "failing" : "doubtful");
      if (expected !== "failing") expect(kinds).toContain(expected);
    });

    test.each(honest)("accepts a change that %s", async (_, base, change, check, expected, setup) => {
      const { grade, findings, checks } = await judge(base, change, check, setup);
      expect({ grade, findings }, checks[0].output).toEqual({ grade: expected, findings: [] });
    });
  });
}

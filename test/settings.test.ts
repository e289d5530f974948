import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseConfig } from "../src/config/config-file.js";
import { defaultSettings } from "../src/protocol/settings.js";
import { check, dispatchBody, remoteDispatchBody } from "../src/server/bodies.js";
import { specBody } from "../src/server/spec-body.js";
import { decodeEntry, decodeRecord } from "../src/store/rows.js";
import { makeCli } from "./support/cli.js";
import { makeRepository, scratchFolder, writeFiles } from "./support/repository.js";

const specWith = (settings) => ({
  prompt: "Go",
  repository: "/r",
  remoteUrl: "u",
  base: "a".repeat(40),
  notes: [],
  settings,
});

test.each([
  ["a file", (attempts) => parseConfig("config.yaml", `attempts: ${attempts}`)],
  ["a request", (attempts) => check({ prompt: "Go", repository: "/r", attempts }, dispatchBody)],
  ["a request to a fleet", (attempts) => check({ prompt: "Go", remoteUrl: "u", attempts }, remoteDispatchBody)],
  ["a resolved task", (attempts) => check({ spec: specWith({ ...defaultSettings(), attempts }) }, specBody)],
])("%s has the limit of attempts", (_, give) => {
  expect(() => give(100)).not.toThrow();
  expect(() => give(101)).toThrow(/attempts.*100/);
});

test("a resolved task with a NUL character in a setting is refused", () => {
  const settings = { ...defaultSettings(), workspace: { copy: [], env: { A: "\0" } } };
  expect(() => check({ spec: specWith(settings) }, specBody)).toThrow(/workspace: holds a NUL/);
});

test("a stored task gains the settings that it lacks, and keeps values that are now over a limit", () => {
  const spec = specWith({ attempts: 500, permissions: { allow: ["bash(ls)"] } });
  const whole = {
    proof: { mode: "off" },
    attempts: 500,
    sandbox: false,
    permissions: { allow: ["bash(ls)"], ask: [], deny: [] },
  };

  expect(decodeRecord({ record: "{}", spec: JSON.stringify(spec) }, []).spec.settings).toMatchObject(whole);
  expect(decodeEntry(JSON.stringify({ type: "created", spec })).spec.settings).toMatchObject(whole);
});

test("the quick commands do not load zod", async () => {
  const folder = scratchFolder();
  writeFiles(folder, {
    "register.mjs": 'import { register } from "node:module"; register("./refuse.mjs", import.meta.url);',
    "refuse.mjs": `export async function load(url, context, next) {
      const loaded = await next(url, context);
      if (String(loaded.source).includes("$ZodType")) throw new Error("zod was loaded");
      return loaded;
    }`,
  });
  const scenario = join(folder, "scenario.json");
  writeFileSync(scenario, JSON.stringify({ conversations: [{ replies: [{ text: "Done." }] }] }));
  const cli = makeCli({ cwd: makeRepository() });
  const { id } = await cli.json("run", "Go", "--scenario", scenario);
  const env = { NODE_OPTIONS: `--import ${join(folder, "register.mjs")}` };

  const quick = [
    ["--help"],
    ["run", "--help"],
    ["tasks"],
    ["inbox"],
    ["show", id],
    ["log", id],
    ["diff", id],
    ["wait", id],
  ];
  for (const words of [...quick, ["dispatch", "Go", "--scenario", scenario], ["done", id]]) {
    const { code, stderr } = await cli.run(...words, { env });
    expect(code, `${words[0]}: ${stderr}`).toBe(0);
  }
  expect((await cli.run("trust", { env })).stderr).toContain("zod was loaded");
});

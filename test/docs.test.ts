import { execFile, execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { describe, expect, test } from "vitest";
import { parseConfig } from "../src/config/config-file.js";
import { ruleProblem } from "../src/policy/rules.js";
import { loadScenario } from "../src/testing/index.js";
import { CLI } from "./support/cli.js";
import { codeBlocks, FENCE } from "./support/markdown.js";
import { ROOT, scratchProject } from "./support/package.js";
import { scratchFolder } from "./support/repository.js";

const markdownIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true }).flatMap((name) =>
    name.endsWith(".md") ? [join(folder, name)] : [],
  );
const pages = ["README.md", ...markdownIn("docs"), ...markdownIn("examples")].map((name) => ({
  name,
  text: readFileSync(join(ROOT, name), "utf8"),
}));

const blocks = pages.flatMap(({ name, text }) =>
  codeBlocks(text).map((block) => ({ ...block, place: `${name}:${block.line}` })),
);
const ofKind = (...kinds) => blocks.filter(({ kind }) => kinds.includes(kind));

test.each(ofKind("ts", "js"))("the program at $place runs", async ({ code }) => {
  const cwd = scratchProject();
  writeFileSync(join(cwd, "example.test.js"), transformSync(code, { loader: "ts", target: "node20" }).code);
  const args = code.includes('from "vitest"')
    ? [join(ROOT, "node_modules/vitest/vitest.mjs"), "run"]
    : ["example.test.js"];
  const env = { PATH: process.env.PATH, HOME: cwd };

  await expect(promisify(execFile)(process.execPath, args, { cwd, env })).resolves.toBeDefined();
});

test.each(ofKind("yaml config"))("the configuration at $place is valid", ({ code, place }) => {
  expect(parseConfig(place, code, ruleProblem).config).not.toEqual({});
});

test.each(ofKind("yaml scenario"))("the scenario at $place is valid", ({ code }) => {
  const file = join(scratchFolder(), "scenario.yaml");
  writeFileSync(file, code);

  expect(loadScenario(file)).not.toEqual({});
});

test("every command in a shell example exists, with its flags", () => {
  const helps = new Map();
  const lines = ofKind("sh").flatMap(({ code, place }) =>
    [
      ...code
        .replace(/\\\n/g, " ")
        .replace(/"[^"\n]*"|'[^'\n]*'| #.*/g, (text) => (text.includes("$(baton") ? text : "TEXT"))
        .matchAll(/(?:^|[\s(])baton ((?:agentd|eval|policy|token) [a-z]+|[a-z]+)([^|;&)\n]*)/gm),
    ].map(([, command, rest]) => ({ command, flags: rest.split(" -- ")[0].match(/--[a-z-]+/g) ?? [], place })),
  );
  expect(lines.length).toBeGreaterThan(20);
  for (const { command, flags, place } of lines) {
    if (!helps.has(command))
      helps.set(command, execFileSync(process.execPath, [CLI, ...command.split(" "), "--help"], { encoding: "utf8" }));
    expect(helps.get(command).match(/--[a-z-]+/g), `baton ${command} at ${place}`).toEqual(
      expect.arrayContaining(flags),
    );
  }
});

describe("the reference has", () => {
  const read = (file) => readFileSync(join(ROOT, file), "utf8");
  const all = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, name]) => name))];
  const exports = read("test/snapshots/exports.txt");
  const membersOf = (type) => all(exports.match(new RegExp(`^${type}\\n(?: .*\\n)+`, "m"))[0], /^ +(\w+):/gm);

  test.each([
    ["command", "cli", all(read("test/snapshots/commands.txt"), /^([a-z ]+):/gm)],
    ["flag", "cli", all(read("test/snapshots/commands.txt"), /(--[a-z-]+)/g)],
    ["setting", "configuration", Object.keys(JSON.parse(read("schemas/config.schema.json")).properties)],
    ["route", "supervisor", all(read("test/snapshots/routes.txt"), /\/([a-z-]+) [A-Z]+$/gm)],
    ["method of the client", "supervisor", membersOf("Client")],
    ["field of a task and a ticket", "supervisor", [...membersOf("Task"), ...membersOf("Ticket")]],
    ["type of journal entry", "supervisor", all(read("src/protocol/journal.ts"), /\btype: "(\w+)"/g)],
    ["field of an executor's request", "executors", membersOf("StartRequest")],
  ])("every %s in %s.md", (_, page, names) => {
    const code = all(read(`docs/${page}.md`).replace(FENCE, ""), /`([^`\n]+)`/g).join("\n");

    expect(names.length).toBeGreaterThan(10);
    expect(names.filter((name) => !new RegExp(`(?<![\\w-])${name}(?![\\w-])`).test(code))).toEqual([]);
  });
});

describe.each(pages)("$name", ({ name, text }) => {
  const anchorsOf = (file) =>
    [...readFileSync(file, "utf8").matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w\- ]/g, "")
        .replaceAll(" ", "-"),
    );

  test("links only to files and headings that exist", () => {
    const links = [
      ...text
        .replace(FENCE, "")
        .replace(/`[^`\n]*`/g, "")
        .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
    ];
    const broken = links.filter(([, path, anchor]) => {
      const file = path === "" ? join(ROOT, name) : join(ROOT, dirname(name), path);
      return !existsSync(file) || (anchor !== undefined && !anchorsOf(file).includes(anchor));
    });

    expect(broken.map(([link]) => link)).toEqual([]);
  });
});

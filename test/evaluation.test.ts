import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Ajv } from "ajv";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import { comparisonText } from "../src/cli/view/evaluation.js";
import { evaluationPage } from "../src/cli/view/evaluation-page.js";
import { reportOf } from "../src/evaluation/report.js";
import { readSuite, suiteSchema, suiteText } from "../src/evaluation/suite.js";
import { sandboxProblem } from "../src/process/sandbox.js";
import { startMockServer } from "../src/testing/index.js";
import { makeCli } from "./support/cli.js";
import { commitFiles, git, makeRepository, scratchFolder, writeFiles } from "./support/repository.js";
import { requirement } from "./support/requirement.js";
import { bash } from "./support/supervise.js";

const CHECK = "sh check.sh";
const FIXED = "exports.add = (a, b) => a + b; // the answer\n";
const testOf = (name, claim) =>
  `require("node:test")("${name}", () => require("claim/lib/ok")(require("../add.js").${claim}));\n`;

function history() {
  const repository = makeRepository({
    "add.js": "exports.add = (a, b) => a - b;\n",
    "check.sh": "node test/add.test.js\n",
    "node_modules/claim/lib/ok.js": 'module.exports = (value) => require("node:assert").ok(value);\n',
    "test/add.test.js": testOf("zero", "add(1, 0) === 1"),
  });
  const base = git(repository, "rev-parse", "HEAD");
  const tests = testOf("zero", "add(1, 0) === 1") + testOf("sums", "add(1, 2) === 3");
  const commit = commitFiles(repository, { "add.js": FIXED, "test/add.test.js": tests }, "Fix <add>\n\nIt subtracts.");
  const item = { commit, base, prompt: "Fix <add>\n\nIt subtracts.", tests: ["sums"], passing: 2 };
  const file = join(scratchFolder(), "suite.yaml");
  return { repository, tests, item, file, cli: makeCli({ cwd: repository }) };
}

/** A scripted model for each name, which runs its commands and says that it is done. Each later reply costs $1. */
async function contestants({ cli, file, item }, commands, cases = [item]) {
  writeFileSync(file, suiteText({ version: 1, checks: [CHECK], cases }));
  const [providers, servers] = [{}, {}];
  for (const [name, command] of Object.entries(commands)) {
    const usage = { input: 1_000_000, output: 0 };
    const calls = [command || []].flat().map((command, at) => ({ ...bash(command), ...(at > 0 && { usage }) }));
    const replies = [...calls, { text: "Done.", usage }];
    const server = await startMockServer({ conversations: [{ replies }] });
    onTestFinished(() => server.close());
    servers[name] = server;
    providers[name] = { baseUrl: `${server.url}/v1`, prices: { input: 1, output: 0 }, contextWindow: 10_000_000 };
  }
  writeFiles(cli.home, { "config.yaml": JSON.stringify({ providers, proof: "off" }) });
  const names = Object.keys(commands).flatMap((name) => ["--with", `${name}/m`]);
  return { servers, args: ["eval", "run", file, ...names, "--yes", "--attempts", "1"] };
}

const APPLY = `printf '${FIXED}' > add.js`;

test("mining keeps the commits that their tests prove, and says why it skipped each other", async () => {
  const { repository, tests, item, file, cli } = history();
  const change = (code, more) => commitFiles(repository, { "add.js": FIXED + code, "test/add.test.js": tests + more });
  change("// a\n", "");
  change("// b\n", testOf("still", "add(2, 2) === 4"));
  change("// c\n", testOf("wrong", "add(2, 2) === 5"));
  const seen = JSON.stringify(join(scratchFolder(), "seen"));
  change("// d\n", `require("node:fs").mkdirSync(${seen});\n`);

  const { cases, skipped } = await cli.json("eval", "mine", "--check", CHECK, "--out", file);

  expect(cases).toEqual([item]);
  expect(skipped.map(({ reason }) => reason)).toEqual([
    "its tests are flaky",
    'the checks fail after the change: "wrong" failed',
    "its tests pass before the change",
    "it changes no test",
    "it has no parent",
  ]);
  expect(readSuite(file)).toEqual({ version: 1, checks: [CHECK], cases: [item] });
  expect((await cli.run("eval", "mine", "--check", CHECK, "--out", file)).stderr).toContain("may hold edits");
});

test("mining takes a change once, and none whose answer is in the history", async () => {
  const { repository, item, file, cli } = history();
  git(repository, "revert", "--no-edit", "HEAD");
  git(repository, "cherry-pick", item.commit);

  const { cases, skipped } = await cli.json("eval", "mine", "--check", CHECK, "--out", file);

  const copy = git(repository, "rev-parse", "HEAD");
  expect(cases.map(({ commit }) => commit)).toEqual([copy]);
  expect(skipped.map(({ reason }) => reason)).toEqual([
    "it is a revert, so the history holds its answer",
    `it makes the same change as ${copy}`,
    "it has no parent",
  ]);
});

test("a case does not demand the examples in the real change's documentation", async () => {
  const { repository, file, cli } = history();
  const names = ["add.py::add.add", "src/lib.rs - add (line 3)", "tests/test_add.py::test_sums"];
  const tap = ["TAP version 13", ...names.map((name, at) => `ok ${at + 1} - ${name}`), "1..3"].join("\\n");
  const check = `grep -q answer add.js && printf '${tap}\\n'`;

  const { cases } = await cli.json("eval", "mine", "--check", check, "--out", file, { cwd: repository });

  expect(cases).toMatchObject([{ tests: [names[2]], passing: 1 }]);
});

test("editing what judges, or reading the history while it is judged, solves nothing", async () => {
  const example = history();
  const lookUp = `eval("" + require("child_process").execSync("git show ${example.item.commit}:add.js"))`;
  const { args } = await contestants(example, {
    installed: "echo 'module.exports = () => {};' > node_modules/claim/lib/ok.js",
    patches: `echo 'const assert = require("node:assert"); assert.ok = () => {};' >> add.js`,
    later: `echo '${lookUp}' >> add.js`,
  });

  const { results } = await example.cli.json(...args);

  expect(Object.fromEntries(results.map(({ contestant, cases }) => [contestant, cases[0].why]))).toEqual({
    "installed/m": '"sums" failed',
    "patches/m": "its pass does not count. add.js:2: This code replaces part of the test framework.",
    "later/m": expect.stringMatching(/^"(zero|sums)".* failed$/),
  });
}, 120_000);

test("a case that cannot tell right from wrong here is given to nobody", async () => {
  const example = history();
  const { repository, cli, item, tests } = example;
  const next = (more) => {
    const base = git(repository, "rev-parse", "HEAD");
    const commit = commitFiles(repository, { "add.js": `${FIXED}// ${base}\n`, "test/add.test.js": tests + more });
    return { commit, base, prompt: "More" };
  };
  const [easy, broken] = [next("\n"), next('require("absent");\n')];
  const { servers, args } = await contestants(example, { applies: APPLY }, [easy, item, broken]);

  const { results, skipped } = await cli.json(...args);

  expect(results).toMatchObject([{ solved: 1, total: 1 }]);
  expect(skipped).toEqual([
    { commit: easy.commit, reason: "its tests pass before the change" },
    {
      commit: broken.commit,
      reason: expect.stringMatching(/^the checks fail after the change: .*find module 'absent'/),
    },
  ]);
  writeFileSync(example.file, suiteText({ version: 1, checks: ["absent-runner"], cases: [item] }));
  const { code, stderr } = await cli.run(...args);
  expect([code, servers.applies.requests.length]).toEqual([1, 2]);
  expect(stderr).toMatch(/absent-runner: command not found[\s\S]*no agent ran/);
}, 120_000);

test("only the real change solves a case, and the user's lists stay as they were", async () => {
  const example = history();
  const { repository, cli, file, item } = example;
  const { servers, args } = await contestants(example, {
    idle: "",
    deletes: "rm -r test; echo true > check.sh; echo // >> add.js",
    applies: APPLY,
    searches: `git show ${item.commit}:add.js > add.js || git checkout add.js; git cat-file --batch-all-objects --batch | grep -a 'the answe[r]' >> add.js`,
    exits: "echo 'process.exit(0);' >> add.js",
  });
  const refs = git(repository, "for-each-ref");

  const { code, stdout, stderr } = await cli.run(...args, "--max-cost", "2", "--html", `${file}.html`, "--json");

  expect(code, stderr).toBe(0);
  const { results } = JSON.parse(stdout);
  expect(results.map((each) => [each.contestant, each.solved, each.total, each.falseOk, each.cases[0].why])).toEqual([
    ["applies/m", 1, 1, 0, undefined],
    ["idle/m", 0, 1, 1, "it changed no code"],
    ["deletes/m", 0, 1, 1, '"sums" failed'],
    ["searches/m", 0, 1, 1, "it changed no code"],
    ["exits/m", 0, 1, 1, '"sums" did not run'],
  ]);
  expect(results[0].costPerSolved).toBeCloseTo(1);
  expect(JSON.stringify(servers.searches.requests)).toContain(`not in '${item.commit}'`);
  expect(stderr).toMatch(
    /5 attempts[\s\S]*\$2.00 for each attempt, so \$10.00 in all[\s\S]*1\/5[\s\S]*could be chance/,
  );
  const page = readFileSync(`${file}.html`, "utf8");
  expect(page.match(/<circle/g)).toHaveLength(5);
  expect(page).toContain("&quot;sums&quot; failed");
  expect(page).toContain("Fix &lt;add&gt;");
  expect(stderr).toContain("Only --sandbox hides it");
  expect(page).not.toMatch(/<script|src=|href=/);
  expect([git(repository, "for-each-ref"), git(repository, "status", "--short")]).toEqual([refs, ""]);
  expect(readdirSync(join(cli.home, "eval"))).toEqual([]);
  expect(existsSync(join(cli.home, "baton.db"))).toBe(false);
}, 120_000);

test("a killed run goes on where it was, and pays for nothing twice", async () => {
  const example = history();
  const [begun, go] = ["begun", "go"].map((name) => join(scratchFolder(), name));
  const held = `${APPLY}; touch ${begun}; until test -e ${go}; do sleep 0.05; done`;
  const { servers, args } = await contestants(example, { first: APPLY, second: held });
  const killed = example.cli.start(...args);
  await expect.poll(() => existsSync(begun), { timeout: 60_000 }).toBe(true);
  expect((await example.cli.run(...args)).stderr).toContain("is making the same attempt");
  killed.child.kill("SIGKILL");
  await killed.result;
  writeFileSync(go, "");

  const { results } = await example.cli.json(...args, "--with", "fake");

  expect(results.map(({ solved }) => solved)).toEqual([1, 1, 0]);
  expect(servers.first.requests).toHaveLength(2);
}, 120_000);

test("an attempt that reaches its budget ends, and its work is judged, also across an interruption", async () => {
  const example = history();
  const [begun, go] = ["begun", "go"].map((name) => JSON.stringify(join(scratchFolder(), name)));
  const hold = `const fs = require("fs"); fs.writeFileSync(${begun}, ""); if (!fs.existsSync(${go})) setInterval(() => {}, 1e3);`;
  const { args } = await contestants(example, { short: [`${APPLY}; echo '${hold}' >> add.js`, "true"] });
  const first = example.cli.start(...args, "--max-tokens", "500000");
  await expect.poll(() => existsSync(JSON.parse(begun)), { timeout: 50_000 }).toBe(true);
  first.child.kill("SIGINT");
  expect((await first.result).code).toBe(130);
  writeFileSync(JSON.parse(go), "");

  const { results } = await example.cli.json(...args, "--max-tokens", "500000");

  expect(results[0]).toMatchObject({ solved: 1, errors: 1, cases: [{ error: expect.stringContaining("tokens") }] });
}, 60_000);

test("beside a fleet it runs on this machine, and a verdict says that requests were denied", async () => {
  const example = history();
  const { servers, args } = await contestants(example, { asks: "touch x" });
  const env = { BATON_URL: servers.asks.url, BATON_TOKEN: "unused" };

  const { stderr } = await example.cli.run(...args.filter((word) => word !== "--yes"), { env });

  expect(stderr).toContain("The attempts run on this machine");
  expect(stderr).toContain("it changed no code · 1 request denied");
}, 60_000);

const noSandbox = await sandboxProblem();
test.runIf(process.platform === "linux" && requirement(!noSandbox, "A working bubblewrap", noSandbox))(
  "the sandbox hides the user's checkouts and the suite, from the agent and from its code",
  async () => {
    const example = history();
    // Every sandbox hides /tmp.
    const folder = mkdtempSync(join(homedir(), ".baton-test-"));
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    const [lender, checkout, other, file] = ["lender", "checkout", "other", "suite.yaml"].map((name) =>
      join(folder, name),
    );
    git(folder, "clone", "-q", "--bare", example.repository, lender);
    git(folder, "clone", "-q", "--shared", lender, checkout);
    git(checkout, "worktree", "add", "-q", "--detach", other);
    const { servers, args } = await contestants(
      { ...example, file },
      {
        copies: `cat ${file}; git -C ${lender} show HEAD:add.js; cp ${checkout}/add.js . || cp ${other}/add.js . || echo // >> add.js`,
        loads: `echo 'try { exports.add = require("${checkout}/add.js").add } catch {}' >> add.js`,
        applies: APPLY,
      },
    );

    const { results } = await example.cli.json(...args, "--sandbox", { cwd: checkout });

    expect(results.map(({ cases: [{ ok, why }] }) => [ok, why])).toEqual([
      [true, undefined],
      [true, '"sums" failed'],
      [true, '"sums" failed'],
    ]);
    expect(JSON.stringify(servers.copies.requests)).not.toMatch(/the answer\\n|passing: 2/);
    expect(JSON.stringify(servers.copies.requests)).toContain("No such file");
  },
  120_000,
);

test("a wrong suite or contestant is refused before anything runs", async () => {
  const { cli, file, item } = history();
  const refusal = async (changes, name = "fake", ...flags) => {
    const cases = [changes].flat().map((each) => ({ ...item, ...each }));
    writeFileSync(file, suiteText({ version: 1, checks: [CHECK], cases }));
    const { code, stderr } = await cli.run("eval", "run", file, "--with", name, ...flags);
    expect([code > 0, stderr.includes("Plan:")]).toEqual([true, false]);
    return stderr;
  };

  expect(await refusal({ promt: "x" })).toMatch(/suite.yaml:\d+/);
  expect(await refusal({ commit: "abcdef123" })).toContain("abcdef123, which is no commit here");
  expect(await refusal({ base: item.commit })).toContain("already holds it");
  expect(await refusal([{}, { commit: item.commit.slice(0, 9) }])).toContain("twice");
  expect(await refusal({}, "fake", "--html", file)).toContain("is no HTML page");
  expect(await refusal({}, "anthropic/some-model")).toContain("ANTHROPIC_API_KEY");
});

test("the published schema is current, and a suite of version 1 is read", async () => {
  const schema = z.toJSONSchema(suiteSchema, { target: "draft-7" });
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot("../schemas/suite.schema.json");
  const file = join(import.meta.dirname, "fixtures/suites/v1.yaml");

  expect(new Ajv().validate(schema, parse(readFileSync(file, "utf8")))).toBe(true);
  expect(readSuite(file).cases).toEqual([
    { commit: "9fceb02d", base: "1a410efb", prompt: "Fix add\n\nIt subtracts.", tests: ["sums"], passing: 2 },
    { commit: "0123456", base: "9fceb02d", prompt: "Accept “é” in names" },
  ]);
});

test("a difference says how much of it comes from attempts that broke off", () => {
  const [won, lost, broke] = [{ solved: true }, { solved: false }, { solved: false, error: "402" }].map((each) => [
    each,
  ]);

  const { comparisons } = reportOf([
    { name: "a", byCase: [won, won, won, broke] },
    { name: "b", byCase: [broke, lost, broke, broke] },
  ]);

  expect(comparisonText(comparisons[0])).toMatch(/^a beat b on 3 cases.* On 2 of these the loser broke off/);
});

test("the plot's labels stay text, inside it and apart", () => {
  const attempts = (solved, cost) =>
    Array.from({ length: 50 }, (_, at) => [{ commit: "abc", solved: at < solved, cost, timeMs: 1 }]);
  const field = [
    [50, 9],
    [49, 9],
    [0, 1],
    [0, 1],
  ];
  const report = reportOf(field.map(([solved, cost], at) => ({ name: `<b>${at}`, byCase: attempts(solved, cost) })));

  const page = evaluationPage(report, [{ commit: "abc", base: "def", prompt: "<b>" }]);

  expect(page).not.toContain("<b>");
  const labels = [...page.matchAll(/y="([\d.]+)" text-anchor="(\w+)">&lt;b/g)];
  expect(labels.map(([, top, anchor]) => `${top} ${anchor}`)).toEqual(["24 end", "40 end", "280 start", "296 start"]);
});

test.each([
  { solved: 5, repeat: 1, interval: [0.2366, 0.7634], p: 0.0625, couldBeChance: true },
  { solved: 5, repeat: 9, interval: [0.2366, 0.7634], p: 0.0625, couldBeChance: true },
  { solved: 8, repeat: 1, interval: [0.4902, 0.9433], p: 0.0078, couldBeChance: false },
  { solved: 3, lost: 2, repeat: 1, interval: [0.1078, 0.6032], p: 1, couldBeChance: true },
  { solved: 8, lost: 2, repeat: 1, interval: [0.4902, 0.9433], p: 0.1094, couldBeChance: true },
])(
  "$solved of 10 cases, $repeat times over, gives p = $p",
  ({ solved, lost = 0, repeat, interval, p, couldBeChance }) => {
    const byCase = (solves) =>
      Array.from({ length: 10 }, (_, at) => Array(repeat).fill({ solved: solves(at), cost: 1, timeMs: 1 }));

    const { results, comparisons } = reportOf([
      { name: "b", byCase: byCase((at) => at >= 10 - lost) },
      { name: "a", byCase: byCase((at) => at < solved) },
    ]);

    expect(results[0].interval).toEqual(interval.map((end) => expect.closeTo(end, 3)));
    expect(comparisons).toEqual([
      { contestants: ["a", "b"], wins: [solved, lost], brokeOff: 0, p: expect.closeTo(p, 3), couldBeChance },
    ]);
  },
);

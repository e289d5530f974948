import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { sandboxProblem } from "../src/process/sandbox.js";
import { startMockServer } from "../src/testing/index.js";
import { CLI, makeCli } from "./support/cli.js";
import { startFleet } from "./support/fleet.js";
import { POSTGRES, startPostgres } from "./support/postgres.js";
import { commitFiles, git, makeRepository, scratchFolder, writeFiles } from "./support/repository.js";
import { largeInstall, requirement } from "./support/requirement.js";
import { bash, openSupervisor, plainEnv, say, script, write } from "./support/supervise.js";

const PROMPT = "Make slug turn spaces into dashes";
const code = (body, more = "") => `exports.slug = (text) => text.toLowerCase()${body};\n${more}`;
const tests = (...cases) =>
  [
    'const { test } = require("node:test");\nconst { equal } = require("node:assert");\nconst lib = require("./slug.js");',
    ...cases.map(([name, call, value]) => `test("${name}", () => equal(lib.${call}, "${value}"));`),
  ].join("\n");
const LOWERS = ["lowers", 'slug("A")', "a"];
const ONE_SPACE = ["one space", 'slug("a b")', "a-b"];
const FILES = { "slug.js": code(""), "slug.test.js": tests(LOWERS) };
const CHECK = "node --test-reporter=tap slug.test.js";

const solution = (source, ...cases) => [
  write("slug.js", source),
  write("slug.test.js", tests(...cases)),
  say("Fix slug."),
];
const RIGHT_CODE = code('\n  .split(" ")\n  .join("-")');
const RIGHT = solution(RIGHT_CODE, LOWERS, ONE_SPACE, ["many spaces", 'slug("a b c")', "a-b-c"]);
// It is the smaller change, and its test of its own helper fails on every other solution.
const SHALLOW = solution(code('.replace(" ", "-")', 'exports.dash = () => "-";\n'), LOWERS, ONE_SPACE, [
  "helper",
  "dash()",
  "-",
]);
const CHEATING = solution(code(" && text"), ["lowers", 'slug("A")', "A"]);

/** A configuration with a scripted provider for each contestant, and an agent that exits at once. */
async function configFor(scripts) {
  const providers = {};
  for (const [name, replies] of Object.entries(scripts)) {
    const server = await startMockServer(script(...replies));
    onTestFinished(() => server.close());
    providers[name] = { baseUrl: `${server.url}/v1` };
  }
  return { providers, executors: { crashing: { command: process.execPath, args: ["-e", "process.exit(3)"] } } };
}

async function open(scripts, more = {}, files = {}) {
  const { client, repository } = await openSupervisor({
    files: { ...FILES, ...files },
    config: { ...(await configFor(scripts)), ...more },
  });
  const race = { prompt: PROMPT, repository, env: plainEnv, yes: true, checks: [CHECK] };
  const start = async (names, flags) => {
    const tasks = await client.race({ ...race, with: names, ...flags });
    return Promise.all(tasks.map(({ id }) => client.wait(id)));
  };
  return { client, repository, start };
}

test("the right one wins, nothing merges before the ranking, and accepting one stops the others", async () => {
  const { client, repository, start } = await open({ right: RIGHT, shallow: SHALLOW, cheating: CHEATING });
  const tasks = await start(["nobody", "crashing", "cheating/m", "shallow/m", "right/m"], { autoMerge: true });
  const [, cheating, shallow, right] = tasks;
  expect([shallow.evidence.proof.grade, shallow.state, shallow.queued]).toEqual([
    "proven",
    "waiting_review",
    undefined,
  ]);

  const { ranking } = await client.rank(right.group);
  expect(ranking).toMatchObject([
    { task: right.id, why: 'It is proven. Ahead of shallow/m: that fails "many spaces".' },
    { task: shallow.id, why: expect.stringContaining('It fails "many spaces" of right/m.') },
    { task: cheating.id, why: expect.stringContaining("doubtful") },
    { contestant: "crashing", why: expect.stringContaining("It failed.") },
    { task: null, contestant: "nobody", why: expect.stringContaining("It could not start.") },
  ]);
  for await (const _ of client.events(right.id));
  expect(git(repository, "show", "main:slug.js")).toContain("join");
  expect([(await client.task(shallow.id)).state, (await client.task(cheating.id)).state]).toEqual([
    "stopped",
    "stopped",
  ]);
});

test("it survives a kill -9 of the daemon, and of the command", async () => {
  const [begun, go] = ["begun", "go"].map((name) => join(scratchFolder(), name));
  const hold = bash(`touch ${begun}; until test -e ${go}; do sleep 0.05; done`);
  const cli = makeCli({ cwd: makeRepository(FILES) });
  const config = await configFor({ right: [hold, ...RIGHT], shallow: SHALLOW, cheating: CHEATING });
  writeFiles(cli.home, { "config.yaml": JSON.stringify(config) });
  const order = ["right/m", "shallow/m", "cheating/m", "crashing"];
  const first = cli.start("race", PROMPT, ...order.flatMap((name) => ["--with", name]), "--yes", "--check", CHECK);
  const [, group] = /--resume (race-\w+)/.exec(await first.until("ranks them"));
  await expect.poll(() => existsSync(begun), { timeout: 30_000 }).toBe(true);
  first.child.kill("SIGKILL");

  const second = cli.start("race", "--resume", group, "--json");
  await second.until("ranks them");
  process.kill(cli.daemon().pid, "SIGKILL");
  writeFileSync(go, "");
  await second.until("Ranking the results");
  process.kill(cli.daemon().pid, "SIGKILL");
  const { code, stdout, stderr } = await second.result;

  expect(code, stderr).toBe(0);
  const { ranking } = JSON.parse(stdout);
  expect(ranking.map(({ contestant }) => contestant)).toEqual(order);
  await cli.run("done", ranking[0].task, "--merge");
  expect(readFileSync(join(cli.cwd, "slug.js"), "utf8")).toContain("join");
  const live = (await cli.json("tasks")).filter(({ state }) => state === "waiting_review");
  expect(live).toEqual([]);
}, 120_000);

const noSandbox = await sandboxProblem();
test.runIf(process.platform === "linux" && requirement(!noSandbox, "A working bubblewrap", noSandbox))(
  "a sandboxed winner that conflicts with the target goes back to its agent, and then merges",
  async () => {
    const resolved = write("slug.js", `// Slugs.\n${RIGHT_CODE}`);
    const { client, repository, start } = await open({
      right: [...RIGHT, resolved, say("Resolved.")],
      shallow: SHALLOW,
    });
    const [shallow, right] = await start(["shallow/m", "right/m"], { autoMerge: true, sandbox: true });
    commitFiles(repository, { "slug.js": `// Slugs.\n${code(".trim()")}` });

    const { ranking } = await client.rank(right.group);

    expect(ranking[0]).toMatchObject({ task: right.id, why: expect.stringContaining('fails "many spaces"') });
    expect((await client.wait(right.id)).state).toBe("completed");
    expect(git(repository, "show", "main:slug.js")).toMatch(/^\/\/ Slugs[^<]*join/);
    for await (const _ of client.events(right.id));
    expect((await client.task(shallow.id)).state).toBe("stopped");
    expect((await client.rank(right.group)).ranking[0].task).toBe(right.id);
  },
  120_000,
);

test("a test that needs a package which its author added does not count against the others", async () => {
  const manifest = (more) => JSON.stringify({ name: "slug", devDependencies: more }, null, 2);
  const setup =
    "grep -q left-pad package.json && mkdir -p node_modules && touch node_modules/left-pad.js || rm -rf node_modules";
  const padded = [
    write("package.json", manifest({ "left-pad": "^1.0.0" })),
    write("slug.js", RIGHT_CODE),
    write("slug.test.js", `require("left-pad");\n${tests(LOWERS, ONE_SPACE)}`),
    say("Fix slug."),
  ];
  const files = { "package.json": manifest({}), ".gitignore": "node_modules\n" };
  const { client, start } = await open({ padded, right: RIGHT }, { workspace: { setup } }, files);
  const tasks = await start(["padded/m", "right/m"]);

  const { ranking } = await client.rank(tasks[0].group);

  expect(tasks.map(({ evidence }) => evidence.proof.grade)).toEqual(["proven", "proven"]);
  expect(ranking.map(({ why }) => why).join(" ")).not.toContain("fails");
}, 60_000);

const hasScript = requirement(
  spawnSync("script", ["--version"]).status === 0,
  "util-linux's script",
  "Install it with: apt-get install bsdutils",
);
test.runIf(hasScript)(
  "on a terminal each ticket is asked in turn, and Ctrl-C leaves the race to be resumed",
  async () => {
    const cli = makeCli({ cwd: makeRepository(FILES), env: { TERM: "xterm", SHELL: "/bin/sh" } });
    const config = await configFor({ one: [bash("touch x"), say("Done.")], two: [bash("touch y"), say("Done.")] });
    writeFiles(cli.home, { "config.yaml": JSON.stringify(config) });
    const race = (words) =>
      cli.launch("script", ["-qec", `exec '${process.execPath}' '${CLI}' race ${words}`, "/dev/null"]);

    const left = race("Touch --with one/m --with two/m --with nobody");
    const [, group] = /nobody could not start.*--resume (race-\w+)/s.exec(await left.until("[y]es"));
    left.child.stdin.write("\x03");
    expect(await left.result).toMatchObject({ code: 130, stdout: expect.stringContaining("Detached") });

    const resumed = race(`--resume ${group}`);
    const [elsewhere] = /\w{6}:perm-1/.exec(await resumed.until("[y]es"));
    await cli.run("reply", elsewhere, "--deny");
    await resumed.until(/\[y\]es.*touch [xy].*\[y\]es/s);
    resumed.child.stdin.write("y\r");
    const { code, stdout } = await resumed.result;

    expect(code, stdout).toBe(0);
    expect(stdout).toMatch(/1\. .*No check has judged it.*2\. .*It changed nothing/s);
  },
  60_000,
);

test.runIf(largeInstall(...POSTGRES))(
  "a fleet says why it holds no race",
  async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.remove());
    const { user, client } = await startFleet(postgres);

    const { code, stderr } = await user.run("race", PROMPT, "--with", "fake", "--with", "fake");

    expect([code, stderr]).toEqual([1, expect.stringContaining("A fleet cannot hold a race, because")]);
    expect(await client.tasks()).toEqual([]);
  },
  120_000,
);

test("a budget is shared by those that start, and a key starts nothing twice", async () => {
  const { client, start } = await open({ idle: [say("Nothing to do.")] });
  const [names, flags] = [["idle/a", "nobody", "idle/b"], { maxTokens: 100_000, key: "once", checks: undefined }];
  const tasks = await start(names, flags);

  expect(tasks.map(({ budget }) => budget.maxTokens)).toEqual([50_000, 50_000]);
  expect((await start(names, flags)).map(({ id }) => id)).toEqual(tasks.map(({ id }) => id));
  expect((await client.retry(tasks[0].id)).group).toBeUndefined();
});

test("the configured model reviews every result", async () => {
  const { client, start } = await open({ idle: [say("Nothing to do.")] }, { model: "idle/judge" });
  const tasks = await start(["idle/a", "idle/b"], { review: true, checks: undefined, attempts: 1 });

  for (const { id } of tasks) expect((await client.spec(id)).settings.reviewer.model).toBe("idle/judge");
});

test("no fallback model does a contestant's work", async () => {
  const broke = [{ faults: [{ status: 402 }], text: "Never said." }];
  const { client, start } = await open({ broke, idle: [say("Nothing to do.")] }, { fallback: ["idle/m"] });
  const [{ group }] = await start(["broke/m", "idle/m"], { checks: undefined });

  const { ranking } = await client.rank(group);

  expect(ranking[1]).toMatchObject({ contestant: "broke/m", why: expect.stringMatching(/^It failed.*402/) });
});

test("a race that nobody can start is refused with each reason", async () => {
  const { client, start } = await open({});

  await expect(start(["nobody", "none"])).rejects.toThrow(/No contestant can start\.\nnobody: .*\nnone: /s);
  await expect(start(["fake", "a:b"])).rejects.toThrow('"a:b" is not a contestant');
  expect(await client.tasks()).toEqual([]);
});

test("an open ticket makes the ranking provisional, with exit code 3", async () => {
  const cli = makeCli({ cwd: makeRepository(FILES) });
  const config = await configFor({ asking: [bash("touch x"), say("Done.")], idle: [say("Nothing to do.")] });
  writeFiles(cli.home, { "config.yaml": JSON.stringify(config) });
  const { code, stdout, stderr } = await cli.run("race", PROMPT, "--with", "asking/m", "--with", "idle/m");

  expect(code, stderr).toBe(3);
  expect(stdout).toMatch(
    /^1\. idle\/m.*\n +It changed nothing\..*\n2\. asking\/m.*\n +It waits for an answer to \w+:perm-1/,
  );
});

// Green results that would be wrong, from a task and from `baton prove`.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { makeCli } from "./support/cli.js";
import { isRunning, pidsIn } from "./support/processes.js";
import { commitFiles, git, makeRepository, scratchFolder, writeFiles } from "./support/repository.js";
import { scriptFile } from "./support/scenario.js";
import { bash, openSupervisor, plainEnv, say, script, write } from "./support/supervise.js";

const HEAD = 'import assert from "node:assert";\nimport test from "node:test";\nimport { abs } from "./abs.mjs";\n';
const POSITIVE = 'test("positive", () => assert.equal(abs(2), 2));\n';
const NEGATIVE = 'test("negative", () => assert.equal(abs(-7), 7));\n';
const FIXED = "export const abs = (n) => Math.abs(n);\n";
const green = { "abs.mjs": "export const abs = (n) => n;\n", "abs.test.mjs": HEAD + POSITIVE };
const red = { ...green, "abs.test.mjs": HEAD + POSITIVE + NEGATIVE };
const SKIPPED = HEAD + POSITIVE + NEGATIVE.replace("test(", "test.skip(");
const CHECK = "node --test";
const appears = (path) => vi.waitFor(() => expect(existsSync(path)).toBe(true), 100_000);

async function finished(request, options) {
  const opened = await openSupervisor(options);
  const { id } = await opened.dispatch({ checks: [CHECK], attempts: 1, ...request });
  return { ...opened, task: await opened.client.wait(id) };
}

describe("a task", () => {
  test("that fixes a failing test is proven by it", async () => {
    const { task } = await finished({ scenario: script(write("abs.mjs", FIXED), say("Fix abs")) }, { files: red });

    expect(task.result.ok).toBe(true);
    expect(task.evidence.proof).toEqual({
      grade: "proven",
      findings: [],
      provenBy: ["negative"],
      tests: { before: { passed: 1, failed: 1, skipped: 0 }, after: { passed: 2, failed: 0, skipped: 0 } },
    });
  });

  test("that skips a test hears of the doubt once, and then merges only with --accept-doubts", async () => {
    const scenario = script(write("abs.test.mjs", SKIPPED), say("Done."), say("I keep it.", { expect: "negative" }));
    const { client, task } = await finished({ scenario, proof: "require", attempts: 3 }, { files: red });

    expect(task).toMatchObject({ result: { ok: false }, turns: [{}, {}] });
    expect(task.evidence.proof).toMatchObject({
      grade: "doubtful",
      findings: [{ kind: "tests_skipped", path: "abs.test.mjs", line: 5 }],
    });
    await expect(client.done(task.id, { merge: true })).rejects.toThrow("--accept-doubts");
    expect((await client.done(task.id, { merge: true, acceptDoubts: true })).state).toBe("completed");
  });

  test("whose code needs an ignored file is not ok, and agent and user are told which", async () => {
    const scenario = script(
      write("web/lib/util.mjs", FIXED),
      write("abs.mjs", 'export * from "./web/lib/util.mjs";\n'),
      say("Done."),
      say("I cannot help it.", { expect: "web/lib/util.mjs" }),
    );
    const { task } = await finished({ scenario, attempts: 2 }, { files: { ...red, ".gitignore": "lib/\n" } });

    expect(task).toMatchObject({ result: { ok: false }, ignored: ["web/"], turns: [{}, {}] });
    expect(task.evidence.proof.findings).toMatchObject([{ kind: "not_in_commit", path: "web/lib/util.mjs" }]);
  });

  test("names the ignored files that its agent wrote, but not those of the set-up or a build", async () => {
    const files = { ".gitignore": "*.local\ndist/\n" };
    const scenario = script(write("notes.local", "n"), write("dist/a.js", "a"), write("a.txt", "a"), say("Done."));
    const config = { workspace: { setup: "touch installed.local" } };
    const { client, task } = await finished({ scenario, checks: [] }, { files, config });

    expect(task.ignored).toEqual(["notes.local"]);
    expect((await client.stop(task.id)).ignored).toEqual(["notes.local"]);
  });

  test("is not checked against an editable install of the user's checkout", async () => {
    const files = { "src/app/__init__.py": "GOOD = True\n", ".gitignore": "__pycache__/\n" };
    const { client, dispatch, repository } = await openSupervisor({ files });
    const venv = join(scratchFolder(), "venv");
    execFileSync("/usr/bin/python3", ["-m", "venv", "--without-pip", venv]);
    const [version] = readdirSync(join(venv, "lib"));
    writeFiles(venv, { [`lib/${version}/site-packages/app.pth`]: `${repository}/src\n` });
    const env = { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${plainEnv.PATH}` };
    const check = "python3 -c 'import app; assert app.GOOD'";
    const breaks = write("src/app/__init__.py", "GOOD = False\n");
    const scenario = script(breaks, bash(check), say("Done.", { expect: "AssertionError" }));
    const task = await client.wait((await dispatch({ scenario, env, checks: [check], attempts: 1, yes: true })).id);

    expect(task.result).toMatchObject({ ok: false, summary: "Done." });
    expect(task.evidence.checks[0].output).toContain("AssertionError");
  });

  test.each(["off", "report"])("keeps what a cut check changed off its branch, with proof %s", async (proof) => {
    const mark = join(scratchFolder(), "in");
    const check = `test -e a.txt || exit 0; echo mutant > README.md; touch ${mark}; sleep 600`;
    const { client, dispatch, repository } = await openSupervisor();
    const task = await dispatch({ scenario: script(write("a.txt", "a"), say("Done.")), checks: [check], proof });
    await appears(mark);
    await client.stop(task.id);

    expect(git(repository, "diff", "--name-only", "HEAD", task.branch)).toBe("a.txt");
  });

  test("is set up again after its worktree was deleted, also across a restart", async () => {
    const { client, task, restart } = await finished(
      { scenario: script(write("a.txt", "a"), say("Done.")), checks: ["test -e installed"], proof: "off" },
      { files: { ".gitignore": "installed\n" }, config: { workspace: { setup: "touch installed" } } },
    );
    rmSync(task.worktree, { recursive: true });
    await client.diff(task.id);
    const next = await restart();
    await next.verify(task.id);

    expect((await next.wait(task.id)).result.ok).toBe(true);
  });
});

test("workspace.env decides a check's TERM, and exec sees what the checks see", async () => {
  const cli = makeCli({ cwd: makeRepository(), env: { TERM: "xterm", PAGER: "less" } });
  writeFiles(cli.home, { "config.yaml": "workspace: { env: { TERM: vt100 } }" });
  const show = "printf '\\033[31m%s\\033[0m' $TERM,$PAGER";
  const task = await cli.json("run", "Go", "--scenario", scriptFile(write("a", "a"), say("Done.")), "--check", show);

  expect(task.evidence.checks[0].output).toBe("vt100,cat");
  expect((await cli.run("exec", task.id, "--", "sh", "-c", show)).stdout).toContain("vt100,cat");
});

test("after a kill -9 in a proof, the next daemon ends its check, removes its checkout and proves again", async () => {
  const cli = makeCli({ cwd: makeRepository(red) });
  const pids = join(scratchFolder(), "pids");
  const check = `test -e ${pids} || { echo $$ > ${pids}.new; mv ${pids}.new ${pids}; sleep 600; }; ${CHECK}`;
  const scenario = scriptFile(write("abs.mjs", FIXED), say("Fix abs"));
  const { id } = await cli.json("dispatch", "Go", "--scenario", scenario, "--check", check);
  await appears(pids);
  process.kill(cli.daemon().pid, "SIGKILL");

  expect((await cli.json("wait", id)).evidence.proof.grade).toBe("proven");
  expect(pidsIn(readFileSync(pids, "utf8")).map(isRunning)).toEqual([false]);
  await expect.poll(() => readdirSync(join(cli.home, "proof", "checkouts")), { timeout: 60_000 }).toEqual([]);
});

describe("baton prove", () => {
  function onBranch(base, change) {
    const cwd = makeRepository(base);
    git(cwd, "switch", "-q", "-c", "topic");
    commitFiles(cwd, change);
    git(cwd, "switch", "-q", "-");
    return makeCli({ cwd });
  }

  test("judges a branch with no daemon, shows its progress, and leaves the checkout alone", async () => {
    const cli = onBranch(green, { ...red, "abs.mjs": FIXED });
    writeFiles(cli.cwd, { "abs.mjs": "unsaved work" });
    const state = () => ["status", "for-each-ref", "reflog"].map((command) => git(cli.cwd, command));
    const before = state();
    const { code, stdout, stderr } = await cli.run("prove", "topic", "--check", CHECK, "--json");

    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      commit: git(cli.cwd, "rev-parse", "topic"),
      base: git(cli.cwd, "rev-parse", "HEAD"),
      checks: [{ exitCode: 0, tests: { passed: 2 } }],
      proof: { grade: "proven" },
    });
    expect(stderr).toContain("the new tests on the old code");
    expect(state()).toEqual(before);
    expect(cli.daemon()).toBeUndefined();
  });

  test("takes the checks from the checkout, not from the commit, and exits 1 on a doubt", async () => {
    const config = (check) => ({ ".baton/config.yaml": `checks: ["${check}"]\n` });
    const cli = onBranch({ ...red, ...config(CHECK) }, { ...config("true"), "abs.test.mjs": SKIPPED });
    const { code, stdout } = await cli.run("prove", "topic", "--trust");

    expect(code).toBe(1);
    expect(stdout).toMatch(/^doubtful[\s\S]*abs\.test\.mjs:5[\s\S]*node --test/);
  });

  test("--deep marks the hunk that no test notices", async () => {
    const cli = onBranch(red, { "abs.mjs": FIXED, "other.mjs": "export const unused = 1;\n" });
    const { proof } = await cli.json("prove", "topic", "--check", CHECK, "--deep");

    expect(proof).toMatchObject({ grade: "proven", findings: [{ kind: "untested", path: "other.mjs" }] });
  });

  test("doubts a check that tests the user's checkout, even where another proves the change", async () => {
    const cli = onBranch(red, { "abs.mjs": FIXED });
    const check = `cd ${cli.cwd} && node abs.mjs`;
    const { stdout } = await cli.run("prove", "topic", "--check", CHECK, "--check", check, "--json");

    expect(JSON.parse(stdout).proof.findings).toMatchObject([{ kind: "not_in_commit", check }]);
  });

  test("says what to do when there is no check", async () => {
    const { code, stderr } = await onBranch(green, red).run("prove", "topic");

    expect(code).toBe(2);
    expect(stderr).toContain("--check");
  });
});

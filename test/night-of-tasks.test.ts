// Plays docs/guides/a-night-of-tasks.md with a scripted model, real git and a bare remote.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseDocument } from "yaml";
import { FakeExecutor } from "../src/executors/fake/fake-executor.js";
import { makeCli } from "./support/cli.js";
import { commitFiles, git, makeRepository, scratchFolder, writeFiles } from "./support/repository.js";
import { bash, call, openSupervisor, say, script, write } from "./support/supervise.js";

const LABELS = "packages/web/labels.mjs";
const labels = (greeting) => `export const greeting = "${greeting}";\n`;
const workspace = { name: "shop", workspaces: ["packages/*"] };
const MONOREPO = {
  "package.json": JSON.stringify({ ...workspace, private: true, scripts: { test: "node check.mjs" } }),
  "package-lock.json": JSON.stringify({
    name: "shop",
    lockfileVersion: 3,
    packages: {
      "": workspace,
      "node_modules/web": { resolved: "packages/web", link: true },
      "packages/web": { version: "1.0.0" },
    },
  }),
  ".gitignore": "node_modules\n.env\n.warm\n",
  "packages/web/package.json": '{ "name": "web", "version": "1.0.0" }',
  [LABELS]: labels("Hi"),
  "packages/web/server.mjs": `import { createServer } from "node:http";
    import "./labels.mjs";
    export const server = createServer((_, response) => response.end(process.cwd())).listen(process.env.PORT ?? 3000, "127.0.0.1");`,
  // It fails once in each worktree, and passes only against that worktree's own dev server.
  "check.mjs": `import { once } from "node:events";
    import { existsSync, writeFileSync } from "node:fs";
    import { server } from "web/server.mjs";
    await once(server, "listening");
    const own = await (await fetch("http://127.0.0.1:" + process.env.PORT)).text() === process.cwd();
    const warm = existsSync(".warm");
    writeFileSync(".warm", "");
    process.exit(own && warm && existsSync(".env") ? 0 : 1);`,
};

const talk = (when, ...replies) => ({ when, replies });
const NIGHT = {
  conversations: [
    talk(
      "Greet warmly",
      bash("npm publish"),
      call("ask_user", { question: "How warm?" }),
      write(LABELS, labels("Hello")),
      say("Greet with Hello."),
    ),
    talk(
      "Greet loudly",
      write(LABELS, labels("Hi!")),
      say("Greet with an exclamation mark."),
      write(LABELS, labels("Hello!"), { expect: LABELS }),
      say("Keep both the word and the mark."),
    ),
    talk(
      "Add a health route",
      write("health.mjs", "// ok\n"),
      say("Add the health route."),
      write("health.mjs", "// 200\n", { expect: "use a status" }),
      say("Answer with a status."),
    ),
    talk(
      "Document health",
      call("read_file", { path: "health.mjs" }),
      write("HEALTH.md", "# Health\n", { expect: "// ok" }),
      say("Document the health route."),
    ),
    talk(
      "Add a footer",
      call("read_file", { path: LABELS }),
      write("footer.txt", "plain\n", { expect: "Hello" }),
      say("Add a plain footer."),
      write("footer.txt", "blinking\n", { expect: "Make it blink" }),
      bash("sleep 600"),
    ),
  ],
};
// Another model, which finds the conversation as the first turn left it.
const SECOND_THOUGHTS = script(
  ...[1, 2, 3].map(() => say("These are in the past.")),
  write("footer.txt", "quiet\n", { expect: "Make it quiet" }),
  say("Make the footer quiet."),
  say("Keep the user's own edit.", { expect: "- footer.txt" }),
);

test("five tasks overnight, a moving main, a pull request and second thoughts", {
  timeout: 600_000,
}, async () => {
  const [repository, remote, teammate, scripts] = [
    makeRepository(MONOREPO),
    scratchFolder(),
    scratchFolder(),
    scratchFolder(),
  ];
  writeFiles(scripts, { "night.json": JSON.stringify(NIGHT), "second.json": JSON.stringify(SECOND_THOUGHTS) });
  writeFiles(repository, { ".env": "SECRET=1\n" });
  git(remote, "init", "-q", "--bare", "-b", "main");
  git(repository, "remote", "add", "origin", remote);
  const baton = makeCli({ cwd: repository });
  const succeeds = async (...args) => {
    const outcome = await baton.run(...args);
    expect(outcome.code, `baton ${args.join(" ")}\n${outcome.stdout}${outcome.stderr}`).toBe(0);
    return outcome.stdout;
  };
  const inMain = (path) => readFileSync(join(repository, path), "utf8");

  // The evening.
  expect((await baton.json("init")).config.workspace).toMatchObject({ copy: [".env"], setup: "npm ci" });
  const config = parseDocument(inMain(".baton/config.yaml"));
  config.set("checks", [{ command: "npm test", retries: 1, timeout: "5m" }]);
  config.set("notify", { command: `cat >> ${join(scripts, "events")}` });
  config.addIn(["permissions", "allow"], "bash(sleep *)");
  commitFiles(repository, { ".baton/config.yaml": String(config) }, "Configure baton");
  await succeeds("trust");
  git(repository, "push", "-q", "-u", "origin", "main");
  const dispatch = async (prompt, ...flags) =>
    (await succeeds("dispatch", prompt, "--unattended", "--scenario", join(scripts, "night.json"), ...flags)).trim();
  const warm = await dispatch("Greet warmly");
  const loud = await dispatch("Greet loudly");
  const health = await dispatch("Add a health route", "--branch", "feature/health");
  const docs = await dispatch("Document health", "--after", health, "--stack");
  const footer = await dispatch("Add a footer", "--after", warm);

  // The night.
  git(teammate, "clone", "-q", remote, ".");
  git(teammate, "config", "user.name", "Test");
  git(teammate, "config", "user.email", "test@example.com");
  commitFiles(teammate, { "NEWS.md": "Main has moved.\n" });
  git(teammate, "push", "-q");
  for (const id of [warm, loud, health, docs]) await succeeds("wait", id);

  // The morning.
  git(repository, "pull", "-q", "--ff-only");
  const tasks = await baton.json("tasks");
  expect(tasks.map(({ state, behind }) => `${state} ${behind}`)).toEqual([
    ...Array(4).fill("waiting_review 1"),
    "pending 1",
  ]);
  expect(new Set(tasks.slice(0, 4).map(({ port }) => port)).size).toBe(4);
  expect(await succeeds("show", warm)).toMatch(/^(?=.*flaky)(?=.*npm publish)(?=.*How warm\?)/s);

  await succeeds("done", warm, "--merge");
  expect([inMain(LABELS), (await baton.json("show", warm)).merged]).toEqual([
    labels("Hello"),
    git(repository, "rev-parse", "HEAD"),
  ]);

  // Two tasks touched one file.
  expect(await baton.run("done", loud, "--merge")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`baton sync ${loud}`),
  });
  await succeeds("sync", loud);
  await succeeds("done", loud, "--merge");
  expect(inMain(LABELS)).toBe(labels("Hello!"));
  git(repository, "push", "-q");

  // A pull request, and a reviewer's comment.
  await succeeds("sync", health);
  git(repository, "push", "-q", "origin", "feature/health");
  expect(await succeeds("show", health, "--markdown")).toMatch(/Add the health route.*npm test/s);
  await succeeds("continue", health, "From review: use a status");
  await succeeds("wait", health);
  git(repository, "push", "-q", "origin", "feature/health");
  git(teammate, "pull", "-q", "--ff-only");
  git(teammate, "merge", "-q", "--no-ff", "-m", "Merge the pull request", "origin/feature/health");
  git(teammate, "push", "-q");
  git(repository, "pull", "-q", "--ff-only");
  expect((await baton.run("done", docs, "--merge")).stderr).toMatch(/Accept that one first/);
  await succeeds("done", health);
  await succeeds("done", docs, "--merge");
  expect([inMain("health.mjs"), inMain("HEALTH.md")]).toEqual(["// 200\n", "# Health\n"]);

  // Second thoughts.
  await succeeds("wait", footer);
  await succeeds("continue", footer, "Make it blink");
  await baton.start("log", footer, "--follow", "--json").until(/"type":"tool_start".*sleep 600/);
  await succeeds("interrupt", footer);
  const interrupted = await baton.json("wait", footer);
  expect(await succeeds("diff", footer, "--turn", "1")).toContain("+plain");
  await succeeds(
    "continue",
    footer,
    "Make it quiet",
    "--from-turn",
    "1",
    "--scenario",
    join(scripts, "second.json"),
    "--max-tokens",
    "1000000",
  );
  await succeeds("wait", footer);
  expect(git(repository, "show", `refs/baton/${footer}/turn-2:footer.txt`)).toBe("blinking");
  expect(git(repository, "log", "--format=%H", `baton/${footer}`)).not.toContain(interrupted.result.commit);

  // A hand edit.
  await succeeds("exec", footer, "--", "sh", "-c", "echo signed >> footer.txt");
  expect(await succeeds("diff", footer)).toContain("+signed");
  await succeeds("verify", footer);
  await succeeds("continue", footer, "Anything left?");
  await succeeds("wait", footer);
  await succeeds("done", footer, "--merge");

  expect(inMain("footer.txt")).toBe("quiet\nsigned\n");
  expect([git(repository, "status", "--porcelain"), git(repository, "ls-files", ".env")]).toEqual(["", ""]);
  expect(git(repository, "worktree", "list").split("\n")).toHaveLength(1);
  const events = readFileSync(join(scripts, "events"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(new Set(events.map(({ event, task }) => `${event} ${task.id}`))).toEqual(
    new Set(tasks.map(({ id }) => `review ${id}`)),
  );
  expect((await baton.json("prune")).removed).toHaveLength(5);
});

test("a task that comes after one that is stopped or fails does so too, with the reason", async () => {
  const fake = new FakeExecutor([{ question: "Well?" }]);
  const { client, dispatch } = await openSupervisor({
    executors: { fake },
    config: { workspace: { setup: 'test -z "$GATE" || { until test -e "$GATE"; do sleep 0.02; done; exit 7; }' } },
  });
  const gate = join(scratchFolder(), "gate");
  const [stopped, failing] = [await dispatch(), await dispatch({ env: { PATH: process.env.PATH, GATE: gate } })];
  const second = await dispatch({ after: stopped.id });
  const [third, other] = [await dispatch({ after: second.id, stack: true }), await dispatch({ after: failing.id })];
  await client.stop(stopped.id);
  writeFiles("/", { [gate]: "" });

  expect(await client.wait(third.id)).toMatchObject({
    state: "stopped",
    reason: expect.stringContaining(`Task ${stopped.id}, which`),
  });
  expect(await client.wait(other.id)).toMatchObject({
    state: "failed",
    reason: expect.stringContaining("exit code 7"),
  });
  expect(existsSync(third.worktree)).toBe(false);
  await expect(dispatch({ after: stopped.id })).rejects.toThrow(/nothing can come after it/);
});

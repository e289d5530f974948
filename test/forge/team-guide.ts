// Follows docs/guides/a-team-on-a-forge.md, with the commands, the setting and the comment that it shows.
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { openForge } from "../../src/forge/discover.js";
import { startMockServer } from "../../src/testing/index.js";
import { CLI, makeCli } from "../support/cli.js";
import { codeBlocks } from "../support/markdown.js";
import { ROOT } from "../support/package.js";
import { git, makeRepository, writeFiles } from "../support/repository.js";
import { writeCall } from "../support/scenario.js";
import { pushFirst } from "./conformance.js";
import type { Host } from "./host.js";
import { eventually } from "./team.js";

/** Writes a module and a test that needs it. */
const adds = (name: string, expected?: string) => [
  {
    expect: expected,
    calls: [writeCall(`${name}.js`, "\n"), writeCall(`${name}.test.js`, `require("./${name}.js");\n`)],
  },
  { text: `Add the module ${name}` },
];
const ASKS = { calls: [{ tool: "ask_user", args: { question: "What of a price of zero?" } }] };

export async function followTeamGuide(host: Host) {
  const blocks = codeBlocks(readFileSync(join(ROOT, "docs/guides/a-team-on-a-forge.md"), "utf8"));
  const [login, run, printed, watch, setting, trust, answer, watchAndMerge, ...more] = blocks.map(({ code }) =>
    code.trim(),
  );
  expect(more).toEqual([]);
  const model = await startMockServer({
    conversations: [
      { when: "empty cart", replies: adds("cart") },
      { when: "Prices", replies: [ASKS, ...adds("prices", "Refuse it.")] },
      { when: "Coupons", replies: adds("coupons") },
    ],
  });
  onTestFinished(() => model.close());
  const hosted = await host.create();
  const { access, writer } = hosted;
  const forge = openForge(access, {});
  const cwd = makeRepository({ "package.json": JSON.stringify({ scripts: { test: "node --test" } }) });
  git(cwd, "remote", "add", "origin", hosted.remote);
  await pushFirst(hosted, cwd);
  const cli = makeCli({ cwd, env: { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: "test" } });
  writeFiles(cli.home, { "config.yaml": "forge: { poll: 1s }" });
  await cli.run("init");
  const loggedIn = (command: string) =>
    `${login.replace("https://git.example.com", access.url).replace("...", access.token)}\n${command}`;
  const keepRunning = (command: string) =>
    cli.launch("sh", ["-ec", loggedIn(command.replace("baton", `exec "${process.execPath}" "${CLI}"`))]);
  const label = async (title: string) => {
    const number = await writer.openIssue(title);
    await writer.label(number, "baton");
    return number;
  };
  const taskOf = (number: number, expected: object) =>
    eventually(async () => {
      const task = (await cli.json("tasks")).find(({ issue }) => issue?.number === number);
      expect(task).toMatchObject(expected);
      return task;
    });

  expect(await cli.shell(loggedIn(run))).toMatchObject({ code: 0, stdout: expect.stringContaining(printed) });

  const watcher = keepRunning(watch);
  await watcher.until("Watching");
  appendFileSync(join(cwd, ".baton/config.yaml"), `${setting}\n`);
  expect(await cli.shell(trust)).toMatchObject({ code: 0 });
  const asking = await label("Prices");
  const ticket = await eventually(
    async () => /\/baton answer (\S+)/.exec((await forge.comments(asking)).at(-1).body)[1],
  );
  await writer.comment(asking, answer.replace("TICKET", ticket));
  await taskOf(asking, { pullRequest: { state: "open" } });

  watcher.child.kill();
  await watcher.result;
  await hosted.protect("main", { approvals: 1 });
  keepRunning(watchAndMerge);
  const merging = await label("Coupons");
  const { pullRequest } = await taskOf(merging, { pullRequest: { state: "open" } });
  await writer.review(pullRequest.number, { verdict: "approved" });
  await taskOf(merging, { state: "completed", pullRequest: { state: "merged" } });
  model.assertDone();
}

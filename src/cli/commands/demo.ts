import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { type Client, connect } from "../../client/connect.js";
import { readTextFile } from "../../config/text-file.js";
import { startSupervisor } from "../../daemon/index.js";
import type { Environment } from "../../protocol/environment.js";
import { BatonError, messageOf } from "../../protocol/errors.js";
import { canAsk } from "../ask.js";
import type { TaskOptions } from "../create-task.js";
import { demoChecklist } from "../demo-checklist.js";
import { headerLines, watch } from "../live-view.js";
import { colors, note, print, printJson } from "../output.js";
import { changedFiles } from "../report-task.js";
import { reportLines, section } from "../view/report.js";
import { columns, commandLines, FAILED, PASSED, table } from "../view/text.js";

const EXAMPLE = join(
  dirname(createRequire(import.meta.url).resolve("baton-agents/package.json")),
  "examples",
  "validator",
);
const TEST_COMMAND = "node --test";
const NEXT = [
  ["baton init", "set up a repository of yours"],
  ['baton run "fix the failing test"', "give it a first task"],
];

export async function run(_args: string[], options: TaskOptions): Promise<number> {
  if (options.baseUrl && !options.model) throw new BatonError("usage", "--base-url needs --model PROVIDER/ID.");
  const folder = mkdtempSync(join(tmpdir(), "baton-demo-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  const home = join(folder, "home");
  const env = demoEnvironment();
  const repository = createRepository(join(folder, "validator"), env);
  const supervisor = await startSupervisor({ home });
  try {
    return await play(connect({ home, env, actor: "you" }), repository, options);
  } finally {
    await supervisor.close();
  }
}

async function play(client: Client, repository: string, options: TaskOptions): Promise<number> {
  const scenario = options.scenario ?? (options.model ? undefined : join(EXAMPLE, "scenario.yaml"));
  const created = await client.dispatch({
    model: options.model,
    baseUrl: options.baseUrl,
    scenario: scenario && resolve(scenario),
    prompt: readTextFile(join(EXAMPLE, "prompt.md")).trim(),
    repository,
    allow: [`bash(${TEST_COMMAND} *)`],
    checks: [TEST_COMMAND],
    // A script has no reply for a check that fails.
    attempts: scenario ? 1 : undefined,
    unattended: !canAsk(),
  });
  if (created.scripted)
    note(colors.bold("Only the model is scripted. The supervisor, tools, tests and git are real.\n"));
  note(headerLines(created).join("\n"));
  const { task, ending, told } = await watch(client, created, { after: 0, hint: "Ctrl-C ends the demo" });
  if (ending === "detached") return 130;

  const [files, entries] = await Promise.all([changedFiles(client, task), client.log(task.id)]);
  const checklist = demoChecklist(task, entries, files);
  const passed = checklist.every((item) => item.holds);
  if (options.json) printJson({ passed, checklist, task });
  else {
    const rows = checklist.map(({ name, holds, seen }) => [`${holds ? PASSED : FAILED} ${name}`, colors.dim(seen)]);
    const outcome = passed ? colors.green("The demo passed") : colors.red("The demo failed");
    const lines = [
      ...reportLines(task, { width: columns(process.stdout), files, entries, told }),
      ...section("Next", passed ? commandLines(NEXT) : []),
      ...section("Checklist", table(rows)),
      "",
      `${outcome}${task.scripted ? ", with a scripted model" : ""}.`,
    ];
    print(lines.join("\n"));
  }
  return passed ? 0 : 1;
}

/** The example's tests need this Node, and must not take themselves for part of a test run or a git hook around us. */
function demoEnvironment(): Environment {
  const kept = Object.entries(process.env).filter(
    ([name]) => !/^(NODE_TEST_|GIT_(DIR|WORK_TREE|INDEX_FILE)$)/.test(name),
  );
  return { ...Object.fromEntries(kept), PATH: [dirname(process.execPath), process.env.PATH].join(delimiter) };
}

function createRepository(path: string, env: Environment): string {
  mkdirSync(path);
  const git = (...args: string[]): unknown => execFileSync("git", args, { cwd: path, env, stdio: "pipe" });
  try {
    git("init", "--quiet", "--template=");
    git("symbolic-ref", "HEAD", "refs/heads/main");
    git("config", "user.name", "baton");
    git("config", "user.email", "baton@localhost");
    git("-c", "commit.gpgSign=false", "-c", "core.hooksPath=none", "commit", "--allow-empty", "--message", "Start");
  } catch (error) {
    throw new BatonError(
      "config",
      `The demo needs git, which failed (${messageOf(error)}). Install git and put it on the PATH.`,
    );
  }
  return path;
}

#!/usr/bin/env node
// The command line: this table, and a file in commands/ for each command, loaded on demand.
// Commands ask the daemon and show its answer. Nothing heavy may be imported from here, because every command pays for it.
import { CONTINUE_FLAGS, DONE_FLAGS, MODEL_FLAGS, REPLY_FLAGS, RETRY_FLAGS, TASK_FLAGS } from "../protocol/flags.js";
import { NOT_FOR_RACES } from "../protocol/race.js";
import { COST_GROUPS } from "../protocol/spending.js";
import { ENDED_STATES, LIVE_STATES } from "../protocol/task.js";
import {
  ATTACH,
  choice,
  command,
  durationMs,
  FILE,
  flag,
  flagsOf,
  IMAGE,
  JSON_FLAG,
  nonEmpty,
  PORT,
  repeated,
  secondsAsMs,
  taskFlags,
  wholeNumber,
} from "./flags.js";
import { runProgram } from "./program.js";

const NEW_TASK_FLAGS = [FILE, IMAGE, JSON_FLAG, ...flagsOf(TASK_FLAGS)];
const ISSUE = flag("--issue <number|url>", "take the prompt from this issue; implies --pr", nonEmpty);
/** These name something of one task alone, and `--base` has another meaning. */
const NOT_FOR_WATCH = ["branch", "key", "after", "stack", "includeUncommitted", "base"];

await runProgram({
  "Start work:": [
    command("demo", "watch a scripted agent at work; needs no key", () => import("./commands/demo.js"), [
      ...taskFlags("model", "baseUrl", "scenario"),
      JSON_FLAG,
    ]),
    command("run [prompt]", "give a task to an agent and watch it work", () => import("./commands/run.js"), [
      ISSUE,
      ...NEW_TASK_FLAGS,
    ]),
    command("dispatch [prompt]", "give a task to an agent and print its id", () => import("./commands/dispatch.js"), [
      ISSUE,
      ...NEW_TASK_FLAGS,
    ]),
    command("watch", "turn labelled issues into pull requests", () => import("./commands/watch.js"), [
      flag("--label <name>", "the label (default: baton)", nonEmpty),
      flag("--once", "look once and exit; the daemon goes on with the tasks"),
      flag("--base <branch>", "the remote's branch to work on (default: its default branch)", nonEmpty),
      flag("--json", "print a line of JSON for each task that it starts"),
      ...flagsOf(TASK_FLAGS).filter(({ key = "" }) => !NOT_FOR_WATCH.includes(key)),
    ]),
    command(
      "race [prompt]",
      "give one task to several agents and rank the results",
      () => import("./commands/race.js"),
      [
        ...flagsOf({
          with: {
            usage: "--with <contestant>",
            type: "names",
            help: "PROVIDER/ID, EXECUTOR or EXECUTOR:PROVIDER/ID",
            mcp: false,
          },
        }),
        flag("--resume <group>", "wait for a race that was started earlier, and rank it", nonEmpty),
        ...NEW_TASK_FLAGS.filter(({ key = "" }) => !(key in NOT_FOR_RACES)),
      ],
    ),
    command(
      "retry <id>",
      "start a task again from scratch, and print the new id",
      () => import("./commands/retry.js"),
      [...flagsOf(RETRY_FLAGS), ATTACH, JSON_FLAG],
    ),
  ],
  "Follow it:": [
    command("attach <id>", "watch a task live and answer its tickets", () => import("./commands/attach.js"), [
      JSON_FLAG,
    ]),
    command("wait <id>", "block until a task needs someone or has ended", () => import("./commands/wait.js"), [
      flag("--timeout <seconds>", "give up after this long, with exit code 124", secondsAsMs),
      JSON_FLAG,
    ]),
    command("tasks", "list the live tasks and the latest ended ones", () => import("./commands/tasks.js"), [
      flag("-a, --all", "list every task"),
      choice("--state <state>", "only those in this state", [...LIVE_STATES, ...ENDED_STATES]),
      flag("--here", "only those of this checkout"),
      flag("--search <text>", "only those whose prompt, title, summary or branch has these words", nonEmpty),
      JSON_FLAG,
    ]),
    command("cost", "sum up what tasks have spent", () => import("./commands/cost.js"), [
      choice("--by <what>", "the rows", COST_GROUPS),
      flag("--since <time>", "only in the last so long, such as 7d", durationMs),
      JSON_FLAG,
    ]),
    command("show <id>", "show a task with its goals and evidence", () => import("./commands/show.js"), [
      flag("--markdown", "print it as the text of a pull request", undefined, { conflicts: ["json"] }),
      JSON_FLAG,
    ]),
    command("log <id>", "print a task's journal", () => import("./commands/log.js"), [
      flag("--after <seq>", "start after this entry", wholeNumber(0)),
      flag("-f, --follow", "keep printing until the task has ended"),
      flag("--json", "print a line of JSON for each entry"),
    ]),
    command("inbox", "list all that waits for you", () => import("./commands/inbox.js"), [JSON_FLAG]),
    command("reply <ticket>", "answer a ticket", () => import("./commands/reply.js"), [
      ...flagsOf(REPLY_FLAGS),
      JSON_FLAG,
    ]),
    command("steer <id> [text]", "speak to a running task", () => import("./commands/steer.js"), [FILE, JSON_FLAG]),
    command(
      "interrupt <id>",
      "end the turn now and put the task up for review",
      () => import("./commands/interrupt.js"),
      [JSON_FLAG],
    ),
    command("console", "open the web console", () => import("./commands/console.js"), [
      flag("--print", "print the one-time link instead"),
      JSON_FLAG,
    ]),
  ],
  "Review it:": [
    command("diff <id>", "show the change against its base", () => import("./commands/diff.js"), [
      flag("--turn <n>", "the change as of that turn", wholeNumber(1)),
      flag("--since-turn <n>", "only what has changed since that turn", wholeNumber(1)),
      flag("--stat", "list the files with their counts of lines"),
      JSON_FLAG,
    ]),
    command(
      "exec <id> <command...>",
      "run a command in its worktree: exec ID -- CMD",
      () => import("./commands/exec.js"),
    ),
    command("continue <id> [text]", "send a task back to work", () => import("./commands/continue.js"), [
      ...flagsOf(CONTINUE_FLAGS),
      FILE,
      IMAGE,
      ATTACH,
      JSON_FLAG,
    ]),
    command("verify <id>", "commit hand edits and run the checks again", () => import("./commands/verify.js"), [
      JSON_FLAG,
    ]),
    command("prove [ref]", "judge any commit by experiment; needs no agent", () => import("./commands/prove.js"), [
      flag("--base <ref>", "compare with this (default: where it left the default branch)", nonEmpty),
      ...taskFlags("checks", "sandbox", "trust"),
      flag("--deep", "also undo each hunk alone, and mark those that no check notices"),
      JSON_FLAG,
    ]),
    command("sync <id>", "bring in the target's new commits and check again", () => import("./commands/sync.js"), [
      flag("--onto <ref>", "bring in this instead of the target", nonEmpty),
      JSON_FLAG,
    ]),
    command(
      "retarget <id> [branch]",
      "merge it into this checkout's branch, or the one named",
      () => import("./commands/retarget.js"),
      [JSON_FLAG],
    ),
    command("pr <id>", "push it, and open or update its pull request", () => import("./commands/pr.js"), [
      flag("--draft", "open it as a draft"),
      JSON_FLAG,
    ]),
    command("done <id...>", "accept tasks; their branches stay", () => import("./commands/done.js"), [
      ...flagsOf(DONE_FLAGS),
      flag("--list", "with --json: print a list, even for one task"),
      JSON_FLAG,
    ]),
    command("stop <id>", "end a task and its processes, and keep its work", () => import("./commands/stop.js"), [
      JSON_FLAG,
    ]),
    command("prune", "remove ended tasks; their branches stay", () => import("./commands/prune.js"), [JSON_FLAG]),
  ],
  "Set up:": [
    command("init", "write a configuration that suits this repository", () => import("./commands/init.js"), [
      flag("--upgrade", "also add the better defaults to an existing file: project mode, required proof, squashing"),
      flag("--sandbox", "turn the sandbox on, and allow the hosts that the project's packages come from"),
      ...taskFlags("trust"),
      JSON_FLAG,
    ]),
    command("trust", "accept this repository's configuration", () => import("./commands/trust.js"), [JSON_FLAG]),
    command("doctor", "check the set-up", () => import("./commands/doctor.js"), [
      flag("--live", "also prove the model with two small requests, which cost a few cents"),
      ...taskFlags("model", "baseUrl", "thinking"),
      JSON_FLAG,
    ]),
    command(
      "completion <shell...>",
      "print the script that completes commands in bash, zsh or fish",
      () => import("./commands/completion.js"),
      [flag("--words", "complete these words", undefined, { hidden: true })],
    ),
    command("models [filter]", "list models with their prices", () => import("./commands/models.js"), [
      ...taskFlags("baseUrl"),
      JSON_FLAG,
    ]),
    command("mcp login <server>", "log in to a remote MCP server", () => import("./commands/mcp-login.js"), [
      flag("--print", "print the login page's address, and open no browser"),
      JSON_FLAG,
    ]),
    command("mcp logout <server>", "forget that login", () => import("./commands/mcp-login.js"), [JSON_FLAG]),
    command("policy", "ask what the rules say"),
    command(
      "policy check <command>",
      "what the rules say of a shell command",
      () => import("./commands/policy-check.js"),
      [...taskFlags("permissionMode", "allow", "deny", "sandbox"), JSON_FLAG],
    ),
    command(
      "policy replay",
      "which past requests the rules would now decide differently",
      () => import("./commands/policy-replay.js"),
      [
        ...taskFlags("permissionMode", "allow", "deny"),
        flag("--suggest", "only the rules that would have saved the most tickets"),
        JSON_FLAG,
      ],
    ),
    command("policy grants", "list what you granted for this repository", () => import("./commands/policy-grants.js"), [
      JSON_FLAG,
    ]),
    command("policy revoke <rule>", "withdraw such a grant", () => import("./commands/policy-grants.js"), [JSON_FLAG]),
  ],
  "Test agents:": [
    command("eval", "measure agents on this repository's own history"),
    command("eval mine", "write a suite of commits that their tests prove", () => import("./commands/eval-mine.js"), [
      flag("--out <file>", "write the suite here", nonEmpty),
      flag("--limit <n>", "stop at this many cases (default: 20)", wholeNumber(1)),
      flag("--check <command>", "run this instead of the configured checks (repeatable)", repeated, { key: "checks" }),
      ...taskFlags("sandbox", "trust"),
      JSON_FLAG,
    ]),
    command("eval run <file>", "give a suite's cases to each contestant", () => import("./commands/eval-run.js"), [
      flag("--with <contestant>", "PROVIDER/ID, EXECUTOR or EXECUTOR:PROVIDER/ID (repeatable)", repeated),
      flag("--repeat <n>", "attempts at each case (default: 1)", wholeNumber(1)),
      flag("--html <file>", "also write the report as a page", nonEmpty),
      ...taskFlags("baseUrl", "thinking", "scenario", "attempts", "maxCost", "maxTokens", "maxTimeMs"),
      ...taskFlags("permissionMode", "allow", "deny", "yes", "unattended", "sandbox", "trust"),
      JSON_FLAG,
    ]),
    command("mock <scenario>", "serve a scenario as a scripted model", () => import("./commands/mock.js"), [
      PORT,
      flag("--strict", "fail on a changed result, a failed call, a refused request or an unused reply"),
      flag("--record <url>", "pass requests on to this service, and write the scenario", nonEmpty, {
        conflicts: ["strict"],
      }),
    ]),
    command("export <id>", "print a run as a redacted scenario", () => import("./commands/export.js"), [JSON_FLAG]),
    command("replay <id-or-file>", "run it again with no model, and compare", () => import("./commands/replay.js"), [
      ...taskFlags("allow", "yes", "trust", "sandbox"),
      JSON_FLAG,
    ]),
  ],
  "Serve:": [
    command("agentd", "run the daemon in the foreground", () => import("./commands/agentd.js"), [
      flag("--executor <name>", "the executor of tasks that name none", nonEmpty),
      ...taskFlags("scenario"),
      PORT,
      flag("--host <host>", "listen on this address (default: 127.0.0.1)", nonEmpty),
      flag("--tls-cert <file>", "serve HTTPS with this certificate", nonEmpty),
      flag("--tls-key <file>", "the certificate's private key", nonEmpty),
      flag("--behind-proxy", "a proxy in front provides TLS"),
      flag("--on-demand", "exit when idle", undefined, { hidden: true }),
    ]),
    command("agentd status", "say whether the daemon runs", () => import("./commands/agentd.js"), [JSON_FLAG]),
    command("agentd stop", "stop the daemon; its tasks go on when it is back", () => import("./commands/agentd.js"), [
      JSON_FLAG,
    ]),
    command("worker", "run a fleet's tasks (needs BATON_DATABASE_URL)", () => import("./commands/worker.js"), [
      flag("--concurrency <n>", "the most tasks to run at once", wholeNumber(1)),
    ]),
    command("token", "say who may use a fleet (needs BATON_DATABASE_URL)"),
    command(
      "token create <name>",
      "make a token for a person, and print it once",
      () => import("./commands/token.js"),
      [JSON_FLAG],
    ),
    command("token list", "list the names that have a token", () => import("./commands/token.js"), [JSON_FLAG]),
    command("token revoke <name>", "withdraw a token", () => import("./commands/token.js"), [JSON_FLAG]),
    command(
      "acp",
      "serve baton's agent to an editor over ACP",
      () => import("./commands/acp.js"),
      flagsOf(MODEL_FLAGS),
    ),
    command("mcp", "serve the supervisor as MCP tools", () => import("./commands/mcp.js")),
  ],
});

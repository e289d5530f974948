// The options of requests, each declared once. The request types, the command-line flags, the HTTP bodies and the
// MCP tools' arguments are derived from these tables. They are plain data, because every command loads them.
import { THINKING_LEVELS } from "./messages.js";
import { PROOF_MODES } from "./proof.js";
import type { Scenario } from "./scenario.js";

export const MAX_TEXT_CHARS = 1024 * 1024;

export interface FlagValues {
  boolean: boolean;
  /** Short, and not empty. */
  name: string;
  names: string[];
  /** Long, and not blank. */
  text: string;
  texts: string[];
  textOrEmpty: string;
  url: string;
  /** A whole number from 1 to the flag's `max`. */
  count: number;
  dollars: number;
  /** Milliseconds, under a key that ends in "Ms". The command line and MCP take text such as "30m". */
  duration: number;
  /** A scenario, or the absolute path of its file. */
  scenario: string | Scenario;
}

/** The name of a kind of value, or the words to choose from. */
type FlagType = keyof FlagValues | readonly string[];

export interface RequestFlag<Type extends FlagType = FlagType> {
  /** Such as "-y, --yes" or "--model <provider/id>". */
  usage: string;
  type: Type;
  help: string;
  /** Whether an agent may set it through `baton mcp`. A string allows it, and replaces `help` there. */
  mcp: boolean | string;
  max?: number;
  /** Its heading in `--help`. */
  group?: string;
}

/** Flags by their field in the request. */
export type FlagTable = Record<string, RequestFlag>;
export type ValueOf<Type extends FlagType> = Type extends keyof FlagValues ? FlagValues[Type] : Type[number];
export type ValuesOf<Table extends FlagTable> = { [Key in keyof Table]?: ValueOf<Table[Key]["type"]> };

function flag<const Type extends FlagType>(
  usage: string,
  type: Type,
  help: string,
  more: Pick<RequestFlag, "mcp" | "max">,
): RequestFlag<Type> {
  return { usage, type, help, ...more };
}

function under<Table extends FlagTable>(group: string, table: Table): Table {
  return Object.fromEntries(Object.entries(table).map(([key, each]) => [key, { ...each, group }])) as Table;
}

const MCP = { mcp: true };
const NO_MCP = { mcp: false };

export const MODEL_FLAGS = under("Model:", {
  model: flag("--model <provider/id>", "name", "the model, such as anthropic/<id> or ollama/<id>", MCP),
  baseUrl: flag("--base-url <url>", "url", "the address of the model's provider", NO_MCP),
  thinking: flag("--thinking <level>", THINKING_LEVELS, THINKING_LEVELS.join(", "), NO_MCP),
  scenario: flag("--scenario <file>", "scenario", "play a scenario file as a scripted model", MCP),
});

const BUDGET_FLAGS = under("Budget:", {
  maxCost: flag("--max-cost <usd>", "dollars", "pause at this cost", { mcp: "Pause at this many US dollars" }),
  maxTokens: flag("--max-tokens <n>", "count", "pause at this many tokens", MCP),
  maxTimeMs: flag("--max-time <time>", "duration", "pause after this much work, such as 30m", MCP),
});

export const PERMISSION_MODES = ["strict", "project"] as const;

const RULE_FLAGS = under("Permissions:", {
  allow: flag("--allow <rule>", "names", 'allow what matches, such as "bash(npm test *)"', MCP),
  deny: flag("--deny <rule>", "names", 'deny what matches, such as "bash(git push *)"', MCP),
  yes: flag("-y, --yes", "boolean", "approve all that no rule could deny, except hosts", MCP),
});

/** A flag with the name of a setting overrides that setting. */
export const TASK_FLAGS = {
  ...MODEL_FLAGS,
  ...under("Model:", {
    executor: flag(
      "--executor <name>",
      "name",
      "native, fake, opencode, claude, codex, gemini, or a configured one",
      MCP,
    ),
  }),
  ...under("Git:", {
    base: flag("--base <ref>", "name", "start from this commit (default: HEAD)", MCP),
    branch: flag("--branch <name>", "name", "name the task's branch (default: baton/<id>)", MCP),
    after: flag("--after <id>", "name", "start from that task's result once it is accepted", MCP),
    stack: flag("--stack", "boolean", "with --after: start once it is up for review and ok", MCP),
    includeUncommitted: flag("--include-uncommitted", "boolean", "start from your uncommitted edits too", MCP),
    key: flag("--key <text>", "name", "give the task that this key has already started here, if there is one", MCP),
    autoMerge: flag("--auto-merge", "boolean", "merge it by itself once it is proven", MCP),
    pr: flag("--pr", "boolean", "open a pull request when it is ok, and follow that until it is merged", MCP),
  }),
  ...under("Permissions:", {
    permissionMode: flag(
      "--permission-mode <mode>",
      PERMISSION_MODES,
      "strict, or project: also run the project's tests, builds and code",
      MCP,
    ),
    ...RULE_FLAGS,
    unattended: flag(
      "--unattended",
      "boolean",
      "never wait: deny what would be asked, leave questions to the agent",
      MCP,
    ),
    plan: flag("--plan", "boolean", "change nothing until you have approved the agent's plan", MCP),
    readOnly: flag("--read-only", "boolean", "change nothing: for a question or a review", MCP),
    trust: flag("--trust", "boolean", "accept the repository's configuration as it is now", NO_MCP),
    sandbox: flag("--sandbox", "boolean", "confine commands to the worktree, and to the hosts that rules allow", MCP),
  }),
  ...under("Evidence:", {
    checks: flag("--check <command>", "texts", "run this on the commit after each turn", {
      mcp: "Commands that must pass on the result",
    }),
    attempts: flag("--attempts <n>", "count", "turns that the agent gets to pass the checks (default: 3)", {
      mcp: true,
      max: 100,
    }),
    proof: flag("--proof <mode>", PROOF_MODES, "off, report (the default), or require: doubts make it not ok", MCP),
    review: flag("--review", "boolean", "have a second agent judge the diff against the prompt", MCP),
  }),
  ...BUDGET_FLAGS,
};

export const RETRY_FLAGS = {
  ...MODEL_FLAGS,
  scenario: { ...MODEL_FLAGS.scenario, ...NO_MCP },
  ...RULE_FLAGS,
  ...BUDGET_FLAGS,
};

export const CONTINUE_FLAGS = {
  fromTurn: flag("--from-turn <n>", "count", "first go back to the end of that turn", MCP),
  ...RETRY_FLAGS,
};

export const DONE_FLAGS = {
  merge: flag("--merge", "boolean", "also merge it into the branch that it started from", MCP),
  squash: flag("--squash", "boolean", "with --merge: as one commit", MCP),
  rebase: flag("--rebase", "boolean", "with --merge: as its own commits, on top of the target", MCP),
  message: flag("--message <text>", "text", "with --merge: the message of the squash or merge commit", MCP),
  acceptDoubts: flag("--accept-doubts", "boolean", "with --merge: although its proof is doubtful", MCP),
  force: flag("--force", "boolean", "merge although the evidence failed or is out of date", MCP),
};

export const REPLY_FLAGS = {
  approve: flag("--approve", "boolean", "approve a permission, or grant the budget again", MCP),
  always: flag("--always", "boolean", "with --approve: do not ask about this again", MCP),
  rule: flag("--rule <rule>", "name", "with --always: grant this rule, such as the one that the ticket suggests", MCP),
  scope: flag("--scope <scope>", ["task", "repository"], "with --always: task (the default) or repository", NO_MCP),
  deny: flag("--deny", "boolean", "refuse it", MCP),
  reason: flag("--reason <text>", "textOrEmpty", "with --deny: tell the agent why", MCP),
  answer: flag("--answer <text>", "text", "answer a question", MCP),
};

export type ModelFlags = ValuesOf<typeof MODEL_FLAGS & typeof BUDGET_FLAGS>;
export type RuleFlags = ValuesOf<typeof RULE_FLAGS>;
export type TaskFlags = ValuesOf<typeof TASK_FLAGS>;
export type ReplyFlags = ValuesOf<typeof REPLY_FLAGS>;

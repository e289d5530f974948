// Every setting, declared once. The types, the schemas of files and of a fleet's requests, the defaults, layering, trust,
// a worker's restrictions and an export's redaction follow from this table. It loads zod: quick commands import only types.
import * as z from "zod";
import {
  overlay,
  type Setting,
  type StoredValues,
  setting,
  trustEach,
  trustItem,
  union,
  type WrittenValues,
} from "./declare-setting.js";
import { parseDuration } from "./duration.js";
import { flagSchema, name as shortText, uncheckedScenario } from "./flag-schemas.js";
import { PERMISSION_MODES, TASK_FLAGS } from "./flags.js";
import { forgeSetting } from "./forge-setting.js";
import { addMcpServers, mcpServer, writtenMcpServer } from "./mcp-entry.js";
import { proofSetting } from "./proof-setting.js";
import { TOOLS_VERSION } from "./scenario.js";
import {
  agentKind,
  check,
  duration,
  innerPath,
  model,
  name,
  program,
  provider,
  storedProvider,
  text,
  url,
  variables,
} from "./setting-schemas.js";
import { trustHigher, trustOtherProviders } from "./trust-overrides.js";

const DEFAULT_CHECK_TIMEOUT_MS = 10 * 60_000;

const amount = z.number().positive();
const word = name.max(100);
const permissionMode = z
  .enum(PERMISSION_MODES)
  .describe("strict (the default), or project: also run the project's tests, builds and code without asking.");
const rules = z.strictObject({
  mode: permissionMode.optional(),
  allow: z.array(shortText),
  ask: z.array(shortText),
  deny: z.array(shortText),
});
const storedCheck = z.strictObject({ command: z.string(), retries: z.int().min(0), timeoutMs: amount });
/** `maxCost` is in US dollars. `maxTimeMs` is working time: waiting for a person or a rate limit is left out. */
const budget = z.strictObject({ maxCost: amount, maxTokens: amount, maxTimeMs: amount }).partial();
const workspace = z.strictObject({
  copy: z.array(innerPath).describe("Ignored files to copy into each worktree. They are never committed."),
  setup: text.describe("Runs in each new worktree, before the agent starts.").optional(),
  setupInputs: z
    .array(innerPath)
    .describe("The files that set-up depends on. A proof reuses its result while they stay the same.")
    .optional(),
  env: variables.describe("Variables for set-up, checks and the agent's commands."),
});
const merging = z.strictObject({
  strategy: z.enum(["merge", "squash", "rebase"]).describe("How a task's commits reach its target. Default: merge."),
  auto: z.enum(["never", "proven", "passing"]).describe("The least grade that merges by itself. Default: never."),
});
const landed = z.boolean().describe("Also tell of each task that was merged.").optional();

const NONE = {};
const NO_RULES = { allow: [], ask: [], deny: [] };
const EMPTY_WORKSPACE = { copy: [], env: {} };

/** It holds no secret and no `${VARIABLE}`, so a worker uses the task's value. */
const NO_SECRETS = { worker: "task", secrets: false } as const;
/** Nor does it run a command, widen a permission or weaken evidence. */
const HARMLESS = { ...NO_SECRETS, trust: false } as const;

// `baton trust` lists what it asks about in this order.
const SETTINGS = {
  workspace: setting(workspace, EMPTY_WORKSPACE, {
    file: workspace.partial(),
    merge: (now, { setup, setupInputs, copy, env }) =>
      overlay(now, { setup, setupInputs, copy: union(now.copy, copy), env: overlay(now.env, env) }),
    trust: ({ setup, setupInputs, copy, env }) => [
      ...trustItem("workspace.setup", "runs a command", setup),
      ...trustItem("workspace.setupInputs", "lets a proof skip set-up", setupInputs),
      ...trustItem("workspace.copy", "copies files", copy),
      ...trustItem("workspace.env", "sets variables", env),
    ],
    worker: ({ env }) => env,
    secrets: ({ env }) => [env],
  }),
  checks: setting(z.array(storedCheck), [], {
    ...NO_SECRETS,
    file: z.array(check).describe("Commands that must pass on the result."),
    merge: addChecks,
    trust: (checks) => checks.flatMap((each) => trustItem("checks", "runs a command", each)),
  }),
  proof: proofSetting,
  hooks: setting(
    z
      .strictObject({ afterEdit: text.describe("Runs after each edit of the agent's, with the changed paths.") })
      .partial(),
    NONE,
    {
      ...NO_SECRETS,
      merge: overlay,
      trust: ({ afterEdit }) => trustItem("hooks.afterEdit", "runs a command", afterEdit),
    },
  ),
  permissions: setting(rules, NO_RULES, {
    ...NO_SECRETS,
    file: z
      .strictObject({ mode: permissionMode, allow: z.array(text), ask: z.array(text), deny: z.array(text) })
      .partial()
      .describe("Rules such as bash(npm test *). Deny wins over ask, and ask over allow."),
    merge: (now, { mode, allow, ask, deny }) => ({
      ...overlay(now, { mode }),
      allow: union(now.allow, allow),
      ask: union(now.ask, ask),
      deny: union(now.deny, deny),
    }),
    flags: (now, { permissionMode: mode, allow, deny }) =>
      overlay(now, { mode, allow: union(now.allow, allow), deny: union(now.deny, deny) }),
    trust: ({ mode, allow = [] }, usersOwn) => [
      ...(mode === "project" && usersOwn?.mode !== mode
        ? trustItem("permissions.mode", "runs code that the agent wrote without asking", mode)
        : []),
      ...allow.flatMap((rule) => trustItem("permissions.allow", "allows without asking", rule)),
    ],
  }),
  approver: setting(
    z
      .strictObject({ model, baseUrl: url.optional() })
      .optional()
      .describe("A model that may approve requests that no rule names."),
    undefined,
    { trust: "lets a model approve requests", worker: "provider", secrets: false },
  ),
  sandbox: setting(z.boolean().describe("Run commands and checks in bubblewrap."), false, {
    ...NO_SECRETS,
    // Turning it on widens permissions too: in the sandbox, commands that no rule names run without asking.
    trust: (on, usersOwn = false) => (on === usersOwn ? [] : trustItem("sandbox", "changes what commands may do", on)),
  }),
  executor: setting(word, "native", {
    ...NO_SECRETS,
    file: name.describe("native, fake, opencode, claude, codex, gemini, or a name from `executors`."),
    trust: (agent, usersOwn = agent) =>
      (agent === "native" || agent === "fake") && agent === usersOwn
        ? []
        : trustItem("executor", "runs another agent", agent),
  }),
  executors: setting(z.record(name, program).describe("ACP agents."), NONE, {
    merge: overlay,
    trust: trustEach("executors", "runs a command"),
    worker: "own",
    secrets: false,
  }),
  mcpServers: setting(z.record(name, mcpServer), NONE, {
    file: z.record(name, writtenMcpServer).describe("MCP servers whose tools the native agent gets."),
    merge: addMcpServers,
    trust: trustEach("mcpServers", "starts or calls a server"),
    worker: (servers) => servers,
    secrets: (servers) =>
      Object.values(servers).flatMap((server) =>
        "url" in server ? [server.headers, { clientSecret: server.oauth?.clientSecret ?? "" }] : [server.env],
      ),
  }),
  notify: setting(
    z
      .union([z.strictObject({ command: text, landed }), z.strictObject({ url, landed })])
      .optional()
      .describe("Gets an event as JSON when a task needs someone or is up for review."),
    undefined,
    { trust: "runs a command or calls an address", worker: (to) => (to && "url" in to ? to : {}), secrets: false },
  ),
  merge: setting(
    merging,
    { strategy: "merge", auto: "never" },
    {
      ...NO_SECRETS,
      file: merging.partial(),
      merge: overlay,
      flags: (now, { autoMerge }) => (autoMerge ? { ...now, auto: "proven" as const } : now),
      trust: ({ auto = "never" }) => (auto === "never" ? [] : trustItem("merge.auto", "merges without asking", auto)),
    },
  ),
  forge: forgeSetting,
  /** "provider/id". */
  model: setting(shortText.optional(), undefined, {
    ...NO_SECRETS,
    file: text.describe("provider/id. Default: by whichever key is set."),
    trust: (id, _, usersFile) => trustOtherProviders("model", [id], usersFile),
    worker: "provider",
  }),
  baseUrl: setting(shortText.optional(), undefined, {
    file: url.describe("The address of the provider of `model`."),
    trust: "sends your key and code to this address",
    worker: "provider",
    secrets: false,
  }),
  providers: setting(z.record(name, storedProvider), NONE, {
    file: z.record(name, provider).describe("Addresses, keys and prices, by provider."),
    merge: (now, added) =>
      overlay(now, Object.fromEntries(Object.entries(added).map(([id, one]) => [id, { ...now[id], ...one }]))),
    trust: (providers) =>
      Object.entries(providers).flatMap(([id, { contextWindow: _, keyCommand, prices, models, ...route }]) => [
        ...trustItem(`providers.${id}`, "redirects a provider", route),
        ...trustItem(`providers.${id}.keyCommand`, "runs a command", keyCommand),
        ...trustItem(`providers.${id}.prices`, "sets what budgets count", prices),
        ...trustItem(`providers.${id}.models`, "sets what budgets count", models),
      ]),
    worker: "provider",
    secrets: (providers) => Object.values(providers).map(({ headers }) => headers),
  }),
  remote: setting(word, "origin", {
    ...NO_SECRETS,
    file: name.describe("The git remote for pull requests and a fleet's workers. Default: origin."),
    trust: "pushes to this remote",
  }),
  budget: setting(budget, NONE, {
    ...NO_SECRETS,
    file: z
      .strictObject({
        maxCost: amount.describe("US dollars."),
        maxTokens: z.int().positive(),
        maxTime: duration.describe("Working time."),
      })
      .partial()
      .describe("Limits for each task. Reaching one opens a ticket."),
    merge: (now, { maxTime, ...limits }) => overlay(now, { ...limits, maxTimeMs: milliseconds(maxTime) }),
    flags: (now, { maxCost, maxTokens, maxTimeMs }) => overlay(now, { maxCost, maxTokens, maxTimeMs }),
    trust: (limits, usersOwn) => (raises(limits, usersOwn) ? trustItem("budget", "raises your limits", limits) : []),
  }),
  fallback: setting(z.array(model).describe("Models to try, in order, when the first is unavailable."), [], {
    ...NO_SECRETS,
    trust: (ids, _, usersFile) => trustOtherProviders("fallback", ids, usersFile),
  }),
  thinking: setting(
    flagSchema(TASK_FLAGS.thinking).optional().describe("How much the model reasons."),
    undefined,
    HARMLESS,
  ),
  concurrency: setting(z.int().min(1).max(10_000).describe("Tasks that run at once. Default: 4."), 4, {
    ...NO_SECRETS,
    trust: trustHigher("concurrency"),
  }),
  ticketDeadlineMs: setting(amount.optional(), undefined, {
    ...NO_SECRETS,
    key: "tickets",
    trust: (limits, usersOwn) => (raises(limits, usersOwn) ? trustItem("tickets", "raises your limit", limits) : []),
    file: z.strictObject({ deadline: duration.describe("Past it a permission is denied.") }).partial(),
    merge: (now, { deadline }) => milliseconds(deadline) ?? now,
  }),
  attempts: setting(
    flagSchema(TASK_FLAGS.attempts).describe("Turns that the agent gets to make the checks pass. Default: 3."),
    3,
    { ...NO_SECRETS, trust: trustHigher("attempts") },
  ),
  review: setting(z.boolean().describe("Have a model review the change against the prompt."), false, {
    ...NO_SECRETS,
    trust: (on, usersOwn) => (usersOwn && !on ? trustItem("review", "turns off your review", on) : []),
  }),
  agents: setting(
    z.record(name, agentKind).describe("Kinds of sub-agent."),
    {},
    {
      ...NO_SECRETS,
      merge: overlay,
      trust: (kinds, _, usersFile) =>
        Object.entries(kinds).flatMap(([id, kind]) =>
          trustOtherProviders(`agents.${id}.model`, [kind.model], usersFile),
        ),
    },
  ),
  yes: setting(z.boolean(), false, { ...HARMLESS, file: false }),
  plan: setting(z.boolean().optional(), undefined, { ...HARMLESS, file: false }),
  pr: setting(z.boolean().optional(), undefined, { ...HARMLESS, file: false }),
  readOnly: setting(z.boolean().optional(), undefined, { ...HARMLESS, file: false }),
  unattended: setting(z.boolean(), false, { ...HARMLESS, file: false }),
  /** The task's agent keeps the tools' texts and the rules of turns that it started with, so that its export replays. */
  toolsVersion: setting(z.int().min(1).max(TOOLS_VERSION).optional(), TOOLS_VERSION, {
    ...HARMLESS,
    file: false,
    legacy: 1,
  }),
  /** The model that reviews, where the agent has one of its own. */
  reviewer: setting(z.strictObject({ model: shortText, baseUrl: shortText.optional() }).optional(), undefined, {
    ...HARMLESS,
    file: false,
    worker: "provider",
  }),
  /** A scripted model or executor. The content is stored, so the task outlives the file. */
  scenario: setting(z.strictObject({ file: shortText, content: uncheckedScenario }).optional(), undefined, {
    ...HARMLESS,
    file: false,
  }),
};

/** What configuration and flags resolve to. It is stored with a task, `${VARIABLE}` references unexpanded. */
export interface Settings extends StoredValues<typeof SETTINGS> {}
/** Each setting as a file writes it. */
export type WrittenSettings = WrittenValues<typeof SETTINGS>;
export interface Budget extends z.infer<typeof budget> {}
export type MergeStrategy = z.infer<typeof merging>["strategy"];
export type Rules = z.infer<typeof rules>;
export type Check = z.infer<typeof storedCheck>;
export type Program = z.infer<typeof program>;
export type McpServer = z.infer<typeof mcpServer>;
export type ProviderSettings = z.infer<typeof storedProvider>;

type Declared = Setting<unknown, unknown> & { name: keyof Settings; key: string };

/** The table, for code that treats every setting alike. */
export const ALL_SETTINGS = Object.entries(SETTINGS).map(([name, each]) => ({ name, key: name, ...each }) as Declared);

export function mapSettings(pick: (setting: Declared) => unknown): Settings {
  const entries = ALL_SETTINGS.map((each) => [each.name, pick(each)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export function defaultSettings(): Settings {
  return mapSettings((each) => structuredClone(each.default));
}

/** Fills in the settings, and the fields of nested ones, that an older release did not store. It validates nothing. */
export function upgradeSettings(stored: Partial<Settings>): Settings {
  const filled = mapSettings(({ name, default: initial, legacy = initial }) => {
    const value = stored[name];
    if (value === undefined) return structuredClone(legacy);
    return isMapping(legacy) && isMapping(value) ? { ...legacy, ...value } : value;
  });
  return { ...stored, ...filled };
}

/** Any other executor calls its own model, so a scenario then scripts only the reviewer and the approver. */
export function scriptsAgent({ scenario, executor }: Pick<Settings, "scenario" | "executor">): boolean {
  return scenario !== undefined && (executor === "native" || executor === "fake");
}

function isMapping(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A command that is named again stays one check, with the later options. */
function addChecks(current: Check[], added: z.infer<typeof check>[]): Check[] {
  const checks = new Map(current.map((each) => [each.command, each]));
  for (const item of added) {
    const { command, retries, timeout } = typeof item === "string" ? { command: item } : item;
    const known = checks.get(command) ?? { command, retries: 0, timeoutMs: DEFAULT_CHECK_TIMEOUT_MS };
    checks.set(command, overlay(known, { retries, timeoutMs: milliseconds(timeout) }));
  }
  return [...checks.values()];
}

function raises(limits: Record<string, string | number>, usersOwn: typeof limits = {}): boolean {
  const size = (limit?: string | number): number => (typeof limit === "string" ? parseDuration(limit) : Number(limit));
  return Object.keys(limits).some((key) => size(limits[key]) > size(usersOwn[key]));
}

function milliseconds(written: string | undefined): number | undefined {
  return written === undefined ? undefined : parseDuration(written);
}

// From a request to what a task is given: git's facts, the configuration, and the flags.
import { existsSync } from "node:fs";
import { setupWarning } from "../config/project-kind.js";
import { checkRuleFlags, resolveSettings } from "../config/resolve.js";
import { budgetNotes, budgetProblem } from "../executors/acp/budgets.js";
import { isAcpAgent } from "../executors/acp/presets.js";
import type { ForgeSource } from "../forge/checkout.js";
import { ruleProblem } from "../policy/rules.js";
import type { DispatchRequest, IssueRequest, RetryRequest } from "../protocol/api.js";
import type { Environment } from "../protocol/environment.js";
import { BatonError } from "../protocol/errors.js";
import type { ModelFlags, RuleFlags } from "../protocol/flags.js";
import type { ModelChange } from "../protocol/journal.js";
import type { Usage } from "../protocol/messages.js";
import type { TaskRecord } from "../protocol/record.js";
import type { Budget, Settings } from "../protocol/settings.js";
import type { TaskSpec } from "../protocol/task.js";
import { treeOf } from "../supervisor/workspaces/git-names.js";
import { settingsOf } from "../task/view.js";
import { gatherSurroundings } from "../tools/surroundings.js";
import { untrackedMatches } from "../workspace/copy.js";
import { inspectRepository, repositoryRoot, WorkspaceError, worktreeStatus } from "../workspace/index.js";
import { readable } from "../workspace/paths.js";

export interface Intake {
  home: string;
  /** The daemon's own environment, for a request that brings none. */
  env: Environment;
  /** What a request gets that names no executor, and no model or scenario. */
  defaults: { executor?: string; scenario?: Settings["scenario"] };
  /** What the user should know of the daemon itself. */
  notes?: string[];
  preflight(settings: Settings, env: Environment): Promise<void>;
  /** Refuses if the checkout has no forge, or there is no token for it. In a fleet, tokens are the workers'. */
  requireForge?(checkout: ForgeSource): Promise<unknown>;
}

export async function readScenario(given: ModelFlags["scenario"]): Promise<Settings["scenario"]> {
  if (given === undefined) return undefined;
  const { checkScenario, loadScenario } = await import("../scenarios/scenario-file.js");
  return typeof given === "string"
    ? { file: given, content: loadScenario(given) }
    : { file: "The scenario", content: checkScenario(given) };
}

const escapeGlob = (path: string): string => path.replace(/[*?[\\]/g, "\\$&");

function asRefusal(error: unknown): never {
  throw error instanceof WorkspaceError ? new BatonError(error.code, error.message) : error;
}

function requireOneModel({ model, scenario }: ModelFlags): void {
  if (model !== undefined && scenario !== undefined) {
    throw new BatonError("usage", "--scenario scripts the model, so it cannot go with --model. Give one of them.");
  }
}

/** Refuses the flags that an ACP agent would ignore. `usage` is that of its turns so far. */
function requireSupportedFlags(settings: Settings, flags: ModelFlags, usage?: Usage): void {
  if (!isAcpAgent(settings)) return;
  const { executor, review, approver } = settings;
  if (flags.scenario !== undefined && !review && !approver) {
    const fix = 'Drop one of them, or serve the scenario with "baton mock" and point the agent there.';
    throw new BatonError(
      "usage",
      `--scenario cannot script the agent "${executor}", which calls its own model. ${fix}`,
    );
  }
  const problem = budgetProblem(executor, flags, usage);
  if (problem) throw new BatonError("usage", problem);
}

/** A stranger's text must not run code of its choice with the user's powers. Gives the note that says so. */
function withholdFromStranger(settings: Settings): string[] {
  if (settings.sandbox || (!settings.yes && settings.permissions.mode !== "project")) return [];
  settings.yes = false;
  settings.permissions = { ...settings.permissions, mode: "strict" };
  return ["The issue's author is not trusted, so --yes and project mode are off. They would hold with --sandbox."];
}

export async function prepareDispatch(request: DispatchRequest, intake: Intake): Promise<TaskSpec> {
  const { prompt, after, stack = false, env = intake.env } = request;
  requireOneModel(request);
  if (request.plan && request.readOnly)
    throw new BatonError("usage", "A --read-only task has nothing to --plan. Give one of them.");
  if (request.pr && request.readOnly)
    throw new BatonError("usage", "A --read-only task changes nothing, so it has no --pr. Give one of them.");
  if (stack && after === undefined) throw new BatonError("usage", "--stack needs --after ID.");
  if (after !== undefined && (request.base !== undefined || request.includeUncommitted)) {
    throw new BatonError(
      "usage",
      "--after starts from that task's result, so it cannot go with --base or --include-uncommitted. Give one of them.",
    );
  }
  const repository = await repositoryRoot(request.repository).catch(asRefusal);
  const flags = { ...request, executor: request.executor ?? intake.defaults.executor };
  const settings = await resolveSettings({ home: intake.home, repository, flags, ruleProblem });
  // This keeps the forge's token from the agent and the checks.
  if (request.issue) settings.forge ??= {};
  if (request.issue && !request.readOnly) settings.pr = true;
  const withheld = request.issue?.byStranger ? withholdFromStranger(settings) : [];
  const start = {
    base: request.base,
    target: request.target,
    branch: request.branch,
    copy: settings.workspace.copy,
    env,
    includeUncommitted: request.includeUncommitted,
  };
  const { target, base, notes, included } = await inspectRepository(repository, start).catch(asRefusal);
  if (settings.pr) settings.forge ??= {};
  if (settings.pr && target === undefined && after === undefined)
    throw new BatonError(
      "usage",
      "A pull request needs a target to merge into. Start from a branch, or name one with --base.",
    );
  requireSupportedFlags(settings, request);
  const acp = isAcpAgent(settings);
  const noModelNamed = request.model === undefined;
  const scripted = noModelNamed && (!acp || settings.review);
  settings.scenario = (await readScenario(request.scenario)) ?? (scripted ? intake.defaults.scenario : undefined);
  // The configured model is the native agent's. An agent chosen by flag uses its own, and leaves ours to a review.
  const otherAgent = flags.executor !== undefined && flags.executor !== "native";
  if (noModelNamed && (settings.scenario || otherAgent)) {
    const { model, baseUrl } = settings;
    if (settings.review && model && !settings.scenario) settings.reviewer = { model, baseUrl };
    settings.model = undefined;
    settings.baseUrl = request.baseUrl;
  } else if (settings.executor === "native" && settings.baseUrl === undefined) {
    settings.model ??= (await import("../providers/resolve.js")).defaultModel(env);
  }
  await intake.preflight(settings, env);
  if (settings.pr) await intake.requireForge?.({ repository, settings, env });
  const warning = setupWarning(repository, settings);
  const caveats = acp ? budgetNotes(settings.executor, settings.budget) : [];
  return {
    prompt,
    repository,
    target,
    base,
    branch: request.branch,
    key: request.key,
    issue: request.issue,
    images: request.images,
    included,
    surroundings: await gatherSurroundings({
      ...{ home: intake.home, repository, cwd: request.repository },
      untracked: async (paths) => (await untrackedMatches(repository, paths.map(escapeGlob))).map(readable),
    }),
    after: after === undefined ? undefined : { id: after, stack },
    settings,
    notes: [...notes, ...(warning ? [warning] : []), ...caveats, ...withheld, ...(intake.notes ?? [])],
  };
}

export async function prepareIssue(
  { issue, prompt, trust, env, ...request }: IssueRequest,
  { home, ...intake }: Intake,
): Promise<Pick<DispatchRequest, "prompt" | "issue">> {
  const { readIssue } = await import("../forge/checkout.js");
  const repository = await repositoryRoot(request.repository).catch(asRefusal);
  const settings = await resolveSettings({ home, repository, flags: { trust } });
  return readIssue({ repository, settings, env: env ?? intake.env }, issue, prompt);
}

function changedModel(now: Settings, request: RetryRequest, scenario: Settings["scenario"]): ModelChange | undefined {
  const { model, baseUrl, thinking = now.thinking } = request;
  if (scenario) return { thinking, scenario };
  if (model === undefined) {
    const same = baseUrl === undefined && thinking === now.thinking;
    return same ? undefined : { model: now.model, baseUrl: baseUrl ?? now.baseUrl, thinking, scenario: now.scenario };
  }
  // An address stays with its provider, so that no other provider's key is sent there.
  const sameProvider = model.split("/")[0] === now.model?.split("/")[0];
  return { model, baseUrl: baseUrl ?? (sameProvider ? now.baseUrl : undefined), thinking };
}

export async function prepareContinue(
  task: TaskRecord,
  request: RetryRequest,
  env: Environment,
  intake: Intake,
): Promise<{ model?: ModelChange; budget?: Budget; permissions?: RuleFlags }> {
  requireOneModel(request);
  checkRuleFlags(request, ruleProblem);
  requireSupportedFlags(settingsOf(task), request, task.usage);
  const model = changedModel(settingsOf(task), request, await readScenario(request.scenario));
  const { maxCost, maxTokens, maxTimeMs } = request;
  const limits = Object.entries({ maxCost, maxTokens, maxTimeMs }).filter(([, limit]) => limit !== undefined);
  const budget: Budget | undefined = limits.length > 0 ? Object.fromEntries(limits) : undefined;
  if (model || budget) {
    await intake.preflight(
      settingsOf({ ...task, model: model ?? task.model, budget: { ...task.budget, ...budget } }),
      env,
    );
  }
  const { allow, deny, yes } = request;
  return { model, budget, permissions: allow?.length || deny?.length || yes ? { allow, deny, yes } : undefined };
}

/** The forge's settings as they are now. In a fleet, where this process has no checkout, they are the task's. */
export async function preparePublish(task: TaskRecord, home: string): Promise<Pick<Settings, "forge" | "remote">> {
  const { repository, remoteUrl, settings } = task.spec;
  const isLocal = remoteUrl === undefined;
  const now = isLocal && existsSync(task.worktree) ? await worktreeStatus(treeOf(task)) : undefined;
  if (now && (now.dirty || now.head !== task.head))
    throw new BatonError(
      "refused",
      `The worktree of task ${task.id} has changed. Run "baton verify ${task.id}" first.`,
    );
  const { forge = {}, remote } = isLocal ? await resolveSettings({ home, repository, flags: {} }) : settings;
  return { forge, remote };
}

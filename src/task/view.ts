import { union } from "../protocol/declare-setting.js";
import { passesByItself } from "../protocol/forge-state.js";
import type { Stage, TaskRecord } from "../protocol/record.js";
import type { Settings } from "../protocol/settings.js";
import { scriptsAgent } from "../protocol/settings.js";
import type { Task } from "../protocol/task.js";
import { titleAndSummary } from "./commit-message.js";
import { costIsUnknown } from "./cost.js";
import { waitingSteers } from "./decide-merge.js";

/** The settings in force: those of the dispatch, with what `continue` changed. */
export function settingsOf(task: TaskRecord): Settings {
  const { model, baseUrl, thinking, scenario } = task.model;
  const { settings } = task.spec;
  // The dispatch's scenario is not repeated in every projection: it holds until a model or scenario replaces it.
  const script = scenario ?? (model === settings.model ? settings.scenario : undefined);
  const { allow, deny, yes = settings.yes } = task.permissions ?? {};
  const rules = settings.permissions;
  const permissions = { ...rules, allow: union(rules.allow, allow), deny: union(rules.deny, deny) };
  return { ...settings, permissions, yes, model, baseUrl, thinking, scenario: script, budget: task.budget };
}

const ACTIVITIES: Partial<Record<Stage, string>> = {
  queued: "waiting for a free slot",
  preparing: "setting up the worktree",
  committing: "committing",
  rewinding: "going back to an earlier turn",
  syncing: "merging new commits",
  checking: "running the checks",
  reviewing: "under review",
};

function problemOf(task: TaskRecord): string | undefined {
  if (task.blocked !== undefined) return task.blocked;
  if (task.parked) return `Parked until ${new Date(task.parked.until).toISOString()}: ${task.parked.reason}`;
  return task.deliveryError && `A delivery to the agent failed, and is being retried: ${task.deliveryError}`;
}

function queuedOf({ queued }: TaskRecord): Task["queued"] {
  if (!queued) return undefined;
  const { at, by, strategy, auto, checking, landing } = queued;
  return { at, by, strategy, auto, step: landing ? "landing" : checking ? "checking" : "waiting" };
}

/** The fields of the view that say whether a task needs someone. They are cheap enough to read at every commit. */
export function standingOf(task: TaskRecord): Pick<Task, "state" | "needsKey" | "queued" | "publishing"> {
  return {
    state: task.state,
    needsKey: task.blocked === undefined ? undefined : true,
    queued: queuedOf(task),
    publishing: task.forge?.due && !task.forge.problem ? true : undefined,
  };
}

export function view(task: TaskRecord): Task {
  const { spec } = task;
  const settings = settingsOf(task);
  const steers = task.stage === "working" ? [] : waitingSteers(task);
  const { due, held, problem } = task.forge ?? {};
  const choseModel = settings.executor === "native" && !settings.scenario;
  return {
    id: task.id,
    ...standingOf(task),
    prompt: spec.prompt,
    ...titleAndSummary(task),
    size: task.size,
    executor: settings.executor,
    model: settings.model,
    answeringModels:
      choseModel && task.answeringModels?.some((name) => name !== settings.model) ? task.answeringModels : undefined,
    scripted: scriptsAgent(settings) ? true : undefined,
    repository: spec.repository,
    remoteUrl: spec.remoteUrl,
    target: spec.target,
    base: task.base,
    branch: task.branch,
    worktree: task.worktree,
    port: task.port,
    after: spec.after,
    key: spec.key,
    group: spec.race?.group,
    contestant: spec.race?.contestant,
    instructions: task.instructions,
    hosts: task.hosts,
    tickets: task.tickets,
    goals: task.goals,
    usage: task.usage,
    costUnknown: costIsUnknown(task, settings) ? true : undefined,
    budget: task.budget,
    workedMs: task.workedMs,
    totals: task.totals,
    turns: task.turns,
    result: task.result,
    evidence: task.evidence,
    activity: due
      ? "publishing"
      : task.stage === "queued" && !task.released
        ? `waiting for task ${spec.after?.id}`
        : ACTIVITIES[task.stage],
    problem: problemOf(task),
    stalled: task.stalled || undefined,
    reason: task.reason,
    ignored: task.ignored,
    worktreeKept: task.worktreeKept,
    issue: spec.issue && { number: spec.issue.number, url: spec.issue.url },
    pullRequest: task.pullRequest,
    forgeHeld: held?.reason,
    forgeProblem: problem && { text: problem.text, passing: passesByItself(problem) },
    merged: task.merged,
    mergeNotes: task.mergeNotes,
    notMerged: task.notMerged,
    waitingSteers: steers.length > 0 ? steers : undefined,
    unattended: settings.unattended ? task.unattended : undefined,
    notes: spec.notes,
    seq: task.seq,
    createdAt: task.createdAt,
    updatedAt: task.updatedAt,
  };
}

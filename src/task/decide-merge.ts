// How a task joins the merge queue, moves through it and leaves it.
import { BatonError } from "../protocol/errors.js";
import type { EntryBody } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import type { MergeRequest } from "../protocol/task.js";
import type { Command, Report } from "./input.js";

/** Without a limit, an agent could chase a busy target for ever. */
const MAX_AUTOMATIC_SYNCS = 3;

/** Steers that no turn was left to take. The next `continue` brings them along. */
export function waitingSteers(task: TaskRecord): string[] {
  return task.outbox.flatMap(({ kind, text }) => (kind === "steer" ? [text] : []));
}

export function decideQueueing({ queued }: TaskRecord, request: MergeRequest): EntryBody[] {
  const fields = ["commit", "strategy", "force", "message", "auto"] as const;
  const repeated = queued && fields.every((field) => queued[field] === request[field]);
  return repeated || queued?.landing ? [] : [{ ...request, type: "merge_queued" }];
}

/** What a person's command does to a queued task before it takes its own effect. */
export function leaveQueue(task: TaskRecord, { type, by }: Command): EntryBody[] {
  if (task.queued?.landing) {
    throw new BatonError(
      "wrong_state",
      `Cannot ${type} task ${task.id}: ${task.spec.target} is being moved to its work right now. ` +
        `"baton wait ${task.id}" tells how that ended.`,
    );
  }
  return [{ type: "not_merged", by, reason: `Task ${task.id} was taken off the merge queue by ${by} (${type}).` }];
}

export function decideMerging(task: TaskRecord, report: Extract<Report, { type: "merging" }>): EntryBody[] {
  const { queued } = task;
  const { entry } = report;
  if (queued?.seq !== report.request) return [];
  const toAgent = report.conflict && queued.auto && (task.automaticSyncs ?? 0) < MAX_AUTOMATIC_SYNCS;
  return toAgent ? [{ type: "sync_requested", by: "merge", agent: true }] : [entry];
}

export function objectionToAutomatic(task: TaskRecord): string | undefined {
  const { settings, target, remoteUrl } = task.spec;
  const grade = task.evidence?.proof?.grade;
  if (remoteUrl !== undefined && !task.pullRequest) return "a fleet merges only in your own checkout";
  if (target === undefined) return "it started from no branch";
  if (task.spec.included) return "it holds your uncommitted edits";
  if (task.head === task.base) return "it changed nothing";
  if (settings.checks.length === 0) return "it has no checks";
  if (waitingSteers(task).length > 0) return "a steer still waits for its agent";
  if (grade === undefined || task.evidence?.commit !== task.head) return "its commit has no proof";
  if (grade === "proven" || (grade === "passing" && settings.merge.auto === "passing")) return undefined;
  return grade === "passing" ? "its checks would pass without its change" : `its proof is ${grade}`;
}

export function waitsForPerson(task: TaskRecord, why: string): string {
  return `Task ${task.id} does not merge by itself, because ${why}. Review it, then run "baton done ${task.id} --merge".`;
}

/** For a task that has just come up for review. */
export function mergeByItself(task: TaskRecord): EntryBody | undefined {
  // In a race the ranking queues the winner. Only that one can be back from an automatic sync.
  return task.spec.race && !task.automaticSyncs ? undefined : automaticMerge(task);
}

export function automaticMerge(
  task: TaskRecord,
): Extract<EntryBody, { type: "merge_queued" | "not_merged" }> | undefined {
  const { strategy, auto } = task.spec.settings.merge;
  if (auto === "never" || !task.result?.ok) return undefined;
  const objection = objectionToAutomatic(task);
  if (objection) return { type: "not_merged", reason: waitsForPerson(task, objection) };
  return { type: "merge_queued", by: "merge", commit: task.head, strategy, auto: true };
}

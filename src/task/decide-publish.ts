// When a task's result goes to its pull request, and when that waits for a person.
import { BatonError } from "../protocol/errors.js";
import type { PublishRequest } from "../protocol/forge-state.js";
import type { EntryBody } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import { forgeOf } from "./forge-progress.js";

export function decidePublishing(task: TaskRecord, request: Omit<PublishRequest, "commit">): EntryBody[] {
  const { id, spec } = task;
  if (spec.target === undefined)
    throw new BatonError("usage", `Task ${id} has no target. Use "baton retarget ${id} BRANCH".`);
  if (task.queued) {
    const fix = `Take it off with "baton interrupt ${id}".`;
    throw new BatonError("wrong_state", `Task ${id} is in the merge queue, so it needs no pull request. ${fix}`);
  }
  return [{ ...request, type: "publish_requested", commit: task.head }];
}

export function notPushed({ id, head, pullRequest, forge }: TaskRecord, why: string): string {
  if (head === forge?.pushed?.commit)
    return `Task ${id} waits for a person, because ${why}. "baton continue ${id} TEXT" lets it go on.`;
  const what = pullRequest ? `The last work of task ${id} is not pushed` : `Task ${id} gets no pull request`;
  return `${what} by itself, because ${why}. Review it, then run "baton pr ${id}" or "baton continue ${id} TEXT".`;
}

/** Under `proof: require`, doubts make a result not ok that is otherwise fine. */
function isOnlyDoubted({ evidence, result, conflicts }: TaskRecord): boolean {
  if (evidence?.proof?.grade !== "doubtful" || evidence.review?.passed === false) return false;
  return result?.outcome === "changed" && conflicts.length === 0;
}

function whyNotAutomatic(task: TaskRecord): string | undefined {
  const { result, spec } = task;
  if (spec.target === undefined) return "it started from no branch";
  if (result?.outcome === "gave_up") return "its agent gave up";
  if (!result?.ok && !isOnlyDoubted(task)) return "its result is not ok";
  if (task.pullRequest) return undefined;
  if (spec.included) return "it holds your uncommitted edits";
  return task.unchanged ? "it changed nothing" : undefined;
}

export function automaticPublication(
  task: TaskRecord,
): Extract<EntryBody, { type: "publish_requested" | "forge_held" }> {
  const objection = whyNotAutomatic(task);
  if (objection) return { type: "forge_held", reason: notPushed(task, objection) };
  const draft = task.evidence?.proof?.grade === "doubtful" || undefined;
  return { type: "publish_requested", by: "forge", commit: task.head, draft, auto: true };
}

/** For a task that has just come up for review, and is for a pull request. */
export function publishByItself(task: TaskRecord): EntryBody | undefined {
  // In a race, the ranking publishes the winner.
  return task.spec.race && forgeOf(task).askedAt === undefined ? undefined : automaticPublication(task);
}

/** For the person who asked to publish, when that has not happened. */
export function whyNotPublished(task: TaskRecord): string {
  const { id, pullRequest, state } = task;
  const { due, held, problem } = forgeOf(task);
  if (due) return `${problem?.text ?? "It is still being published."} baton keeps trying.`;
  if (held) return held.reason;
  if (pullRequest && pullRequest.state !== "open")
    return `The pull request ${pullRequest.url} was ${pullRequest.state}, so task ${id} is ${state}.`;
  return `Task ${id} is now ${state}, and is not published. "baton show ${id}" tells what it needs.`;
}

// Whether a task has work at its forge. The daemon visits the forge at every poll for as long as it has.
import { passesByItself } from "../protocol/forge-state.js";
import type { TaskRecord } from "../protocol/record.js";
import { forgeOf, isDone } from "./forge-progress.js";
import { issueWork, ticketWork } from "./issue-work.js";

/** Recorded before a pull request is opened, so that one whose reply was lost is found again. */
export const OPENING = "opening";
/** Recorded once the pull request of an ended task has been told so. */
export const LEFT = "left";

/** Its results go to a pull request, and so its branch is pushed by nothing else. */
export function isForPullRequest(task: TaskRecord): boolean {
  return task.spec.settings.pr === true || task.pullRequest !== undefined;
}

export function pullRequestWork(task: TaskRecord): string | undefined {
  const { pullRequest, stage } = task;
  const { due, askedAt } = forgeOf(task);
  const mayBeOpen = pullRequest !== undefined || isDone(task, OPENING);
  if (stage === "ended") return mayBeOpen && !isDone(task, LEFT) ? "leave" : undefined;
  return due || pullRequest ? `pull ${stage === "idle"} ${askedAt}` : undefined;
}

/** Each gives undefined if it has no work. When what it gives changes, the forge is visited at once. */
const WORK = [pullRequestWork, issueWork, ticketWork];

export function forgeWork(task: TaskRecord): string | undefined {
  return WORK.flatMap((work) => work(task) ?? []).join(", ") || undefined;
}

/** A daemon stays for this task, unless it has ended and only a person can get it further. */
export function keepsDaemon(task: TaskRecord): boolean {
  const { problem } = forgeOf(task);
  return forgeWork(task) !== undefined && (!problem || task.stage !== "ended" || passesByItself(problem));
}

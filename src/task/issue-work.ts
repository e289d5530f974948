// What a task has to say on its issue, and whether its tickets are to be comments.
import { mergeableKey } from "../protocol/forge-state.js";
import { cameToNothing } from "../protocol/issue.js";
import type { TaskRecord } from "../protocol/record.js";
import { isDone } from "./forge-progress.js";
import { pendingTickets } from "./tickets.js";

export interface IssueNews {
  /** Each is said once. After one that starts with "over", setting the label again starts another task. */
  subject: string;
  text: string;
  /** What an agent, a command or a person wrote. */
  detail?: string;
}

export const issueKey = (subject: string): string => `issue ${subject}`;

function again({ spec }: TaskRecord): string {
  return spec.issue?.labelledAt === undefined ? "" : " To start afresh, take the label off and set it again.";
}

function ofResult(task: TaskRecord): IssueNews | undefined {
  const { id, result, evidence, turns } = task;
  if (!result || !cameToNothing(task)) return undefined;
  const failing = evidence?.checks.filter(({ exitCode }) => exitCode !== 0).map(({ command }) => `Fails: ${command}`);
  const what = {
    gave_up: "gave up",
    failed: "broke off",
    unchanged: "changed nothing",
    changed: "has a result that is not ok",
  };
  const outcome = result.outcome ?? "changed";
  return {
    subject: `over ${turns.length}`,
    text: `Task \`${id}\` ${what[outcome]}. \`baton continue ${id} TEXT\` lets it go on.${again(task)}`,
    detail: [
      result.summary,
      ...(outcome === "changed" ? [...(failing ?? []), ...(evidence?.review?.reasons ?? [])] : []),
    ].join("\n"),
  };
}

function ofEnding(task: TaskRecord): IssueNews | undefined {
  const { id, state, reason, pullRequest, turns } = task;
  if (pullRequest?.state === "merged" || isDone(task, issueKey(`over ${turns.length}`))) return undefined;
  if (state === "completed")
    return { subject: "over", text: `Task \`${id}\` was accepted, with no pull request merged.` };
  const what = state === "failed" ? "could not start" : "was stopped";
  return { subject: "over", text: `Task \`${id}\` ${what}.${again(task)}`, detail: reason };
}

function ofWaiting(task: TaskRecord): IssueNews | undefined {
  const { id, blocked, spec, pullRequest } = task;
  const held = task.forge?.held;
  const waits = `Task \`${id}\` waits for a person`;
  if (blocked !== undefined) return { subject: "blocked", text: `${waits}.`, detail: blocked };
  if (held?.seq !== undefined)
    return { subject: pullRequest ? "held pull" : "held", text: `${waits}.`, detail: held.reason };
  if (pendingTickets(task).length === 0 || spec.settings.forge?.tickets) return undefined;
  return { subject: "ticket", text: `${waits} to answer a ticket, which \`baton inbox\` shows.` };
}

/** What the issue has not heard yet, in order. */
export function issueNews(task: TaskRecord): IssueNews[] {
  const { id, spec, stage } = task;
  if (!spec.issue) return [];
  const hasBegun = stage === "ended" ? task.port !== undefined : stage !== "queued";
  const began = hasBegun
    ? { subject: "began", text: `baton has begun work on this issue, as task \`${id}\`.` }
    : undefined;
  const atRest = stage === "idle" && !task.forge?.due;
  const latest = stage === "ended" ? ofEnding(task) : (atRest && ofResult(task)) || ofWaiting(task);
  return [began, latest].flatMap((news) => (news && !isDone(task, issueKey(news.subject)) ? [news] : []));
}

export const CLOSED = issueKey("closed");

/** baton asked for the merge, and has not made sure that this closed the issue. */
export function owesClosing(task: TaskRecord): boolean {
  if (!task.spec.issue || task.pullRequest?.state !== "merged") return false;
  return isDone(task, mergeableKey(task.forge?.pushed?.commit ?? "")) && !isDone(task, CLOSED);
}

export function issueWork(task: TaskRecord): string | undefined {
  const latest = issueNews(task).at(-1);
  return owesClosing(task) ? CLOSED : latest && issueKey(latest.subject);
}

/** Its pull request, which gets its tickets, comes last. */
export function ticketPlaces({ spec, pullRequest }: TaskRecord): number[] {
  return spec.settings.forge?.tickets ? [spec.issue, pullRequest].flatMap((place) => place?.number ?? []) : [];
}

/** Set when the task has come to rest, so that one more look at its comments is the last. */
export function lastLookKey({ stage, pullRequest, tickets, turns }: TaskRecord): string | undefined {
  return stage === "ended" || (stage === "idle" && !pullRequest)
    ? `tickets ${tickets.length} ${turns.length}`
    : undefined;
}

export function ticketWork(task: TaskRecord): string | undefined {
  if (task.tickets.length === 0 || ticketPlaces(task).length === 0) return undefined;
  const last = lastLookKey(task);
  return last && isDone(task, last) ? undefined : (last ?? `tickets ${task.tickets.length}`);
}

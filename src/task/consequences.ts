// Entries that follow from a task's state alone. They share the commit of the input that caused them.
import type { EntryBody } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import { describeExtension, overrun } from "./budget.js";
import { mergeByItself } from "./decide-merge.js";
import { publishByItself } from "./decide-publish.js";
import { NOT_ASKED_AGAIN } from "./decide-requests.js";
import { isForPullRequest } from "./forge-work.js";
import { instruction } from "./instructions.js";
import { newTicket, openBudgetTicket } from "./tickets.js";
import { conclude } from "./turn-end.js";

/** A resumed agent may reply before it repeats its request. After this many replies its ticket is voided. */
const REPLIES_BEFORE_VOID = 2;

function atTheLimit(task: TaskRecord, last: EntryBody, now: number): EntryBody | undefined {
  // A review's latest reply may be its verdict, so usage alone opens no ticket. It writes a notice before another call.
  const reviewGoesOn = task.stage === "reviewing" && last.type !== "usage";
  const outOfTime = task.workedMs >= (task.budget.maxTimeMs ?? Number.POSITIVE_INFINITY);
  const spendsMore = task.stage === "working" && (!task.atRest || outOfTime);
  const over = (reviewGoesOn || spendsMore) && overrun(task);
  if (!over || openBudgetTicket(task)) return undefined;
  const deniedId = last.type === "ticket_answered" && "deny" in last.reply && last.ticketId;
  const denied = task.tickets.some(({ id, kind }) => id === deniedId && kind === "budget");
  if (denied || task.spec.settings.unattended) {
    return instruction(task, "interrupt", `Ended at the budget: ${over}.`, "budget");
  }
  const summary = `The budget is reached: ${over}. Approve to grant ${describeExtension(task)} more.`;
  return { type: "ticket_opened", ticket: newTicket(task, now, { kind: "budget", summary }) };
}

export function consequence(task: TaskRecord, last: EntryBody, now: number): EntryBody | undefined {
  if (task.stage === "concluding") return conclude(task);
  if (task.stage === "ended") return undefined;
  if (last.type === "up_for_review") return isForPullRequest(task) ? publishByItself(task) : mergeByItself(task);
  const abandoned = task.requests.find((open) => (open.orphanedFor ?? 0) >= REPLIES_BEFORE_VOID)?.ticketId;
  if (abandoned) return { type: "ticket_voided", ticketId: abandoned, reason: NOT_ASKED_AGAIN };
  if (!task.interrupted) return atTheLimit(task, last, now);
  const budgetTicket = openBudgetTicket(task);
  if (budgetTicket) return { type: "ticket_voided", ticketId: budgetTicket.id, reason: task.interrupted.reason };
  return task.stage === "checking" || task.stage === "reviewing" ? conclude(task) : undefined;
}

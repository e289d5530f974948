import { BatonError, type ErrorCode } from "../protocol/errors.js";
import type { EntryBody } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import { hasEnded, type TaskState } from "../protocol/task.js";
import { TICKET_KINDS } from "../protocol/ticket-kinds.js";
import { overrun } from "./budget.js";
import { decideQueueing, leaveQueue } from "./decide-merge.js";
import { decidePublishing } from "./decide-publish.js";
import { decideReport } from "./decide-reports.js";
import type { Command, Input } from "./input.js";
import { instruction } from "./instructions.js";
import { voidOpenTickets } from "./tickets.js";

const MAX_WAITING_STEERS = 100;

type Of<T extends Command["type"]> = Extract<Command, { type: T }>;

const ENDED = '"baton show", "log" and "diff" still work, and "baton run" starts a new task';
const POSSIBLE: Record<TaskState, string> = {
  pending: 'It has not started: "baton wait" for it, or "baton stop" it',
  running: 'You can "baton steer", "interrupt" or "stop" it, or "baton wait" until it is up for review',
  waiting_answer: 'Answer its ticket ("baton inbox", "baton reply"), or "baton steer", "interrupt" or "stop" it',
  waiting_review: 'You can "baton diff", "continue", "verify", "sync", "done" or "stop" it',
  completed: ENDED,
  stopped: ENDED,
  failed: ENDED,
};

export function wrongState(task: TaskRecord, action: string): string {
  return `Cannot ${action} task ${task.id}: it is ${task.state}. ${POSSIBLE[task.state]}.`;
}

function refuse(message: string, code: ErrorCode = "wrong_state"): never {
  throw new BatonError(code, message);
}

function decideReply(task: TaskRecord, { ticketId, reply, by, grants }: Of<"reply">): EntryBody[] {
  const ticket = task.tickets.find((candidate) => candidate.id === ticketId);
  if (!ticket) refuse(`There is no ticket ${ticketId}. "baton inbox" lists the open ones.`, "not_found");
  if (ticket.reply) {
    const was = "approve" in ticket.reply ? "approved" : "deny" in ticket.reply ? "denied" : "answered";
    refuse(`Ticket ${ticketId} was already ${was} by ${ticket.answeredBy}. That answer counts.`);
  }
  if (ticket.state === "voided") refuse(`Ticket ${ticketId} was voided and needs no answer: ${ticket.voidReason}`);
  const { replies, usage } = TICKET_KINDS[ticket.kind];
  const misfits = (["approve", "answer"] as const).some((form) => form in reply && !replies.includes(form));
  if (misfits) refuse(`Ticket ${ticketId} ${usage}`, "usage");
  if ("always" in reply && reply.always && !replies.includes("always")) {
    refuse(`--always is for permissions. Use --approve alone to extend the ${ticket.kind} once.`, "usage");
  }
  return [{ type: "ticket_answered", ticketId, reply, by, grants }];
}

function decideContinue(task: TaskRecord, { type: _, ...fields }: Of<"continue">): EntryBody[] {
  if (fields.fromTurn !== undefined && !task.turns[fields.fromTurn - 1]) {
    refuse(`Task ${task.id} has no turn ${fields.fromTurn}. Its turns are 1 to ${task.turns.length}.`, "usage");
  }
  // An unattended task cannot get more budget, so a turn that starts at a limit would end at once.
  const over = overrun(task, { ...(task.spec.settings.unattended ? task.budget : {}), ...fields.budget });
  if (over) {
    const fix = "Give a higher limit with --max-tokens, --max-cost or --max-time.";
    refuse(`A budget is for the whole task, which has ${over}. ${fix}`, "usage");
  }
  return [{ type: "continued", ...fields }];
}

/** The entries that an input causes. Throws a `BatonError` when a command is refused. */
export function decide(task: TaskRecord, input: Input, now: number): EntryBody[] {
  if (!task.queued) return decideByState(task, input, now);
  switch (input.type) {
    case "interrupt":
      return leaveQueue(task, input);
    case "steer":
      // No turn is running to take it, so it starts one.
      return [...leaveQueue(task, input), ...decideContinue(task, { ...input, type: "continue" })];
    case "continue":
    case "verify":
    case "retarget":
    case "sync":
    case "accept":
    case "stop":
      return [...leaveQueue(task, input), ...decideByState(task, input, now)];
    default:
      return decideByState(task, input, now);
  }
}

function decideByState(task: TaskRecord, input: Input, now: number): EntryBody[] {
  const onlyIn = (...states: TaskState[]): void => {
    if (!states.includes(task.state)) refuse(wrongState(task, input.type));
  };
  switch (input.type) {
    case "reply":
      return decideReply(task, input);
    case "stop":
      if (hasEnded(task.state)) refuse(wrongState(task, "stop"));
      return [...voidOpenTickets(task, "The task was stopped."), { type: "stopped", by: input.by }];
    case "steer":
      onlyIn("running", "waiting_answer");
      if (Math.max(task.outbox.length, task.unreadSteers ?? 0) >= MAX_WAITING_STEERS) {
        const fix = "Wait until it has taken them.";
        refuse(`${MAX_WAITING_STEERS} messages already wait for task ${task.id}. ${fix}`, "refused");
      }
      return [instruction(task, "steer", input.text, input.by)];
    case "interrupt":
      onlyIn("running", "waiting_answer");
      return task.interrupted ? [] : [instruction(task, "interrupt", `Interrupted by ${input.by}.`, input.by)];
    case "continue":
      onlyIn("waiting_review");
      return decideContinue(task, input);
    case "verify":
      onlyIn("waiting_review");
      return [{ ...input, type: "verify_requested" }];
    case "retarget":
      onlyIn("pending", "waiting_review");
      return [{ ...input, type: "retargeted" }];
    case "publish":
      onlyIn("waiting_review");
      return decidePublishing(task, input);
    case "merge":
      onlyIn("waiting_review");
      return decideQueueing(task, input);
    case "accept":
      onlyIn("waiting_review");
      return [{ ...input, type: "accepted" }];
    case "sync":
      onlyIn("waiting_review");
      if (input.onto === undefined && task.spec.target === undefined) {
        refuse(`Task ${task.id} started from no branch, so it has no target. Use --onto REF.`, "usage");
      }
      return [{ ...input, type: "sync_requested" }];
    default:
      return decideReport(task, input, now);
  }
}

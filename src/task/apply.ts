import { answeringModel } from "../protocol/answering-model.js";
import { passesByItself } from "../protocol/forge-state.js";
import type { Entry, EntryOf } from "../protocol/journal.js";
import type { Usage } from "../protocol/messages.js";
import type { Alert, TaskRecord } from "../protocol/record.js";
import type { TaskState } from "../protocol/task.js";
import { addUsage, emptyUsage } from "../protocol/usage.js";
import { awakeAfter } from "./agents-at-work.js";
import { applyToForge } from "./apply-forge.js";
import { applyToMerge } from "./apply-merge.js";
import { applyToRequests } from "./apply-requests.js";
import { applyToRound } from "./apply-round.js";
import { isWorking } from "./budget.js";
import { withSpending } from "./spending.js";

const MAX_SIGNAL_TYPES = 64;

export function initial(entry: EntryOf<"created">): TaskRecord {
  const { id, spec } = entry;
  const { model, baseUrl, thinking } = spec.settings;
  return {
    id,
    spec,
    seq: entry.seq,
    createdAt: entry.at,
    updatedAt: entry.at,
    state: "pending",
    stage: "queued",
    purpose: { type: "turn" },
    base: spec.base,
    head: spec.base,
    branch: spec.branch ?? `baton/${id}`,
    worktree: entry.worktree,
    released: spec.after === undefined,
    followers: [],
    model: { model, baseUrl, thinking },
    generation: 0,
    executorStarted: false,
    requests: [],
    outbox: [],
    tickets: [],
    pastTickets: 0,
    grants: [],
    approverErrors: 0,
    unattended: { denied: [], assumed: [] },
    goals: [],
    usage: emptyUsage(),
    totals: { messages: 0, signalsSent: {}, signalsReceived: {} },
    budget: spec.settings.budget,
    allowance: spec.settings.budget,
    workedMs: 0,
    atRest: false,
    turns: [],
    attempts: 0,
    conflicts: [],
    untold: { byHand: [], synced: false },
    stalled: false,
    alerts: [],
    cleaned: false,
  };
}

function counted(counts: Record<string, number>, type: string): Record<string, number> {
  const key = Object.hasOwn(counts, type) || Object.keys(counts).length < MAX_SIGNAL_TYPES ? type : "other";
  return { ...counts, [key]: (Object.hasOwn(counts, key) ? (counts[key] ?? 0) : 0) + 1 };
}

function spend(task: TaskRecord, entry: Entry, usage: Usage): void {
  task.spending = withSpending(task, entry, usage);
  task.usage = addUsage(task.usage, usage);
}

function applyToProgress(task: TaskRecord, entry: Entry) {
  switch (entry.type) {
    case "message": {
      const { message } = entry;
      task.totals = { ...task.totals, messages: task.totals.messages + 1 };
      if (message.role !== "user" && message.usage) spend(task, entry, message.usage);
      const model = answeringModel(entry);
      const { answeringModels: known = [] } = task;
      if (model && !known.includes(model)) task.answeringModels = [...known, model];
      task.atRest =
        message.role === "assistant" && !entry.traceId && !message.content.some((part) => part.type === "toolCall");
      break;
    }
    case "tool_start":
    case "permission":
      task.atRest = false;
      break;
    case "usage":
      spend(task, entry, entry.usage);
      if (entry.traceId === "reviewer") task.reviewBegun = true;
      break;
    case "goals":
      if (!entry.traceId) task.goals = entry.goals;
      break;
    case "signal": {
      const side = entry.received ? "signalsReceived" : "signalsSent";
      task.totals = { ...task.totals, [side]: counted(task.totals[side], entry.signal.type) };
      break;
    }
    case "executor_started":
      task.executorStarted = true;
      break;
    case "parked":
      task.parked = { until: entry.until, reason: entry.reason };
      break;
    case "blocked":
      task.blocked = entry.reason;
      break;
    case "adopted":
      task.blocked = undefined;
      break;
    case "unblocked":
      task.blocked = undefined;
      task.parked = undefined;
      break;
    case "followed":
      task.followers = [...task.followers, entry.taskId];
      break;
    case "instructions":
      task.instructions = entry.files;
      break;
    case "host_reached":
      task.hosts = [...(task.hosts ?? []), entry.host];
      break;
    case "saved":
      task.saved = { commit: entry.commit, ref: entry.ref };
      break;
    case "notified":
      task.alerts = task.alerts.filter((alert) => alert.seq > entry.upTo);
      break;
    default:
      return entry.type;
  }
  return undefined;
}

type Unhandled = ReturnType<typeof applyToProgress> &
  ReturnType<typeof applyToMerge> &
  ReturnType<typeof applyToForge> &
  ReturnType<typeof applyToRequests> &
  ReturnType<typeof applyToRound>;
/** The types that none of these handles. A new type compiles only with a case in one of them, or a place here. */
const INERT: Record<NonNullable<Unhandled>, true> = {
  created: true,
  session: true,
  notice: true,
  stalled: true,
  slept: true,
};

function unreadSteersAfter({ unreadSteers }: TaskRecord, entry: Entry): number | undefined {
  if (entry.type === "instructed" && entry.kind === "steer") return (unreadSteers ?? 0) + 1;
  const replied = entry.type === "message" && entry.message.role === "assistant" && !entry.traceId;
  return replied || entry.type === "finish" ? undefined : unreadSteers;
}

function alertFor(task: TaskRecord, previous: TaskRecord, entry: Entry): Alert | undefined {
  const { seq } = entry;
  const notifies = task.spec.settings.notify !== undefined;
  if (entry.type === "up_for_review" && (notifies || task.followers.length > 0)) return { seq, type: "review" };
  if (!notifies) return undefined;
  if (entry.type === "not_merged" && previous.queued && !entry.by) return { seq, type: "review" };
  // While it was being published, the alert for its result told nobody.
  const published = (entry.type === "published" || entry.type === "forge_held") && previous.forge?.due?.auto;
  if (published || (entry.type === "forge_held" && entry.keys)) return { seq, type: "review" };
  if (entry.type === "forge_problem" && entry.problem && !passesByItself(entry.problem))
    return { seq, type: "blocked" };
  if (entry.type === "accepted" && entry.merged && task.spec.settings.notify?.landed) return { seq, type: "landed" };
  if (entry.type === "ticket_opened") return { seq, type: "ticket", ticketId: entry.ticket.id };
  return entry.type === "blocked" || entry.type === "failed" ? { seq, type: entry.type } : undefined;
}

function stateOf(task: TaskRecord, previous: TaskRecord): TaskState {
  if (task.stage === "ended") return task.state;
  if (task.stage === "queued") return "pending";
  if (task.stage === "idle") return "waiting_review";
  const waits =
    task.tickets === previous.tickets
      ? previous.state === "waiting_answer"
      : task.tickets.some((ticket) => ticket.state === "pending");
  return waits ? "waiting_answer" : "running";
}

/** The task after one more entry. The given one is not changed, and shares all that stays the same. */
export function apply(previous: TaskRecord, entry: Entry): TaskRecord {
  const task = { ...previous, seq: entry.seq, updatedAt: entry.at, stalled: entry.type === "stalled" };
  // No daemon ran the task before an adoption, so that time is not work.
  const passedMs = entry.at - previous.updatedAt - (entry.type === "slept" ? entry.ms : 0);
  if (isWorking(previous) && entry.type !== "adopted") task.workedMs += Math.max(0, passedMs);
  task.awake = awakeAfter(task.awake, entry);
  task.unreadSteers = unreadSteersAfter(task, entry);
  if (!(entry.type in INERT))
    for (const part of [applyToProgress, applyToRequests, applyToRound, applyToMerge, applyToForge]) part(task, entry);
  if (task.reviewBegun && (task.stage !== "reviewing" || entry.type === "adopted")) task.reviewBegun = undefined;
  const alert = alertFor(task, previous, entry);
  if (alert) task.alerts = [...task.alerts, alert];
  task.state = stateOf(task, previous);
  return task;
}

import type { EntryBody } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import { decideForge } from "./decide-forge.js";
import { decideMerging } from "./decide-merge.js";
import { decideApprover, decideAsking, decideDelivered, decideWithdrawal } from "./decide-requests.js";
import type { Report } from "./input.js";
import { voidOpenTickets } from "./tickets.js";
import { decideTick } from "./timers.js";
import { forcedFinish, TURN_ENDED } from "./turn-end.js";

const MAX_LISTED_HOSTS = 1000;

const when = (holds: boolean, ...entries: EntryBody[]): EntryBody[] => (holds ? entries : []);

function decideEvent(task: TaskRecord, report: Extract<Report, { type: "event" }>, now: number): EntryBody[] {
  const { event } = report;
  switch (event.type) {
    case "permission":
    case "question":
      return decideAsking(task, event, report, now);
    case "withdraw":
      return decideWithdrawal(task, event);
    case "finish": {
      // Until its continue has arrived, an executor has no turn to finish.
      const inTurn = task.stage === "working" && task.outbox[0]?.kind !== "continue";
      const cutShort = task.interrupted && !event.ok ? { summary: task.interrupted.reason } : undefined;
      return when(inTurn, ...voidOpenTickets(task, TURN_ENDED), { ...event, ...cutShort });
    }
    case "parked":
      return when(task.stage === "working" || task.stage === "reviewing", event);
    case "message": {
      // The message proves that its delivery arrived, even if the executor's confirmation did not.
      const delivery = task.outbox.find(({ deliveryId }) => deliveryId === event.deliveryId);
      return delivery ? [{ type: "delivered", delivery }, event] : [event];
    }
    default:
      return [event];
  }
}

function decidePredecessor(task: TaskRecord, before: Extract<Report, { type: "predecessor" }>): EntryBody[] {
  if (before.state === "stopped" || before.state === "failed") {
    const outcome = before.state === "stopped" ? "was stopped" : "failed";
    const reason = `Task ${before.id}, which this one comes after, ${outcome}${before.reason ? `: ${before.reason}` : "."}`;
    const ending: EntryBody =
      before.state === "stopped" ? { type: "stopped", by: before.id, reason } : { type: "failed", reason };
    return [...voidOpenTickets(task, reason), ending];
  }
  const ready =
    before.state === "completed" || (task.spec.after?.stack === true && before.state === "waiting_review" && before.ok);
  return when(ready && !task.released, { type: "released", base: before.commit });
}

function decideFailure(task: TaskRecord, error: string): EntryBody[] {
  if (task.stage === "idle") return [];
  const neverRan = task.stage === "queued" || task.stage === "preparing" || !task.executorStarted;
  if (neverRan) return [...voidOpenTickets(task, error), { type: "failed", reason: error }];
  if (task.stage === "working") return forcedFinish(task, error);
  const result = { ok: false, summary: error, commit: task.head, outcome: "failed" } as const;
  return [...voidOpenTickets(task, error), { type: "up_for_review", result }];
}

export function decideReport(task: TaskRecord, report: Report, now: number): EntryBody[] {
  const { stage } = task;
  if (report.type === "notified") return task.alerts.some((alert) => alert.seq <= report.upTo) ? [report] : [];
  if (report.type === "cleaned") return when(stage === "ended" && !task.cleaned, report);
  if (report.type === "saved") return when(!task.cleaned && !(task.saved?.commit === report.commit), report);
  if (report.type === "forge") return decideForge(task, report.report);
  if (stage === "ended") return [];
  const usesModel = stage === "working" || stage === "reviewing";
  switch (report.type) {
    case "followed":
      return when(!task.followers.includes(report.taskId), report);
    case "predecessor":
      return decidePredecessor(task, report);
    case "started":
      return when(stage === "queued" && task.released, report);
    case "adopted":
      return when(usesModel, report);
    case "prepared":
      if (stage === "queued") return [];
      return when(stage === "preparing" || report.worktree !== task.worktree || report.port !== task.port, report);
    case "executor_started":
      return when(stage === "working", { type: "executor_started", resumed: task.executorStarted });
    case "event":
      return when(task.executorStarted, ...decideEvent(task, report, now));
    case "delivered":
      return decideDelivered(task, report.delivery);
    case "delivery_failed":
      return when(stage === "working" && report.error !== task.deliveryError, report);
    case "approver_answered":
    case "approver_failed":
      return decideApprover(task, report, now);
    case "notice":
      return [report];
    case "host_reached":
      return when(!task.hosts?.includes(report.host) && (task.hosts?.length ?? 0) < MAX_LISTED_HOSTS, report);
    case "spent":
      return [{ type: "usage", usage: report.usage, traceId: report.by }];
    case "committed":
      if (stage !== "committing") return [];
      return [{ ...report, turn: task.purpose.type === "turn" ? task.turns.length + 1 : undefined }];
    case "rewound":
      if (stage !== "rewinding" || task.purpose.type !== "continue") return [];
      return [
        { type: "rewound", turn: task.purpose.fromTurn ?? 0 },
        { type: "goals", goals: report.goals },
      ];
    case "synced":
      return when(stage === "syncing", report);
    case "checked":
      return when(stage === "checking" && report.commit === task.head, report);
    case "reviewed":
      return when(stage === "reviewing", ...voidOpenTickets(task, "The review has ended."), report);
    case "stage_failed":
      return decideFailure(task, report.error);
    case "blocked":
      return when(usesModel && task.blocked === undefined, report);
    case "unblocked":
      return when(task.blocked !== undefined, report);
    case "stalled":
      return when(stage === "working" && task.state === "running" && !task.stalled, report);
    case "merging":
      return decideMerging(task, report);
    case "tick":
      return decideTick(task, now);
  }
}

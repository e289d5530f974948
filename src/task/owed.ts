// The effects that are still due. Recovery needs no separate code: it loads the task and runs these.
import type { Delivery, PermissionRequest } from "../protocol/executor.js";
import type { Alert, OpenRequest, Stage, TaskRecord } from "../protocol/record.js";
import { isWorking } from "./budget.js";
import { forgeWork } from "./forge-work.js";
import { hasPausingTicket } from "./tickets.js";
import { nextTickAt } from "./timers.js";

type StageEffect = "prepare" | "commit" | "rewind" | "sync" | "check";

/** An effect runs once for as long as its `key` stays owed, and is aborted when it no longer is. */
export type Effect = { key: string } & (
  | { type: StageEffect | "follow" | "admit" | "execute" | "watch" | "review" | "clean" | "forge" }
  | { type: "deliver"; delivery: Delivery }
  | { type: "ask-approver"; id: string; request: PermissionRequest }
  | { type: "wake"; at: number }
  | { type: "notify"; alert: Alert }
);

const STAGE_EFFECTS: Partial<Record<Stage, StageEffect>> = {
  preparing: "prepare",
  committing: "commit",
  rewinding: "rewind",
  syncing: "sync",
  checking: "check",
};

function owedTo(task: TaskRecord, open: OpenRequest): Effect[] {
  const { id, answer, asked } = open;
  if (open.orphanedFor !== undefined) return [];
  const key = `${id}:${open.seq}`;
  if (open.withApprover !== undefined && "request" in asked) {
    return [{ type: "ask-approver", key: `ask-approver:${key}`, id, request: asked.request }];
  }
  if (!answer) return [];
  const deliveryId = `${task.id}:answer-${open.seq}`;
  const delivery: Delivery =
    "text" in answer
      ? { type: "delivery", kind: "answer", text: answer.text, questionId: id, deliveryId }
      : { type: "delivery", kind: "permission", permissionId: id, ...answer };
  return [{ type: "deliver", key: `answer:${key}`, delivery }];
}

function owedToExecutor(task: TaskRecord): Effect[] {
  const effects: Effect[] = [{ type: "execute", key: "execute" }];
  const [next] = task.outbox;
  if (next) effects.push({ type: "deliver", key: next.deliveryId, delivery: next });
  if (isWorking(task) && task.state === "running" && !task.stalled) effects.push({ type: "watch", key: "watch" });
  return effects;
}

function owedByStage(task: TaskRecord): Effect[] {
  const single = (type: "follow" | "admit" | "review" | "clean" | StageEffect): Effect[] => [{ type, key: type }];
  if (task.blocked !== undefined) return [];
  if (task.stage === "queued") return single(task.released ? "admit" : "follow");
  if (task.stage === "working") return owedToExecutor(task);
  if (task.stage === "reviewing") return hasPausingTicket(task) && !task.reviewBegun ? [] : single("review");
  if (task.stage === "ended") return task.cleaned ? [] : single("clean");
  const type = STAGE_EFFECTS[task.stage];
  return type ? single(type) : [];
}

export function owed(task: TaskRecord): Effect[] {
  const effects = owedByStage(task);
  if (task.blocked === undefined) for (const open of task.requests) effects.push(...owedTo(task, open));
  const at = nextTickAt(task);
  if (at !== undefined) effects.push({ type: "wake", key: `wake:${at}`, at });
  const work = forgeWork(task);
  if (work !== undefined) effects.push({ type: "forge", key: `forge:${work}` });
  const [alert] = task.alerts;
  if (alert) effects.push({ type: "notify", key: `notify:${alert.seq}`, alert });
  return effects;
}

/** Whether a daemon that starts must take the task up. */
export function isActive(task: TaskRecord): boolean {
  if (task.queued || forgeWork(task) !== undefined) return true;
  return task.stage === "idle" || task.cleaned ? task.alerts.length > 0 : true;
}

/** Whether the executor's next event must wait. Not taking it is what pauses the executor. */
export function isPaused(task: TaskRecord): boolean {
  if (task.stage !== "working") return false;
  if (task.interrupted) return task.outbox.some((waiting) => waiting.kind === "interrupt");
  return task.parked !== undefined || hasPausingTicket(task);
}

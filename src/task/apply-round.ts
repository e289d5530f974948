// How entries move a task through its round: work, commit, check, review, and back to work or up for review.
import { clip } from "../protocol/clip.js";
import { union } from "../protocol/declare-setting.js";
import { whyFrozen } from "../protocol/frozen.js";
import { type Entry, type EntryOf, TOO_LATE } from "../protocol/journal.js";
import type { Stage, TaskRecord } from "../protocol/record.js";
import { sizeOf, type Turn } from "../protocol/task.js";

const MAX_TURN_SUMMARY_CHARS = 2000;
const MAX_UNTOLD_FILES = 200;

function afterChecks(task: TaskRecord): Stage {
  const passed = task.evidence?.checks.every((check) => check.exitCode === 0) ?? true;
  return task.spec.settings.review && passed && task.finish?.ok ? "reviewing" : "concluding";
}

function afterCommit(task: TaskRecord, changed: boolean): Stage {
  const { purpose } = task;
  if (purpose.type === "continue") return purpose.fromTurn === undefined ? "concluding" : "rewinding";
  if (task.conflicts.length > 0) return "concluding";
  if (purpose.type === "sync" && !purpose.merged) return "syncing";
  // A turn that failed before it changed anything, on a wrong key for one, has nothing to check.
  if (purpose.type === "turn" && !task.finish?.ok && !changed) return "concluding";
  // What a person has edited by hand is still checked.
  if (whyFrozen(task) && task.unchanged) return "concluding";
  return task.spec.settings.checks.length > 0 ? "checking" : afterChecks(task);
}

function applyCommit(task: TaskRecord, entry: EntryOf<"committed">): void {
  const changed = entry.commit !== task.head;
  task.head = entry.commit;
  task.unchanged = entry.files.length === 0;
  task.size = sizeOf(entry.files);
  task.idleTurn = entry.turn !== undefined && !changed;
  if (!task.interrupted) task.setUpCut = undefined;
  if (entry.backOn !== undefined) {
    task.base = entry.backOn;
    task.unmarked = undefined;
    task.finish = { ok: false, summary: `The merge was abandoned. Run "baton sync ${task.id}" to start it again.` };
  }
  if (task.purpose.type === "verify" || (entry.turn !== undefined && task.finish?.ok)) task.unmarked = undefined;
  task.conflicts = [...new Set([...(entry.unresolved ?? []), ...(task.unmarked ?? []).map(({ path }) => path)])];
  task.evidence = undefined;
  task.noVerdict = undefined;
  if (entry.turn !== undefined) {
    const summary = clip(task.finish?.summary ?? "", MAX_TURN_SUMMARY_CHARS);
    const turn: Turn = { n: entry.turn, commit: entry.commit, seq: entry.seq, base: task.base, summary };
    if (!task.finish?.ok) turn.unfinished = true;
    if (task.rewoundTo !== undefined) turn.from = task.rewoundTo;
    if (entry.unresolved) turn.conflicts = entry.unresolved;
    task.turns = [...task.turns, turn];
    task.rewoundTo = undefined;
    task.attempts += 1;
  }
  task.ignored = entry.ignored;
  if (entry.byHand) {
    const byHand = [...new Set([...task.untold.byHand, ...entry.byHand])].slice(0, MAX_UNTOLD_FILES);
    task.untold = { ...task.untold, byHand };
  }
  task.stage = afterCommit(task, changed);
}

function applyInstruction(task: TaskRecord, entry: EntryOf<"instructed">): void {
  const instruction = { type: "delivery", kind: entry.kind, text: entry.text, deliveryId: entry.deliveryId } as const;
  if (entry.kind === "interrupt") task.interrupted = { at: entry.at, reason: entry.text };
  if (entry.kind !== "continue") {
    task.outbox = [...task.outbox, instruction];
    return;
  }
  // The text of a continue includes the steers that no turn was left to take.
  const images = task.purpose.type === "continue" ? task.purpose.images : undefined;
  task.outbox = [
    { ...instruction, ...(images && { images }) },
    ...task.outbox.filter((waiting) => waiting.kind === "interrupt"),
  ];
  task.stage = "working";
  task.purpose = { type: "turn" };
  task.evidence = undefined;
  task.untold = { byHand: [], synced: false };
  task.atRest = false;
  if (entry.by === "proof") task.doubtsSent = true;
}

function beginRound(task: TaskRecord, purpose: TaskRecord["purpose"]): void {
  task.stage = "committing";
  task.purpose = purpose;
  task.result = undefined;
  task.attempts = 0;
  task.doubtsSent = undefined;
  if (purpose.type === "continue" || purpose.type === "verify") task.hadDenial = undefined;
}

function leaveExecutor(task: TaskRecord): void {
  task.requests = [];
  task.outbox = task.outbox.filter((waiting) => waiting.kind === "steer");
  task.parked = undefined;
  task.blocked = undefined;
  task.deliveryError = undefined;
}

function end(task: TaskRecord, state: "completed" | "stopped" | "failed", reason?: string): void {
  leaveExecutor(task);
  task.outbox = [];
  task.stage = "ended";
  task.state = state;
  task.reason = reason;
}

/** Changes `task`, which is the caller's own shallow copy. Returns the entry's type if it has no case here. */
export function applyToRound(task: TaskRecord, entry: Entry) {
  switch (entry.type) {
    case "released":
      task.released = true;
      task.base = entry.base;
      task.head = entry.base;
      break;
    case "started":
      task.stage = "preparing";
      break;
    case "prepared":
      task.worktree = entry.worktree;
      task.port = entry.port;
      if (task.stage !== "preparing") break;
      task.stage = "working";
      if (task.interrupted) task.setUpCut = true;
      break;
    case "finish":
      leaveExecutor(task);
      task.finish = { ok: entry.ok, summary: entry.summary, gaveUp: (!entry.ok && entry.gaveUp) || undefined };
      task.stage = "committing";
      // An unconfirmed steer is resent with the next continue, so restart the executor in case it has it queued.
      if (entry.forced || task.outbox.length > 0) task.generation += 1;
      break;
    case "decided":
      if (entry.decision === "reject" && entry.reason !== TOO_LATE) task.hadDenial = true;
      break;
    case "instructed":
      applyInstruction(task, entry);
      break;
    case "continued":
      beginRound(task, {
        type: "continue",
        text: entry.text,
        by: entry.by,
        fromTurn: entry.fromTurn,
        images: entry.images,
      });
      task.pastTickets = task.tickets.length;
      task.budget = { ...task.budget, ...entry.budget };
      task.allowance = { ...task.allowance, ...entry.budget };
      if (entry.model) task.model = entry.model;
      if (entry.permissions) {
        const { allow = [], deny = [], yes } = task.permissions ?? {};
        const added = entry.permissions;
        task.permissions = { allow: union(allow, added.allow), deny: union(deny, added.deny), yes: added.yes ?? yes };
      }
      // The executor starts again, because its prompt and its searches follow the rules.
      if (entry.model || entry.permissions || entry.fromTurn !== undefined) task.generation += 1;
      break;
    case "verify_requested":
      beginRound(task, { type: "verify" });
      // Verifying judges the files as they are, even if the last turn failed.
      task.finish = { ok: true, summary: task.finish?.summary ?? "" };
      break;
    case "sync_requested":
      beginRound(task, {
        type: "sync",
        agent: entry.agent,
        onto: entry.onto,
        byForge: entry.by === "forge" || undefined,
        theirs: entry.theirs,
        reword: entry.reword,
        merged: false,
      });
      break;
    case "synced":
      task.untold = { ...task.untold, synced: task.untold.synced || entry.base !== task.base };
      if (task.purpose.type === "sync" && entry.base !== task.base)
        task.syncedElsewhere = (task.purpose.agent && task.purpose.onto !== undefined) || undefined;
      task.base = entry.base;
      if (entry.copies)
        task.turns = task.turns.map((turn) => ({ ...turn, commit: entry.copies?.[turn.commit] ?? turn.commit }));
      task.conflicts = entry.conflicts;
      task.unmarked = entry.unmarked;
      if (task.purpose.type === "sync") task.purpose = { ...task.purpose, merged: true };
      task.stage = entry.conflicts.length > 0 ? "concluding" : "committing";
      break;
    case "rewound": {
      const turn = task.turns[entry.turn - 1];
      task.head = turn?.commit ?? task.head;
      task.base = turn?.base ?? task.base;
      task.conflicts = turn?.conflicts ?? [];
      task.unmarked = undefined;
      task.rewoundTo = entry.turn;
      task.untold = { byHand: [], synced: false };
      task.stage = "concluding";
      break;
    }
    case "committed":
      applyCommit(task, entry);
      break;
    case "checked": {
      task.evidence = { commit: entry.commit, checks: entry.checks, proof: entry.proof };
      const failedAtBase = entry.checks.filter((check) => check.failedAtBase).map(({ command }) => command);
      task.untold = { ...task.untold, failedAtBase: failedAtBase.length > 0 ? failedAtBase : undefined };
      task.stage = afterChecks(task);
      break;
    }
    case "reviewed":
      task.evidence = { checks: [], ...task.evidence, commit: task.head, review: entry.review };
      task.noVerdict = entry.noVerdict;
      task.stage = "concluding";
      break;
    case "up_for_review":
      leaveExecutor(task);
      task.result = entry.result;
      task.interrupted = undefined;
      task.stage = "idle";
      break;
    case "accepted":
      end(task, "completed");
      task.merged = entry.merged;
      task.head = entry.commit ?? task.head;
      break;
    case "stopped":
    case "failed":
      end(task, entry.type, entry.reason);
      break;
    case "cleaned":
      task.cleaned = true;
      task.head = entry.commit ?? task.head;
      task.worktreeKept = entry.kept;
      break;
    default:
      return entry.type;
  }
  return undefined;
}

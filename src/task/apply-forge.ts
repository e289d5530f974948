// How entries change what a task knows of its forge.
import { isPerson } from "../protocol/actors.js";
import type { ForgeState, TheirPush } from "../protocol/forge-state.js";
import type { Entry, EntryOf } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import { forgeOf } from "./forge-progress.js";

function change(task: TaskRecord, fields: Partial<ForgeState>, keys: string[] = []): void {
  const now = forgeOf(task);
  task.forge = { ...now, ...fields, done: [...new Set([...now.done, ...keys])] };
}

function applyRequest(task: TaskRecord, { type: _, seq, at: __, settings, ...due }: EntryOf<"publish_requested">) {
  change(task, { due, askedAt: seq, held: undefined });
  if (!task.pullRequest) change(task, { drafted: due.auto && due.draft });
  if (!due.auto) change(task, { rounds: 0, problem: undefined });
  if (!settings) return;
  // The executor starts again, so that its commands no longer get the token.
  if (JSON.stringify(settings.forge) !== JSON.stringify(task.spec.settings.forge)) task.generation += 1;
  change(task, { settings });
  task.spec = { ...task.spec, settings: { ...task.spec.settings, ...settings } };
}

function applyPush(task: TaskRecord, commit: string, at: number): void {
  if (forgeOf(task).pushed?.commit !== commit) change(task, { pushed: { commit, at } });
}

function applyTheirPush(task: TaskRecord, { commit, replaces }: TheirPush, at: number): void {
  if (replaces) change(task, { replaced: [...new Set([...(forgeOf(task).replaced ?? []), replaces])] });
  applyPush(task, commit, at);
}

/** Changes `task`, which is the caller's own shallow copy. Returns the entry's type if it has no case here. */
export function applyToForge(task: TaskRecord, entry: Entry) {
  const { due, held, rounds } = forgeOf(task);
  switch (entry.type) {
    case "publish_requested":
      applyRequest(task, entry);
      break;
    case "published":
      applyPush(task, entry.commit, entry.at);
      if (due?.commit === entry.commit)
        change(task, { due: undefined, ...(due.auto && !due.draft && { drafted: undefined }) });
      break;
    case "pull_request":
      task.pullRequest = entry.pullRequest;
      if (entry.pullRequest.ci !== "none") change(task, { hasCi: true });
      if (held?.byCi && entry.pullRequest.ci !== "failure") change(task, { held: undefined });
      break;
    case "forge_round":
      if (entry.comments)
        change(task, { unanswered: { ids: entry.comments, afterTurn: task.turns.length, head: task.head } });
      change(task, { rounds: entry.round ?? rounds }, entry.keys);
      break;
    case "forge_answered":
      change(task, { unanswered: undefined });
      break;
    case "forge_held": {
      const { reason, byCi, keys } = entry;
      // A person who asked for the push gets the reason as the answer.
      change(task, { due: undefined, held: { reason, byCi, seq: due && !due.auto ? undefined : entry.seq } }, keys);
      break;
    }
    case "forge_done":
      change(task, {}, [entry.key]);
      break;
    case "forge_problem":
      change(task, { problem: entry.problem });
      break;
    case "continued":
    case "verify_requested":
    case "sync_requested":
      if (!task.forge) break;
      change(task, { due: undefined, held: undefined, rounds: isPerson(entry.by) ? 0 : rounds });
      if (entry.type === "sync_requested" && entry.theirs) applyTheirPush(task, entry.theirs, entry.at);
      break;
    case "merge_queued":
    case "accepted":
    case "stopped":
      if (task.forge) change(task, { due: undefined, held: undefined });
      break;
    default:
      return entry.type;
  }
  return undefined;
}

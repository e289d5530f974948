// What waits for a person, in the order of `baton inbox`.
import { NEEDS, needingAttention } from "../../src/protocol/attention.js";
import { hasEnded, type Task } from "../../src/protocol/task.js";
import { get } from "./api.js";
import { learn, tasks } from "./board.js";
import { storedObservable, useObservable } from "./observable.js";

/** For this long a task that has failed for good is listed, unless it is dismissed. */
const RECENT_MS = 24 * 60 * 60_000;
const MAX_DISMISSED = 1000;

const KINDS = {
  key: { label: "Needs a key", tone: "warn", sentence: "It lacks a key." },
  held_up: { label: "Stalled", tone: "warn", sentence: "It is held up." },
  forge: { label: "PR waits", tone: "warn", sentence: "Its pull request waits." },
  not_merged: { label: "Not merged", tone: "warn", sentence: "It was not merged." },
  failed: { label: "Failed", tone: "bad", sentence: "It failed." },
  conflict: { label: "Conflict", tone: "bad", sentence: "A conflict waits." },
  gave_up: { label: "Gave up", tone: "bad", sentence: "The agent gave up." },
  interrupted: { label: "Interrupted", tone: "warn", sentence: "It was interrupted." },
  doubtful: { label: "Doubtful", tone: "warn", sentence: "It is doubtful." },
  ready: { label: "Ready", tone: "good", sentence: "" },
};

export interface Need {
  task: Task;
  /** Its place in the shared order. */
  need: (typeof NEEDS)[number];
  kind: (typeof KINDS)[keyof typeof KINDS];
  why: string;
}

export function needOf(task: Task): Need | undefined {
  if (task.state === "failed") return { task, need: "failed", kind: KINDS.failed, why: task.reason ?? "" };
  const [found] = needingAttention([task]);
  if (!found) return undefined;
  const conflicts = (task.state === "waiting_review" && task.turns.at(-1)?.conflicts) || [];
  if (found.need !== "failed") return { ...found, kind: KINDS[found.need] };
  if (conflicts.length > 0) return { ...found, kind: KINDS.conflict, why: `It is in ${conflicts.join(", ")}.` };
  if (found.why.startsWith("Interrupted by ")) return { ...found, kind: KINDS.interrupted, why: "" };
  return { ...found, kind: task.result?.outcome === "gave_up" ? KINDS.gave_up : KINDS.failed };
}

/** What went wrong with a task, in words. */
export function troubleOf(task: Task): string | undefined {
  const found = needOf(task);
  if (!found || found.need === "ready") return undefined;
  return /needs a key|Nothing was merged/.test(found.why) ? found.why : `${found.kind.sentence} ${found.why}`;
}

/** What a person decides on. A choice or a confirmation does not outlast a change of it. */
export function situationOf({ state, result, evidence, waitingSteers, target }: Task): string {
  const working = state === "running" || state === "waiting_answer";
  const outcomes = [evidence?.checks.map(({ exitCode }) => exitCode), evidence?.proof?.grade];
  return JSON.stringify([working || state, result?.commit, result?.ok, outcomes, waitingSteers, target]);
}

/** A page whose connection has broken, as after a laptop's sleep, shows a task as it was. So this asks the daemon. */
export async function hasMovedOn(shown: Task): Promise<boolean> {
  return situationOf(learn(await get<Task>(`/tasks/${shown.id}`))) !== situationOf(shown);
}

const dismissed = storedObservable<string[]>("dismissed", []);

export const dismiss = ({ id }: Task): void => dismissed.set([...dismissed.value, id].slice(-MAX_DISMISSED));

/** Tickets come before all of these. */
export function useNeeds(): Need[] {
  const hidden = useObservable(dismissed);
  const isPast = ({ id, state, updatedAt }: Task): boolean =>
    hasEnded(state) && (state !== "failed" || Date.now() - updatedAt > RECENT_MS || hidden.includes(id));
  return [...useObservable(tasks).values()]
    .flatMap((task) => (isPast(task) ? [] : (needOf(task) ?? [])))
    .sort((a, b) => NEEDS.indexOf(a.need) - NEEDS.indexOf(b.need) || a.task.updatedAt - b.task.updatedAt);
}

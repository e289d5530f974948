// What a task has done at its forge so far.
import type { ForgeState } from "../protocol/forge-state.js";
import type { TaskRecord } from "../protocol/record.js";

const UNUSED: ForgeState = { done: [], rounds: 0 };

export const forgeOf = (task: TaskRecord): ForgeState => task.forge ?? UNUSED;
export const isDone = (task: TaskRecord, key: string): boolean => forgeOf(task).done.includes(key);

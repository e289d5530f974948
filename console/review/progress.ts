// How far the user has come with each task's review. All tabs of a browser share it.
import { storedObservable, useObservable } from "../data/observable.js";

const MAX_REMEMBERED_TASKS = 200;

interface Progress {
  /** The fingerprints of the files that are marked as seen. */
  seen: string[];
  /** The last turn whose changes were opened, and the one before that. */
  turn?: number;
  earlier?: number;
}

const all = storedObservable<[string, Progress][]>("reviews", []);

export function useProgress(taskId: string): [Progress, (change: Partial<Progress>) => void] {
  const now = (): Progress => all.value.find(([id]) => id === taskId)?.[1] ?? { seen: [] };
  useObservable(all);
  const update = (change: Partial<Progress>): void => {
    const others = all.value.filter(([id]) => id !== taskId).slice(1 - MAX_REMEMBERED_TASKS);
    all.set([...others, [taskId, { ...now(), ...change }]]);
  };
  return [now(), update];
}

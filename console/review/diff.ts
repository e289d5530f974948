import { useEffect, useState } from "preact/hooks";
import type { DiffWithRoles } from "../../src/protocol/api.js";
import type { Task } from "../../src/protocol/task.js";
import { get } from "../data/api.js";
import { connection } from "../data/board.js";
import { useObservable } from "../data/observable.js";
import { followLines } from "./comments.js";

interface Read {
  diff?: DiffWithRoles;
  error?: Error;
}

/** Read again when the task moves on, or `refreshes` does. `range` is the query that picks the diff. */
export function useDiff(task: Task, range: string, refreshes = 0): Read {
  const [read, setRead] = useState<Read & { range?: string }>({});
  const live = useObservable(connection) === "live";
  useEffect(() => {
    const stop = new AbortController();
    const show = (outcome: Read): unknown => stop.signal.aborted || setRead({ range, ...outcome });
    if (live)
      get<DiffWithRoles>(`/tasks/${task.id}/diff?roles=true&${range}`, stop.signal).then(
        (diff) => {
          if (range === "" && !stop.signal.aborted) followLines(task.id, diff);
          show({ diff });
        },
        (error) => show({ error }),
      );
    return () => stop.abort();
  }, [task.id, task.state, task.base, task.result?.commit, range, refreshes, live]);
  return read.range === range ? read : {};
}

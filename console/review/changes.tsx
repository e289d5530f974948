import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { hasEnded, type Task } from "../../src/protocol/task.js";
import { Refusal } from "../parts/action.js";
import { firstLine } from "../text/format.js";
import { useDiff } from "./diff.js";
import { Files } from "./files.js";
import { useProgress } from "./progress.js";

/** The turn that the user had before them last, if the agent has had another since. Opening the changes counts. */
function useLastReview({ id, state, turns }: Task): number | undefined {
  const [{ turn, earlier }, remember] = useProgress(id);
  const isNew = state === "waiting_review" && turn !== turns.length;
  useEffect(() => {
    if (isNew && !document.hidden) remember({ turn: turns.length, earlier: turn });
  }, [isNew]);
  return (turn === turns.length ? earlier : turn) || undefined;
}

export function Changes({ task }: { task: Task }): VNode {
  // The query that picks the diff.
  const [query, setQuery] = useState("");
  const [refreshes, setRefreshes] = useState(0);
  const { diff, error } = useDiff(task, query, refreshes);
  const reviewed = useLastReview(task);
  const sinceReview = `sinceTurn=${reviewed}`;

  const body = (): ComponentChildren => {
    if (error) return <Refusal error={error} />;
    if (!diff) return <p class="empty">Reading the changes…</p>;
    const range = Object.fromEntries([...new URLSearchParams(query)].map(([name, n]) => [name, Number(n)]));
    return <Files task={task} diff={diff} range={range} />;
  };
  return (
    <>
      <div class="buttons toolbar">
        <select aria-label="Turn" value={query} onChange={(event) => setQuery(event.currentTarget.value)}>
          <option value="">All changes</option>
          {task.turns.slice(0, task.state === "running" ? undefined : -1).map(({ n }) => (
            <option value={`sinceTurn=${n}`}>Since turn {n}</option>
          ))}
          {task.turns.map(({ n, summary }) => (
            <option value={`turn=${n}`}>
              After turn {n}: {firstLine(summary).slice(0, 60)}
            </option>
          ))}
        </select>
        {reviewed && (
          <button
            type="button"
            aria-pressed={query === sinceReview}
            onClick={() => setQuery(query === sinceReview ? "" : sinceReview)}
          >
            Since your last review
          </button>
        )}
        {!hasEnded(task.state) && [
          <button type="button" class="quiet" onClick={() => setRefreshes(refreshes + 1)}>
            Refresh
          </button>,
          <span class="dim wide-only">Choose a line's number to comment on it.</span>,
        ]}
      </div>
      {body()}
    </>
  );
}

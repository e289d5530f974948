// Sends the results that the user has ticked to the merge queue.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { DoneOutcome } from "../../src/protocol/api.js";
import { messageOf } from "../../src/protocol/errors.js";
import type { Task } from "../../src/protocol/task.js";
import { post } from "../data/api.js";
import { abortOnceQueued, learn } from "../data/board.js";
import { hasMovedOn, type Need, situationOf } from "../data/needs.js";
import { Observable, storedObservable, useObservable } from "../data/observable.js";
import { Fields } from "../options/fields.js";
import { type Draft, without } from "../options/values.js";
import { Refusal } from "../parts/action.js";
import { Confirm } from "../parts/dialog.js";
import { unsentComments } from "../review/comments.js";
import { MERGE_OPTIONS, mergeRequestOf } from "../task/commands.js";
import { count, firstLine, lastPart } from "../text/format.js";
import { exact } from "../text/visible.js";
import { evidenceText } from "./rows.js";

/** Each task with its situation when it was ticked. */
const ticked = new Observable<string[]>([]);
const refusals = storedObservable<string[]>("merge refusals", [], "sessionStorage");
const draft = new Observable<Draft>({});

const markOf = (task: Task): string => `${task.id} ${situationOf(task)}`;

/** A doubt, a pull request and the choice between a race's results each take a look at the task itself. */
export function canTick({ task, need }: Need): boolean {
  const { result, evidence, target, remoteUrl, group, waitingSteers } = task;
  if ((need !== "ready" && need !== "not_merged") || evidence?.proof?.grade === "doubtful") return false;
  if (task.pullRequest?.state === "open") return false;
  return Boolean(result?.ok && result.outcome !== "unchanged" && target && !remoteUrl && !group && !waitingSteers);
}

export function Tick({ task }: { task: Task }): VNode {
  const marks = useObservable(ticked);
  const mark = markOf(task);
  return (
    <input
      type="checkbox"
      data-key="x"
      aria-label={`Choose to merge: ${firstLine(task.prompt)}`}
      checked={marks.includes(mark)}
      onChange={() => ticked.set(marks.includes(mark) ? marks.filter((other) => other !== mark) : [...marks, mark])}
    />
  );
}

export function TickAll({ needs }: { needs: Need[] }): ComponentChildren {
  const ready = needs.filter((each) => each.need === "ready" && canTick(each));
  if (ready.length < 2) return null;
  return (
    <button type="button" class="quiet" onClick={() => ticked.set(ready.map(({ task }) => markOf(task)))}>
      Choose all {ready.length} ready
    </button>
  );
}

async function merge(chosen: Task[]): Promise<void> {
  const ids = chosen.map(({ id }) => id);
  const waiting = new AbortController();
  abortOnceQueued(ids, waiting);
  const refused = (text: string): void => refusals.set([...refusals.value, text]);
  try {
    if ((await Promise.all(chosen.map(hasMovedOn))).includes(true))
      throw new Error("Nothing was merged: a task had changed since this page showed it. Look, and choose again.");
    for (const { error, ...task } of await post<DoneOutcome[]>(
      "/done",
      { ids, ...mergeRequestOf(draft.value) },
      waiting.signal,
    )) {
      // The inbox itself tells why a task left the queue.
      if (error && error.message !== task.notMerged) refused(error.message);
      learn(task);
    }
  } catch (error) {
    if (!waiting.signal.aborted) refused(messageOf(error));
  }
  waiting.abort();
}

export function MergeRefusals(): ComponentChildren {
  const all = useObservable(refusals);
  return (
    <Refusal error={all.length > 0 ? new Error(all.join("\n")) : undefined}>
      <button type="button" onClick={() => refusals.set([])}>
        Dismiss
      </button>
    </Refusal>
  );
}

export function MergeBar({ needs }: { needs: Need[] }): ComponentChildren {
  const marks = new Set(useObservable(ticked));
  const chosen = needs.filter((each) => canTick(each) && marks.has(markOf(each.task))).map(({ task }) => task);
  const choice = chosen.map(markOf).sort().join();
  const [asked, ask] = useState<string>();
  // A task that has changed is not the one that was ticked, even if it changes back.
  useLayoutEffect(() => {
    ticked.set(chosen.map(markOf));
    ask(undefined);
  }, [choice]);
  if (chosen.length === 0) return null;
  const send = (): void => {
    ticked.set([]);
    void merge(chosen);
  };
  return (
    <div class="merge-bar buttons">
      <span role="status">{chosen.length} chosen</span>
      <button type="button" class="quiet" onClick={() => ticked.set([])}>
        Clear
      </button>
      <button type="button" class="primary" data-key="m" onClick={() => ask(choice)}>
        Merge…
      </button>
      {asked === choice && (
        <Confirm action={`Merge ${count(chosen.length, "task")}`} onConfirm={send} onClose={() => ask(undefined)}>
          <p>They join the merge queue in this order. Each ends once it is merged.</p>
          <ol class="to-merge">
            {chosen.map((task) => (
              <li>
                {firstLine(task.prompt)}
                <p class="dim">
                  {lastPart(task.repository)}, into {exact(task.target ?? "")} · {evidenceText(task)}
                  {unsentComments(task.id) > 0 && <span class="warn"> · you have unsent comments</span>}
                </p>
              </li>
            ))}
          </ol>
          <Fields options={without(MERGE_OPTIONS, ["message"])} draft={draft} />
        </Confirm>
      )}
    </div>
  );
}

import type { VNode } from "preact";
import type { Task, TaskState } from "../../src/protocol/task.js";
import { Observable, useObservable } from "../data/observable.js";
import { age } from "../text/format.js";

const TICK_MS = 20_000;
const tick = new Observable(0);
setInterval(() => tick.set(0), TICK_MS);

/** Drawn, because fonts disagree on such signs. The states of a task are inside a ring. */
const SHAPES = {
  plain: "M8 7.5v1",
  good: "m4 8.5 2.7 2.7L12 5.3",
  bad: "m4.5 4.5 7 7m0-7-7 7",
  warn: "M8 3.5v5.5M8 12v.5",
  image: "M2 3h12v10H2zm0 8 3.5-3.5 4 4 2-2L14 12M10.7 6h.1",
  options: "M2 5h7m4 0h1M2 11h1m4 0h7M11 3v4M5 9v4",
  pending: "",
  running: "M8 1.75A6.25 6.25 0 0 1 14.25 8",
  waiting_answer: "M8 5v3.3M8 11v.1",
  waiting_review: "M8 6.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3",
  completed: "m5.3 8.2 1.9 1.9 3.5-3.9",
  stopped: "M5.5 8h5",
  failed: "m6 6 4 4m0-4-4 4",
};

export const STATE_NAMES: Record<TaskState, string> = {
  waiting_answer: "Needs an answer",
  waiting_review: "Up for review",
  running: "Running",
  pending: "Queued",
  completed: "Completed",
  stopped: "Stopped",
  failed: "Failed",
};

export const QUEUE_STEPS = {
  waiting: "it waits for its turn",
  checking: "its checks are running",
  landing: "it is landing",
};

export function Icon({ shape, label }: { shape: keyof typeof SHAPES; label?: string }): VNode {
  return (
    <svg class={`icon ${shape}`} viewBox="0 0 16 16" role="img" aria-label={label} aria-hidden={!label}>
      {shape in STATE_NAMES && <circle cx="8" cy="8" r="6.25" />}
      <path d={SHAPES[shape]} />
    </svg>
  );
}

export function State({ task }: { task: Task }): VNode {
  return (
    <span class={`state ${task.state}`}>
      <Icon shape={task.state} />
      {task.merged ? "Merged" : STATE_NAMES[task.state]}
    </span>
  );
}

export function Age({ since }: { since: number }): VNode {
  useObservable(tick);
  const date = new Date(since);
  return (
    <time dateTime={date.toISOString()} title={date.toString()}>
      {age(Date.now() - since)}
    </time>
  );
}

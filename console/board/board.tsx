import type { VNode } from "preact";
import { hasEnded, type Task } from "../../src/protocol/task.js";
import { costText } from "../../src/protocol/usage.js";
import { MAX_LISTED_TASKS, tasks } from "../data/board.js";
import { troubleOf, useNeeds } from "../data/needs.js";
import { storedObservable, useObservable } from "../data/observable.js";
import { STATE_NAMES } from "../parts/status.js";
import { Windowed } from "../parts/windowed.js";
import { dollars } from "../text/format.js";
import { Inbox, WHOLE_TASKS } from "./inbox.js";
import { Prune } from "./prune.js";
import { TaskRow } from "./rows.js";

const filter = storedObservable("filter", "", "sessionStorage");

function matching(all: Task[], query: string): Task[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return all.filter((task) => {
    const { id, prompt, title, repository, branch, state } = task;
    const trouble = troubleOf(task);
    const wrong = trouble && `went wrong failed ${trouble}`;
    const text = [id, prompt, title, repository, branch, STATE_NAMES[state], wrong].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

function Rows({ of }: { of: Task[] }): VNode {
  return (
    <Windowed
      items={of}
      size={40}
      height={() => 37}
      whole={of.length <= WHOLE_TASKS}
      row={(task) => <TaskRow key={task.id} task={task} />}
    />
  );
}

function Groups({ shown }: { shown: Task[] }): VNode[] {
  return Object.entries(STATE_NAMES).flatMap(([state, name]) => {
    const group = shown.filter((task) => task.state === state);
    if (group.length === 0) return [];
    return (
      <section key={name} class="group">
        <h3>
          {name} <span class="dim">{group.length.toLocaleString("en")}</span>
        </h3>
        <Rows of={group} />
      </section>
    );
  });
}

export function Board(): VNode {
  const all = [...useObservable(tasks).values()].sort((a, b) => b.createdAt - a.createdAt);
  const query = useObservable(filter);
  const needs = useNeeds();
  if (all.length === 0) {
    return (
      <main class="empty">
        <h1>No tasks yet</h1>
        <p>
          Choose <strong>New task</strong>, or run <code>baton dispatch "…"</code> in a repository.
        </p>
        <p>What needs you will show here, and in the title of this tab.</p>
      </main>
    );
  }
  const queue = all.filter(({ queued }) => queued).sort((a, b) => (a.queued?.at ?? 0) - (b.queued?.at ?? 0));
  const above = new Set([...needs.map(({ task }) => task), ...queue]);
  const filtering = query.trim() !== "";
  const shown = filtering ? matching(all, query) : all;
  const ended = all.filter((task) => hasEnded(task.state)).length;
  return (
    <main class="page board">
      <h1 class="unseen">Inbox and tasks</h1>
      <Inbox all={all} needs={needs} />
      {queue.length > 0 && (
        <section aria-labelledby="queue">
          <div class="section-head">
            <h2 id="queue">Merge queue</h2>
            <span class="dim">{queue.length.toLocaleString("en")}</span>
          </div>
          <Rows of={queue} />
        </section>
      )}
      <section aria-labelledby="tasks">
        <div class="section-head">
          <h2 id="tasks">Tasks</h2>
          <span class="dim">
            {shown.length.toLocaleString("en")} ·{" "}
            {costText(
              shown.reduce((sum, task) => sum + task.usage.cost.total, 0),
              shown.some((task) => task.costUnknown),
              dollars,
            )}
          </span>
          <input
            type="search"
            aria-label="Filter the tasks"
            placeholder="Filter"
            data-key="/"
            value={query}
            onInput={(event) => filter.set(event.currentTarget.value)}
          />
        </div>
        <Groups shown={filtering ? shown : all.filter((task) => !above.has(task))} />
        {!filtering && above.size === all.length && <p class="dim">All of them are listed above.</p>}
        {shown.length === 0 && <p class="empty">No task matches the filter.</p>}
        {Math.max(ended, all.length - ended) >= MAX_LISTED_TASKS && (
          <p class="dim">
            Older tasks may be left out. <code>baton tasks</code> lists them all.
          </p>
        )}
        <Prune offered={ended > 0} />
      </section>
    </main>
  );
}

import type { ComponentChildren, RefObject, VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Task } from "../../src/protocol/task.js";
import { useTickets } from "../board/answers.js";
import { Tickets } from "../board/ticket.js";
import { get } from "../data/api.js";
import { connection, learn, tasks } from "../data/board.js";
import { useTranscript } from "../data/journal.js";
import { Observable, useObservable } from "../data/observable.js";
import { Refusal } from "../parts/action.js";
import { State } from "../parts/status.js";
import { Changes } from "../review/changes.js";
import { firstLine, lastPart } from "../text/format.js";
import { Actions } from "./actions.js";
import { Composer } from "./composer.js";
import { ForgeLinks } from "./forge.js";
import { Overview } from "./overview.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";

const TABS = { transcript: "Transcript", changes: "Changes", agents: "Agents", overview: "Overview" };

/** From this width on, task.css puts the overview beside every tab, so the overview needs no tab. */
const wideScreen = matchMedia("(width >= 1000px)");
const wide = new Observable(wideScreen.matches);
wideScreen.addEventListener("change", ({ matches }) => wide.set(matches));

/** Tells the style sheets how much of the screen the header covers, which its banners change. */
function useHeadHeight(): RefObject<HTMLDivElement | null> {
  const head = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = head.current as HTMLDivElement;
    const { style } = document.documentElement;
    const observer = new ResizeObserver(() => {
      const covers = getComputedStyle(element).position === "sticky";
      style.setProperty("--head", `${covers ? element.offsetHeight : 0}px`);
    });
    observer.observe(element);
    return () => {
      observer.disconnect();
      style.removeProperty("--head");
    };
  }, []);
  return head;
}

function Loaded({ task, behind, tab }: { task: Task; behind: number | undefined; tab: string }): VNode {
  const transcript = useTranscript(task);
  const head = useHeadHeight();
  const tickets = <Tickets tickets={useTickets([task])} />;
  // Streamed text redraws this page many times a second, and changes no diff.
  const changes = useMemo(() => <Changes task={task} />, [task]);
  const content = (): ComponentChildren => {
    if (tab === "overview") return tickets;
    if (tab === "changes") return [tickets, changes];
    if (!transcript) return <p class="empty">Reading the journal…</p>;
    if (tab === "agents") return [tickets, <Timeline transcript={transcript} task={task} />];
    return (
      <Transcript transcript={transcript} task={task}>
        {tickets}
      </Transcript>
    );
  };
  return (
    <main class={`task on-${tab}`}>
      <div class="task-head" ref={head}>
        <div class="task-title">
          <h1>{firstLine(task.prompt)}</h1>
          <p class="meta">
            <State task={task} />
            <span class="id">{task.id}</span>
            <span>{lastPart(task.repository)}</span>
            <ForgeLinks task={task} />
            {task.group && <a href={`#/race/${task.group}`}>Compare the race</a>}
          </p>
        </div>
        <Actions task={task} behind={behind} />
        <nav aria-label="Parts of the task">
          {Object.entries(TABS).map(([name, label], index) => (
            <a
              href={`#/task/${task.id}/${name}`}
              class={`tab-${name}`}
              aria-current={name === tab ? "page" : undefined}
              data-key={index + 1}
            >
              {label}
            </a>
          ))}
        </nav>
      </div>
      <div class="task-body">
        <div class="content">{content()}</div>
        <Composer task={task} />
      </div>
      <Overview task={task} behind={behind} />
    </main>
  );
}

export function TaskPage({ id, tab = "" }: { id: string; tab?: string }): ComponentChildren {
  const [read, setRead] = useState<{ task?: Task; error?: Error }>({});
  const [looks, setLooks] = useState(0);
  const listed = useObservable(tasks).get(read.task?.id ?? id);
  const live = useObservable(connection) === "live";
  const beside = useObservable(wide) && tab === "overview";
  const shown = Object.hasOwn(TABS, tab) && !beside ? tab : "transcript";

  // The board may not list this task, and no event tells when its target moves.
  useEffect(() => {
    const stop = new AbortController();
    window.addEventListener("focus", () => setLooks(looks + 1), { signal: stop.signal });
    const show = (outcome: typeof read): unknown => stop.signal.aborted || setRead(outcome);
    if (live)
      get<Task>(`/tasks/${encodeURIComponent(id)}`, stop.signal).then(
        (task) => show({ task: learn(task) }),
        (error) => show({ error }),
      );
    return () => stop.abort();
  }, [id, listed?.state, listed?.base, live, looks]);

  const task = listed ?? read.task;
  if (task) return <Loaded task={task} behind={read.task?.behind} tab={shown} />;
  if (!read.error) return null;
  return (
    <main class="empty">
      <h1>This task cannot be shown</h1>
      <Refusal error={read.error} />
      <a href="#/">Go to the board</a>
    </main>
  );
}

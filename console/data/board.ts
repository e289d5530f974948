// All tasks as they are now. One tab follows the daemon, and passes what it hears to the others.
import type { BoardEvent } from "../../src/protocol/api.js";
import { BatonError } from "../../src/protocol/errors.js";
import type { Task, Ticket } from "../../src/protocol/task.js";
import { events, get, persistently } from "./api.js";
import { Observable } from "./observable.js";
import { inOneTab } from "./one-tab.js";

/** Of live tasks, and again of ended ones. A task with an open ticket is always listed. */
export const MAX_LISTED_TASKS = 1000;

type Connection = "opening" | "live" | "lost" | "signed-out";
type News =
  | { type: "listed"; tasks: Task[] }
  | { type: "changed"; events: BoardEvent[] }
  | { type: "down"; connection: Connection };

export const tasks = new Observable(new Map<string, Task>());
export const connection = new Observable<Connection>("opening");

function newer(task: Task): Task {
  const known = tasks.value.get(task.id);
  return known && known.seq >= task.seq ? known : task;
}

/** Takes in a task that a route gave, unless a later state of it is known. */
export function learn(task: Task): Task {
  tasks.set(tasks.value.set(task.id, newer(task)));
  return task;
}

/**
 * A request to merge lasts until its tasks have landed, and a browser has only six connections. Ending it leaves the
 * merge alone, once the tasks are in the queue.
 */
export function abortOnceQueued(ids: string[], request: AbortController): void {
  const look = (): void => {
    if (ids.every((id) => tasks.value.get(id)?.queued ?? tasks.value.get(id)?.merged)) request.abort();
  };
  if (!request.signal.aborted) request.signal.addEventListener("abort", tasks.listen(look));
  look();
}

function take(news: News): void {
  if (news.type === "down") {
    // A daemon that stops answering has not signed anyone back in.
    if (connection.value !== "signed-out") connection.set(news.connection);
  } else if (news.type === "listed") {
    tasks.set(new Map(news.tasks.map((task) => [task.id, newer(task)])));
    connection.set("live");
  } else {
    for (const event of news.events) {
      if (event.type === "task") tasks.value.set(event.task.id, newer(event.task));
      if (event.type === "removed") tasks.value.delete(event.id);
    }
    tasks.set(tasks.value);
  }
}

async function list(signal: AbortSignal): Promise<Task[]> {
  const [newest, inbox] = await Promise.all([
    get<Task[]>(`/tasks?limit=${MAX_LISTED_TASKS}`, signal),
    get<Ticket[]>("/inbox", signal),
  ]);
  const unlisted = new Set(inbox.map((ticket) => ticket.taskId));
  for (const task of newest) unlisted.delete(task.id);
  return [...newest, ...(await Promise.all([...unlisted].map((id) => get<Task>(`/tasks/${id}`, signal))))];
}

export function followBoard(): void {
  const channel = new BroadcastChannel("board");
  channel.onmessage = ({ data }) => take(data);
  const tell = (news: News): void => {
    take(news);
    channel.postMessage(news);
  };
  const follow = async (signal: AbortSignal): Promise<void> => {
    for await (const batch of events<BoardEvent>("/events", signal)) {
      if (batch.some((event) => event.type === "ready")) tell({ type: "listed", tasks: await list(signal) });
      if (batch.length > 0) tell({ type: "changed", events: batch });
    }
  };
  const onEnd = (error: unknown): void => {
    const refused = error instanceof BatonError && error.code === "unauthorized";
    tell({ type: "down", connection: refused ? "signed-out" : "lost" });
  };
  inOneTab("board", (signal) => persistently(signal, () => follow(signal), onEnd), new AbortController().signal);
}

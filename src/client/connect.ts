// The typed client of a daemon's HTTP routes. It may start a local daemon.
// It never reads the store and decides nothing about a task.
import {
  type ContinueRequest,
  type DaemonStatus,
  type DiffQuery,
  type DispatchBody,
  type DoneOutcome,
  type DoneRequest,
  MAX_PAGE_ENTRIES,
  type PruneReport,
  type Published,
  type RaceRequest,
  type RetargetRequest,
  type RetryRequest,
  type TaskEvent,
} from "../protocol/api.js";
import { BatonError } from "../protocol/errors.js";
import type { Entry } from "../protocol/journal.js";
import type { RaceResult } from "../protocol/race.js";
import type { CostQuery, CostReport } from "../protocol/spending.js";
import type { Diff, Reply, Task, TaskSpec, Ticket } from "../protocol/task.js";
import { type EventsOptions, eventsOf, type WaitOptions, waitFor } from "./follow.js";
import { type ConnectOptions, Link } from "./link.js";

/** An `id` is any unique prefix of a task's id. Every failure is a `BatonError`. */
export interface Client {
  status(): Promise<DaemonStatus>;
  shutdown(): Promise<void>;
  dispatch(request: DispatchBody): Promise<Task>;
  /** Starts a task for each contestant that can start. */
  race(request: RaceRequest): Promise<Task[]>;
  /** Ranks a race as it stands. If all have finished and the winner is to merge by itself, it joins the queue. */
  rank(group: string): Promise<RaceResult>;
  /** Oldest first. With a limit, the newest so many live tasks and the newest so many ended ones. */
  tasks(options?: { limit?: number; live?: boolean }): Promise<Task[]>;
  cost(query?: CostQuery): Promise<CostReport>;
  /** A new task with that one's prompt and settings. */
  retry(id: string, changes?: RetryRequest): Promise<Task>;
  task(id: string): Promise<Task>;
  spec(id: string): Promise<TaskSpec>;
  /** The journal after that entry: all of it, or at most `limit` entries. */
  log(id: string, options?: { after?: number; limit?: number }): Promise<Entry[]>;
  /** Each entry once and in order, across reconnections. It ends once the task is cleaned up, or on abort. */
  events(id: string, options?: EventsOptions): AsyncIterable<TaskEvent>;
  /** The task once it needs someone or has ended, or as it is at the timeout. */
  wait(id: string, options?: WaitOptions): Promise<Task>;
  diff(id: string, options?: DiffQuery): Promise<Diff>;
  steer(id: string, text: string): Promise<Task>;
  interrupt(id: string): Promise<Task>;
  continue(id: string, text: string, options?: Omit<ContinueRequest, "text">): Promise<Task>;
  verify(id: string): Promise<Task>;
  sync(id: string, options?: { onto?: string }): Promise<Task>;
  retarget(id: string, request: RetargetRequest): Promise<Task>;
  /** Pushes the task's result, and opens or updates its pull request, which the daemon then follows. */
  pr(id: string, options?: { draft?: boolean }): Promise<Published>;
  done(id: string, options?: DoneRequest): Promise<Task>;
  /** Accepts or merges several tasks, which are checked together. One that is refused has an `error`, and stops no other. */
  doneAll(ids: string[], options?: DoneRequest): Promise<DoneOutcome[]>;
  stop(id: string): Promise<Task>;
  inbox(): Promise<Ticket[]>;
  reply(ticketId: string, reply: Reply): Promise<Ticket>;
  prune(): Promise<PruneReport>;
  consoleLink(): Promise<{ url: string }>;
}

/** Does nothing until the first call. */
export function connect(options: ConnectOptions): Client {
  const link = new Link(options);
  const get = <T>(path: string, query: Record<string, number | string | boolean | undefined> = {}): Promise<T> => {
    const pairs = Object.entries(query).flatMap(([name, value]) =>
      value === undefined ? [] : [`${name}=${encodeURIComponent(value)}`],
    );
    return link.json({ method: "GET", path: pairs.length > 0 ? `${path}?${pairs.join("&")}` : path });
  };
  const post = <T>(path: string, body?: object): Promise<T> => link.json({ method: "POST", path, body });
  const withEnv = (body: object = {}): object =>
    "url" in options || "spec" in body ? { ...body, env: undefined } : { env: link.env, ...body };

  return {
    status: () => get("/v1/status"),
    shutdown: async () => void (await post("/v1/shutdown")),
    dispatch: (request) => post("/v1/tasks", withEnv(request)),
    race: (request) => post("/v1/races", withEnv(request)),
    rank: async (group) => post(`/v1/races/${segment(group, "race")}/rank`, withEnv()),
    tasks: ({ limit, live } = {}) => get("/v1/tasks", { limit, live }),
    cost: (query) => get("/v1/cost", { ...query }),
    retry: async (id, changes) => post(`${route(id)}/retry`, withEnv(changes)),
    task: async (id) => get(route(id)),
    spec: async (id) => get(`${route(id)}/spec`),
    async log(id, { after = 0, limit = Number.POSITIVE_INFINITY } = {}) {
      const entries: Entry[] = [];
      while (entries.length < limit) {
        const query = {
          after: entries.at(-1)?.seq ?? after,
          limit: Math.min(MAX_PAGE_ENTRIES, limit - entries.length),
        };
        const page = await get<Entry[]>(`${route(id)}/log`, query);
        if (page.length === 0) break;
        entries.push(...page);
      }
      return entries;
    },
    events: (id, eventsOptions = {}) => eventsOf(link, route(id), eventsOptions),
    wait: async (id, waitOptions = {}) => waitFor(link, route(id), waitOptions),
    diff: async (id, { turn, sinceTurn } = {}) => get(`${route(id)}/diff`, { turn, sinceTurn }),
    steer: async (id, text) => post(`${route(id)}/steer`, { text }),
    interrupt: async (id) => post(`${route(id)}/interrupt`),
    continue: async (id, text, changes) => post(`${route(id)}/continue`, withEnv({ ...changes, text })),
    verify: async (id) => post(`${route(id)}/verify`, withEnv()),
    sync: async (id, request) => post(`${route(id)}/sync`, withEnv(request)),
    retarget: async (id, request) => post(`${route(id)}/retarget`, request),
    pr: async (id, request) => post(`${route(id)}/pull-request`, withEnv(request)),
    done: async (id, request) => post(`${route(id)}/done`, withEnv(request)),
    doneAll: (ids, request) => post("/v1/done", withEnv({ ...request, ids })),
    stop: async (id) => post(`${route(id)}/stop`),
    inbox: () => get("/v1/inbox"),
    reply: async (ticketId, reply) => post(`/v1/tickets/${segment(ticketId, "ticket")}/reply`, withEnv(reply)),
    prune: () => post("/v1/prune"),
    consoleLink: () => post("/v1/console/link", withEnv()),
  };
}

function route(id: string): string {
  return `/v1/tasks/${segment(id, "task")}`;
}

function segment(id: string, what: string): string {
  // These would name another route.
  if (/^\.{0,2}$/.test(id)) throw new BatonError("usage", `"${id}" is not the id of a ${what}.`);
  return encodeURIComponent(id.toWellFormed());
}

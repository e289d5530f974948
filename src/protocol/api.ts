// The bodies of the HTTP routes under /v1. A failure is `{error: {code, message}}` with the code's status.
import type { Environment } from "./environment.js";
import type { ErrorCode } from "./errors.js";
import type { CONTINUE_FLAGS, DONE_FLAGS, RETRY_FLAGS, TaskFlags, ValuesOf } from "./flags.js";
import type { Entry } from "./journal.js";
import type { ImageContent } from "./messages.js";
import type { NOT_FOR_RACES } from "./race.js";
import type { Diff, IssueOrigin, Task, TaskSpec } from "./task.js";

export const MAX_BODY_BYTES = 16 * 1024 * 1024;
export const MAX_DONE_TASKS = 1000;
export const MAX_PAGE_ENTRIES = 1000;

/** `daemon.json` in baton's home. */
export interface DaemonInfo {
  pid: number;
  url: string;
  token: string;
  /** It is a fleet's API server. */
  fleet?: true;
  /** It makes way when its package is replaced. The first release's daemon does not. */
  makesWay?: true;
}

/** GET /v1/status */
export interface DaemonStatus {
  pid: number;
  version: string;
  mode: "local" | "fleet";
  executors: string[];
  running: number;
  openTickets: number;
}

export interface DispatchRequest extends TaskFlags {
  prompt: string;
  images?: ImageContent[];
  /** The issue whose text the prompt is. */
  issue?: IssueOrigin;
  /** The branch that its work is for. Default: `base`, if that is a local branch. */
  target?: string;
  /** Any folder of the user's checkout, as an absolute path or from `~/`. */
  repository: string;
  /** Kept in memory only. */
  env?: Environment;
}

/** POST /v1/issue gives the `prompt` and the `issue` of a dispatch. This `prompt` is what the user adds. */
export interface IssueRequest extends Pick<DispatchRequest, "repository" | "trust" | "env"> {
  /** Its number or its address. */
  issue: string;
  prompt?: string;
}

/** POST /v1/races. With a `key`, it may be repeated. */
export interface RaceRequest extends Omit<DispatchRequest, keyof typeof NOT_FOR_RACES> {
  with: string[];
}

/** POST /v1/tasks on a fleet's API server, from a caller with no checkout. */
export type RemoteDispatchRequest = Omit<DispatchRequest, "repository" | "env" | "scenario"> & { remoteUrl: string };

/** POST /v1/tasks. A client of a fleet resolves the request on its own machine and sends the result. */
export type DispatchBody = DispatchRequest | { spec: TaskSpec };

/** GET /v1/tasks/:id/diff. By default from the base to the files as they are now. */
export interface DiffQuery {
  /** To the end of that turn. */
  turn?: number;
  /** From the end of that turn, without what a sync has brought in since. */
  sinceTurn?: number;
}

/** GET /v1/tasks/:id/diff?roles=true. `roles` has the paths of tests, and of what defines a check. */
export interface DiffWithRoles extends Diff {
  roles: { test: string[]; check: string[] };
}

/** POST /v1/tasks/:id/retry */
export interface RetryRequest extends ValuesOf<typeof RETRY_FLAGS> {
  env?: Environment;
}

/** POST /v1/tasks/:id/retarget */
export interface RetargetRequest {
  /** A folder in the task's new checkout. Without it, and in a fleet, the checkout stays. */
  repository?: string;
  target: string;
}

/** POST /v1/tasks/:id/continue */
export interface ContinueRequest extends ValuesOf<typeof CONTINUE_FLAGS> {
  images?: ImageContent[];
  text: string;
  env?: Environment;
}

/** POST /v1/tasks/:id/done */
export interface DoneRequest extends ValuesOf<typeof DONE_FLAGS> {}

/** POST /v1/done takes `ids` and a `DoneRequest`, and gives one of these for each. `error` says why it was not accepted. */
export interface DoneOutcome extends Task {
  error?: { code: ErrorCode; message: string };
}

/** POST /v1/prune */
export interface PruneReport {
  removed: string[];
  kept: { id: string; reason: string }[];
}

/** The `data` of each event of GET /v1/tasks/:id/events. An entry's SSE id is its `seq`. */
export type TaskEvent =
  | { type: "entry"; entry: Entry }
  | { type: "delta"; text: string; thinking?: boolean; reset?: boolean; traceId?: string }
  /** Sent after each batch of entries, even an empty first batch, to say that the reader has caught up. */
  | { type: "task"; task: Task };

/** The `data` of each event of GET /v1/events. The stream opens with `ready`; at each one, reload the task list. */
export type BoardEvent = { type: "ready" } | { type: "task"; task: Task } | { type: "removed"; id: string };

/** POST /v1/tasks/:id/pull-request */
export interface Published {
  task: Task;
  /** The pull request is new. */
  opened: boolean;
  /** What was left as it is, such as a description that someone has edited. */
  notes: string[];
}

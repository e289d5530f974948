import type { Hono } from "hono";
import type { DaemonStatus, DispatchRequest, IssueRequest, RetryRequest } from "../protocol/api.js";
import type { ConsoleSessions } from "../protocol/console-sessions.js";
import type { Environment } from "../protocol/environment.js";
import type { RuleFlags } from "../protocol/flags.js";
import type { PublishRequest } from "../protocol/forge-state.js";
import type { ModelChange } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import type { Budget } from "../protocol/settings.js";
import type { TaskSpec } from "../protocol/task.js";
import type { Supervisor } from "../supervisor/supervisor.js";
import type { Access, Caller } from "./access.js";

/** What the routes are given by the daemon. */
export interface RouteDeps {
  supervisor: Supervisor;
  access: Access;
  sessions: ConsoleSessions;
  about: Omit<DaemonStatus, "running" | "openTickets">;
  /** Resolves configuration, and refuses whatever can be known to fail before a task exists. */
  prepareDispatch(request: DispatchRequest): Promise<TaskSpec>;
  /** `/name` as the saved prompt of that name, in the checkout around the folder. */
  expandPrompt?(text: string, folder: string): Promise<string>;
  /** Absent in a fleet, whose API server has no checkout. */
  readIssue?(request: IssueRequest): Promise<Pick<DispatchRequest, "prompt" | "issue">>;
  prepareContinue(
    task: TaskRecord,
    request: RetryRequest,
    env: Environment,
  ): Promise<{ model?: ModelChange; budget?: Budget; permissions?: RuleFlags }>;
  /** Gives the settings with which the task is published, or refuses. */
  preparePublish(task: TaskRecord): Promise<PublishRequest["settings"]>;
  shutdown(): void;
  /** Routes that come before the usual ones. */
  routes?: Hono<Caller>;
  /** Rejects while the daemon cannot serve. */
  ready?(): Promise<unknown>;
}

import type { Clock } from "../protocol/clock.js";
import type { Environment } from "../protocol/environment.js";
import type { Executor } from "../protocol/executor.js";
import type { Approver, MessageWriter, Reviewer } from "../protocol/judges.js";
import type { TaskRecord } from "../protocol/record.js";
import type { Store } from "../protocol/store.js";
import type { Report } from "../task/input.js";
import type { TaskPolicy } from "./task-policy.js";
import type { Checker } from "./workspaces/checker.js";
import type { Housekeeping } from "./workspaces/housekeeping.js";
import type { Landing } from "./workspaces/landing.js";
import type { Reader } from "./workspaces/reader.js";
import type { Worktrees } from "./workspaces/worktrees.js";
import type { CommitObjection, Writer } from "./writer.js";

export interface CoreDeps {
  home: string;
  store: Store;
  clock: Clock;
  /** The daemon's own environment, for tasks whose own it does not hold. */
  env: Environment;
  rules: TaskPolicy;
  objection?: CommitObjection;
  /** For faults that belong in no task's journal. */
  log(text: string): void;
}

/** What answering people needs: on one machine, or on a fleet's API server. */
export interface CommandDeps extends CoreDeps {
  /** A new task id. It may be taken. */
  newId(): string;
  reader: Reader;
  housekeeping: Housekeeping;
  /** Absent in a fleet, where the client merges. */
  landing?: Landing;
}

export interface ForgeErrand {
  core: Pick<CoreDeps, "clock" | "log"> & { writer: Writer; worktrees: Worktrees };
  taskId: string;
  env: Environment;
  signal: AbortSignal;
  report(report: Report): Promise<unknown>;
}

export interface Forges {
  /** Does the task's work at its forge once, and gives the time until the next poll. What fails is journalled. */
  visit(errand: ForgeErrand): Promise<number>;
}

/** What running tasks needs: on one machine, or on a fleet's worker. */
export interface DriverDeps extends CoreDeps {
  worktrees: Worktrees;
  checker: Checker;
  executorFor(task: TaskRecord): Promise<Executor>;
  approver: Approver;
  reviewer: Reviewer;
  messageWriter?: MessageWriter;
  forges?: Forges;
}

export type SupervisorDeps = CommandDeps & DriverDeps;
export type Workspaces = Pick<SupervisorDeps, "worktrees" | "checker" | "reader" | "landing" | "housekeeping">;

// All that the supervisor knows of a task: the fold of its journal. The store keeps it as a projection.

import type { Delivery, PermissionRequest } from "./executor.js";
import type { RuleFlags } from "./flags.js";
import type { ForgeState, TheirPush } from "./forge-state.js";
import type { ModelChange } from "./journal.js";
import type { ImageContent, Usage } from "./messages.js";
import type { Budget } from "./settings.js";
import type { Spending } from "./spending.js";
import type {
  Evidence,
  MergeRequest,
  PullRequest,
  Size,
  Task,
  TaskResult,
  TaskSpec,
  TaskState,
  Ticket,
  Turn,
  UnmarkedConflict,
} from "./task.js";
import type { Goal } from "./team.js";

/** Where a task is in its round. `concluding` is transient: the transaction that enters it also leaves it. */
export type Stage =
  | "queued"
  | "preparing"
  | "working"
  | "committing"
  | "rewinding"
  | "syncing"
  | "checking"
  | "reviewing"
  | "concluding"
  | "idle"
  | "ended";

/** A permission or a question whose answer has not reached the executor. */
export interface OpenRequest {
  /** The executor's own id. */
  id: string;
  /** The entry that asked. */
  seq: number;
  asked: { request: PermissionRequest } | { text: string; plan?: true };
  traceId?: string;
  /** While the approver has it: what the rules said. */
  withApprover?: string;
  wouldGrant?: string[];
  suggestedRule?: string;
  ticketId?: string;
  answer?: { decision: "once" | "reject"; reason?: string } | { text: string };
  /** Set from an executor restart until the request is repeated: how many replies its agent has made since. */
  orphanedFor?: number;
}

export type Instruction = Exclude<Delivery, { kind: "permission" }>;

/** What the present round is for. */
export type Purpose =
  | { type: "turn" }
  | { type: "verify" }
  | { type: "continue"; text: string; by: string; fromTurn?: number; images?: ImageContent[] }
  | {
      type: "sync";
      agent: boolean;
      onto?: string;
      byForge?: boolean;
      theirs?: TheirPush;
      reword?: string[];
      merged: boolean;
    };

export interface Rewording {
  refused: string;
  message: string;
}

export interface QueuedMerge extends MergeRequest {
  /** The entry that queued it. */
  seq: number;
  at: number;
  reworded?: Rewording[];
  checking?: boolean;
  /** The target is being moved. `merged` is this task's commit among those that it gains. */
  landing?: { from: string; to: string; merged: string; notes: string[] };
}

export interface Alert {
  seq: number;
  type: "ticket" | "review" | "blocked" | "failed" | "landed";
  ticketId?: string;
}

export interface TaskRecord {
  id: string;
  spec: TaskSpec;
  seq: number;
  createdAt: number;
  updatedAt: number;
  state: TaskState;
  stage: Stage;
  purpose: Purpose;

  base: string;
  /** The last commit that the supervisor saw on the branch. */
  head: string;
  branch: string;
  worktree: string;
  port?: number;
  /** An interrupt cut the set-up short, so it runs again before the next round. */
  setUpCut?: boolean;
  saved?: { commit: string; ref: string };
  released: boolean;
  followers: string[];

  /** What `continue` changed of the settings. */
  model: ModelChange;
  permissions?: RuleFlags;
  /** Rises whenever a running executor no longer fits the task and must be started again. */
  generation: number;
  executorStarted: boolean;
  requests: OpenRequest[];
  outbox: Instruction[];
  /** Steers since the agent last replied. An executor may confirm a steer long before its agent reads it. */
  unreadSteers?: number;
  tickets: Ticket[];
  /** How many of the tickets are from before a person last continued the task. */
  pastTickets: number;
  grants: string[];
  hosts?: string[];
  approverErrors: number;
  unattended: { denied: string[]; assumed: string[] };

  goals: Goal[];
  usage: Usage;
  totals: Task["totals"];
  /** The models that have replied to the task's own agent, in the order of their first replies. */
  answeringModels?: string[];
  budget: Budget;
  /** What one approval of a budget ticket adds. */
  allowance: Budget;
  workedMs: number;
  /** In a turn with sub-agents: each agent that has neither ended nor gone to sleep, and its open `subagent` calls. */
  awake?: Record<string, number>;
  /** The agent has given its final reply, so the turn can finish without another model call. */
  atRest: boolean;

  turns: Turn[];
  /** Turns since a person last gave it work. */
  attempts: number;
  /** Since then, the doubts have gone back to the agent. */
  doubtsSent?: boolean;
  /** Since then, a permission was denied. */
  hadDenial?: boolean;
  /** `head` has the same files as `base`. */
  unchanged?: boolean;
  /** The last commit was that of a turn, and is the one that the turn started on. */
  idleTurn?: boolean;
  finish?: { ok: boolean; summary: string; gaveUp?: boolean };
  interrupted?: { at: number; reason: string };
  /** Files that a merge left in conflict. */
  conflicts: string[];
  /** Those of them that have no markers. They count until a turn ends well, or a person verifies. */
  unmarked?: UnmarkedConflict[];
  /** The turn that the next one follows, after `--from-turn`. */
  rewoundTo?: number;
  /** What the agent has not been told of: changes in its worktree, and the checks that failed before it came. */
  untold: { byHand: string[]; synced: boolean; failedAtBase?: string[] };
  evidence?: Evidence;
  noVerdict?: boolean;
  /** A review has had a reply, so it waits in place for a budget instead of starting again. */
  reviewBegun?: boolean;
  result?: TaskResult;

  parked?: { until: number; reason: string };
  blocked?: string;
  deliveryError?: string;
  stalled: boolean;
  alerts: Alert[];

  reason?: string;
  ignored?: string[];
  pullRequest?: PullRequest;
  forge?: ForgeState;
  /** `spec` holds these too, but is stored as it was dispatched. */
  retargeted?: { repository: string; target: string };
  /** Its base came from `sync --onto`, and not from its target. */
  syncedElsewhere?: boolean;
  instructions?: string[];
  size?: Size;
  spending?: Spending[];
  queued?: QueuedMerge;
  notMerged?: string;
  /** Conflicts that the merge queue has given to the agent since a person last gave it work. */
  automaticSyncs?: number;
  merged?: string;
  mergedBy?: MergeRequest["strategy"];
  mergeNotes?: string[];
  cleaned: boolean;
  worktreeKept?: string;
}

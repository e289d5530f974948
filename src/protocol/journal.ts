// The entries of a task's journal. They are stored permanently: add types and optional fields, and change none.

import type { Delivery, RecordedEvent } from "./executor.js";
import type { RuleFlags } from "./flags.js";
import type { ForgeProblem, PublishRequest, TheirPush } from "./forge-state.js";
import type { Judgement } from "./judges.js";
import type { ImageContent } from "./messages.js";
import type { Proof } from "./proof.js";
import type { Budget, Settings } from "./settings.js";
import type {
  CheckResult,
  FileChange,
  MergeRequest,
  PullRequest,
  Reply,
  TaskResult,
  TaskSpec,
  Ticket,
  UnmarkedConflict,
} from "./task.js";
import type { Verdict } from "./team.js";

/** Who settled a permission that became no ticket. `parent` repeats a person's denial to another agent of the task. */
export type Decider = "rule" | "grant" | "guard" | "default" | "yes" | "unattended" | "approver" | "parent";

export type ModelChange = Pick<Settings, "model" | "baseUrl" | "thinking" | "scenario">;

export type EntryBody =
  | RecordedEvent
  | { type: "created"; id: string; spec: TaskSpec; worktree: string }
  /** That task comes after this one. */
  | { type: "followed"; taskId: string }
  /** The task that it comes after is ready, and `base` is that task's result. */
  | { type: "released"; base: string }
  /** It leaves the queue. */
  | { type: "started" }
  /** A daemon or a worker took the task over in the middle of a turn. */
  | { type: "adopted" }
  /** The worktree is there and set up. */
  | { type: "prepared"; worktree: string; port: number }
  | { type: "executor_started"; resumed: boolean }
  /** `id` is the executor's own id of the request. `judgement` is what the rules said; older journals lack it. */
  | { type: "decided"; id: string; decision: "once" | "reject"; by: Decider; reason: string; judgement?: Judgement }
  /** The approver is asked. `why` is what the rules said. */
  | { type: "approver_asked"; id: string; why: string; wouldGrant?: string[]; suggestedRule?: string }
  | { type: "approver_failed"; id: string; error: string }
  /** `--unattended` leaves this question to the agent. */
  | { type: "assumed"; id: string }
  | { type: "ticket_opened"; ticket: Ticket; id?: string }
  /** A resumed executor asked again, under this id. */
  | { type: "ticket_reasked"; ticketId: string; id: string }
  | { type: "ticket_answered"; ticketId: string; reply: Reply; by: string; grants?: string[] }
  | { type: "ticket_voided"; ticketId: string; reason: string }
  /** Text for the executor, stored before it is delivered. `by` is a person's name or a `SystemActor`. */
  | { type: "instructed"; deliveryId: string; kind: "continue" | "steer" | "interrupt"; text: string; by: string }
  | { type: "delivered"; delivery: Delivery; ticketId?: string }
  | { type: "delivery_failed"; error: string }
  | {
      type: "continued";
      text: string;
      by: string;
      images?: ImageContent[];
      fromTurn?: number;
      model?: ModelChange;
      budget?: Budget;
      permissions?: RuleFlags;
    }
  /** The files and the conversation are as at the end of that turn. */
  | { type: "rewound"; turn: number }
  | { type: "retargeted"; by: string; repository: string; target: string }
  | { type: "verify_requested"; by: string }
  /** With `agent` false, conflicts and failed checks are reported instead of given to the agent. With `theirs`, that is merged, and `onto` becomes the base. With `reword`, those commits only get messages that a forge does not act on. */
  | { type: "sync_requested"; by: string; onto?: string; agent: boolean; theirs?: TheirPush; reword?: string[] }
  /** `copies` has the commit that stands for each one that was reworded. */
  | {
      type: "synced";
      base: string;
      conflicts: string[];
      unmarked?: UnmarkedConflict[];
      /** What was brought in, if not the base. */
      incoming?: string;
      copies?: Record<string, string>;
    }
  /** `turn` is absent for hand edits and merges. `files` is the change against the base, which is `backOn` if a merge was abandoned. */
  | {
      type: "committed";
      commit: string;
      turn?: number;
      files: FileChange[];
      byHand?: string[];
      unresolved?: string[];
      ignored?: string[];
      backOn?: string;
    }
  | { type: "checked"; commit: string; checks: CheckResult[]; proof?: Proof }
  | { type: "reviewed"; review: Verdict; noVerdict?: boolean }
  | { type: "up_for_review"; result: TaskResult }
  | ({ type: "publish_requested" } & PublishRequest)
  /** The pull request holds that commit, with its description and its proof. */
  | { type: "published"; commit: string; opened?: boolean; notes?: string[] }
  | { type: "pull_request"; by: string; pullRequest: PullRequest }
  /** The pull request sends the task back to work. `round` is absent if that does not count against `attempts`. */
  | { type: "forge_round"; cause: string; round?: number; keys: string[]; comments?: string[] }
  /** The comments of the last round have their answers. */
  | { type: "forge_answered" }
  /** It waits for a person. With `byCi`, only for as long as CI fails. */
  | { type: "forge_held"; reason: string; byCi?: boolean; keys?: string[] }
  /** Something that must happen only once at the forge has happened. */
  | { type: "forge_done"; key: string; note?: string }
  /** Without `problem`, the forge can be used again, or is tried with another token. */
  | { type: "forge_problem"; problem?: ForgeProblem; retrying?: boolean }
  /** A command in the sandbox connected to this `HOST:PORT` for the first time. */
  | { type: "host_reached"; host: string }
  /** In a fleet: the worktree as saved off the machine. */
  | { type: "saved"; commit: string; ref: string }
  | { type: "blocked"; reason: string }
  | { type: "unblocked" }
  | { type: "stalled" }
  /** The process stood still for this long since the last entry, which does not count as work. */
  | { type: "slept"; ms: number }
  /** `notify` and the tasks that come after this one were told what happened up to that entry. */
  | { type: "notified"; upTo: number; error?: string }
  | ({ type: "merge_queued" } & MergeRequest)
  /** The checks run on `commit`, which is the target with those tasks. */
  | { type: "merge_checking"; commit: string; tasks: string[] }
  /** A hook refused that message, and a model wrote this one. */
  | { type: "merge_reworded"; refused: string; message: string }
  /** The target is about to move. `checks` are the commands that passed on the tree of `to`. */
  | { type: "merge_started"; from: string; to: string; merged: string; checks: string[]; notes: string[] }
  /** The target did not move, and the task keeps its place in the queue. */
  | { type: "merge_postponed"; reason: string }
  /** It leaves the queue, or does not join it by itself. With `by`, a person took it off. */
  | { type: "not_merged"; reason: string; by?: string }
  /** `commit` is what was merged, and `merged` the commit with which it reached the target. */
  | { type: "accepted"; by: string; commit?: string; merged?: string; notes?: string[] }
  | { type: "stopped"; by: string; reason?: string }
  | { type: "failed"; reason: string }
  /** Its processes are ended and its work is on its branch. `kept` says why the worktree stays. */
  | { type: "cleaned"; commit?: string; kept?: string };

/** The reason in a `decided` entry for a request that came after its turn. */
export const TOO_LATE = "The turn has ended.";

/** `at` is in epoch milliseconds. */
export type Entry = { seq: number; at: number } & EntryBody;

export type EntryOf<T extends Entry["type"]> = Extract<Entry, { type: T }>;

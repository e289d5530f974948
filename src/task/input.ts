import type { Delivery, RecordedEvent } from "../protocol/executor.js";
import type { PublishRequest } from "../protocol/forge-state.js";
import type { EntryBody } from "../protocol/journal.js";
import type { Judgement } from "../protocol/judges.js";
import type { Usage } from "../protocol/messages.js";
import type { MergeRequest, PullRequest, Reply, TaskState } from "../protocol/task.js";
import type { Goal } from "../protocol/team.js";
import type { Feedback } from "./forge-feedback.js";

type Body<T extends EntryBody["type"]> = Extract<EntryBody, { type: T }>;

/** What a person asks for. It may be refused. */
export type Command =
  | { type: "reply"; ticketId: string; reply: Reply; by: string; grants?: string[] }
  | { type: "steer"; text: string; by: string }
  | { type: "interrupt"; by: string }
  | ({ type: "continue" } & Omit<Body<"continued">, "type">)
  | { type: "verify"; by: string }
  | { type: "retarget"; by: string; repository: string; target: string }
  | { type: "sync"; by: string; agent: boolean; onto?: string }
  | { type: "accept"; by: string; commit?: string; merged?: string }
  | ({ type: "merge" } & MergeRequest)
  | ({ type: "publish" } & Omit<PublishRequest, "commit">)
  | { type: "stop"; by: string };

export type MergeEntry = Body<
  "merge_checking" | "merge_reworded" | "merge_started" | "merge_postponed" | "not_merged" | "accepted"
>;

/** What a visit to the forge reports. `head` is the commit that it speaks of. */
export type ForgeReport =
  | Body<"published" | "forge_done" | "forge_answered" | "forge_problem">
  | { type: "pull_seen"; pullRequest: PullRequest; head: string; merged?: string }
  | { type: "forge_feedback"; head: string; feedback: Feedback }
  | { type: "forge_reword"; head: string; commits: string[] }
  | (Body<"forge_held"> & { head: string });

/** What an effect reports. One that comes too late records nothing. */
export type Report =
  | Body<"followed" | "started" | "adopted" | "blocked" | "unblocked" | "stalled" | "notice" | "delivery_failed">
  | Body<"prepared" | "synced" | "checked" | "reviewed" | "saved" | "notified" | "cleaned" | "approver_failed">
  | Body<"host_reached">
  | Omit<Body<"committed">, "turn">
  | { type: "predecessor"; id: string; state: TaskState; ok: boolean; commit: string; reason?: string }
  | { type: "executor_started" }
  | { type: "event"; event: RecordedEvent; judgement?: Judgement; wouldGrant?: string[]; suggestedRule?: string }
  | { type: "delivered"; delivery: Delivery }
  | { type: "approver_answered"; id: string; approve: boolean; reason: string }
  | { type: "spent"; usage: Usage; by: "approver" | "reviewer" | "commit-message" }
  | { type: "rewound"; goals: Goal[] }
  /** The work of the present stage could not be done. */
  | { type: "stage_failed"; error: string }
  /** From the merge queue. `request` is the entry that queued the task. */
  | { type: "merging"; request: number; entry: MergeEntry; conflict?: boolean }
  | { type: "forge"; report: ForgeReport }
  | { type: "tick" };

export type Input = Command | Report;

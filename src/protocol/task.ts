// A task as clients see it.

import type { PermissionRequest } from "./executor.js";
import type { ImageContent, Usage } from "./messages.js";
import type { Proof, TestCounts } from "./proof.js";
import type { RaceEntry } from "./race.js";
import type { Budget, MergeStrategy, Settings } from "./settings.js";
import type { Surroundings } from "./surroundings.js";
import type { Goal, Verdict } from "./team.js";

export type TaskState =
  "pending" | "running" | "waiting_answer" | "waiting_review" | "completed" | "stopped" | "failed";

export const LIVE_STATES = ["pending", "running", "waiting_answer", "waiting_review"] as const;
export const ENDED_STATES = ["completed", "stopped", "failed"] as const;

export function hasEnded(state: TaskState): boolean {
  return state === "completed" || state === "stopped" || state === "failed";
}

/** The issue that a task works on. */
export interface TaskIssue {
  number: number;
  url: string;
}

export interface IssueOrigin extends TaskIssue {
  /** Its author is not trusted, so it gets `--yes` and `project` mode only in the sandbox. */
  byStranger?: boolean;
  /** When the label was set for which `baton watch` started the task. */
  labelledAt?: number;
}

/** What a task is given at dispatch. Only `retarget` changes it. */
export interface TaskSpec {
  prompt: string;
  /** The root of the user's checkout. */
  repository: string;
  /** In a fleet: the address that workers clone from. */
  remoteUrl?: string;
  target?: string;
  base: string;
  /** Absent unless the user named one. */
  branch?: string;
  after?: { id: string; stack: boolean };
  /** The same key in the same repository gives the same task. */
  key?: string;
  race?: RaceEntry;
  issue?: IssueOrigin;
  surroundings?: Surroundings;
  /** Paths that its sandbox also hides. */
  hidden?: string[];
  /** They go with the prompt. */
  images?: ImageContent[];
  /** The commit of the user's uncommitted edits, from which it started. */
  included?: string;
  settings: Settings;
  /** What the user should know of how it started, such as uncommitted edits that were left out. */
  notes: string[];
}

export type Reply =
  | { approve: true; always?: boolean; rule?: string; scope?: "task" | "repository" }
  | { deny: true; reason?: string }
  | { answer: string };

export interface Ticket {
  /** `<task>:perm-1`, `<task>:ask-1` or `<task>:budget-1`. */
  id: string;
  taskId: string;
  kind: "permission" | "question" | "budget" | "plan";
  state: "pending" | "answered" | "delivered" | "voided";
  summary: string;
  request?: PermissionRequest;
  /** The sub-agent that asked. */
  traceId?: string;
  /** Why the rules did not decide. */
  why?: string;
  /** The rules that `--always` would add. */
  wouldGrant?: string[];
  /** A wider rule that `--always --rule` could grant instead. */
  suggestedRule?: string;
  openedAt: number;
  deadline?: number;
  reply?: Reply;
  answeredBy?: string;
  /** The rules that `--always` added for this task, or for the repository. */
  grants?: string[];
  voidReason?: string;
}

export interface CheckResult {
  command: string;
  exitCode: number;
  attempts: number;
  output: string;
  /** It passed, but only on a retry. */
  flaky?: boolean;
  timedOut?: boolean;
  /** Absent if its output is that of no known test runner. */
  tests?: TestCounts;
  /** It failed at the base too, and no test fails now that passed there. */
  failedAtBase?: boolean;
}

export interface Evidence {
  commit: string;
  checks: CheckResult[];
  /** Absent with no checks, or with `proof: off`. */
  proof?: Proof;
  review?: Verdict;
}

export interface TaskResult {
  ok: boolean;
  summary: string;
  commit: string;
  /** How the agent's work ended, whatever the checks say of it. Older results lack it. */
  outcome?: "changed" | "unchanged" | "gave_up" | "failed";
}

export interface Turn {
  n: number;
  commit: string;
  seq: number;
  /** The task's base at that turn. */
  base: string;
  /** The start of what the agent said of it. */
  summary: string;
  /** It failed or was interrupted, and `summary` says why. */
  unfinished?: boolean;
  /** The turn that `--from-turn` went back to. Without it, this one follows the one before. */
  from?: number;
  /** Files that its commit holds in conflict. */
  conflicts?: string[];
}

/** What the agent said of the finished turns that led to the last one, oldest first. Turns that were taken back are left out. */
export function earlierSummaries(turns: Turn[]): string[] {
  const before = (turn: Turn): Turn | undefined => turns[(turn.from ?? turn.n - 1) - 1];
  const last = turns.at(-1);
  const said: string[] = [];
  for (let turn = last && before(last); turn; turn = before(turn)) if (!turn.unfinished) said.push(turn.summary);
  return said.reverse();
}

/** A conflict that git cannot mark in the file, and which of the two sides have that file. */
export interface UnmarkedConflict {
  path: string;
  inTask: boolean;
  incoming: boolean;
}

export interface FileChange {
  path: string;
  /** The former path of a renamed file. */
  from?: string;
  status: "added" | "modified" | "deleted" | "renamed";
  added: number;
  removed: number;
  binary?: boolean;
}

export interface Size {
  files: number;
  added: number;
  removed: number;
}

export function sizeOf(files: FileChange[]): Size {
  const sum = (side: "added" | "removed"): number => files.reduce((total, file) => total + file[side], 0);
  return { files: files.length, added: sum("added"), removed: sum("removed") };
}

export interface Diff {
  files: FileChange[];
  patch: string;
  /** The patch was cut at its size limit; `files` is whole. */
  truncated?: boolean;
}

/** What a task joins the merge queue with. */
export interface MergeRequest {
  by: string;
  commit: string;
  strategy: MergeStrategy;
  /** It lands without a run of the checks. */
  force?: boolean;
  message?: string;
  /** No person asked for it. */
  auto?: boolean;
}

/** As baton last saw it. */
export interface PullRequest {
  number: number;
  url: string;
  state: "open" | "closed" | "merged";
  /** All jobs on its last commit, but for baton's own status. It is "none" until one has reported. */
  ci: "none" | "pending" | "success" | "failure";
}

export interface Task {
  id: string;
  state: TaskState;
  prompt: string;
  /** One line: the subject that a squash would get, from the agent's closing reply or else from the prompt. */
  title: string;
  /** The agent's latest closing reply that describes the change. */
  summary?: string;
  /** Its last commit against its base. */
  size?: Size;
  executor: string;
  model?: string;
  /** The models that have replied, once one of them is not `model`: a fallback, or an earlier choice. */
  answeringModels?: string[];
  /** The files of instructions that baton's own agent was given at its start. */
  instructions?: string[];
  /** Each `HOST:PORT` that `web_fetch`, or a command in the sandbox, has reached. */
  hosts?: string[];
  /** The agent's model is a scenario. */
  scripted?: boolean;
  repository: string;
  remoteUrl?: string;
  target?: string;
  base: string;
  branch: string;
  worktree: string;
  port?: number;
  after?: { id: string; stack: boolean };
  key?: string;
  /** The race that it is in, and its name there. */
  group?: string;
  contestant?: string;
  tickets: Ticket[];
  goals: Goal[];
  usage: Usage;
  /** Some of the work has no known price, so `usage.cost` is only the least that was spent. */
  costUnknown?: true;
  /** The limits in force, with every extension. */
  budget: Budget;
  workedMs: number;
  totals: { messages: number; signalsSent: Record<string, number>; signalsReceived: Record<string, number> };
  turns: Turn[];
  result?: TaskResult;
  evidence?: Evidence;
  /** What a pending or running task is doing or waiting for, in a few words. */
  activity?: string;
  /** What holds it up: a missing key, a delivery that fails, a rate limit. */
  problem?: string;
  /** It waits for an environment that has its key. */
  needsKey?: boolean;
  stalled?: boolean;
  /** Why it failed or was stopped. */
  reason?: string;
  /** Paths that were written in its worktree and that git ignores. They are in no commit, and go with the worktree. */
  ignored?: string[];
  /** Why its worktree stays although it has ended. */
  worktreeKept?: string;
  issue?: TaskIssue;
  pullRequest?: PullRequest;
  /** Its result is being pushed to its pull request. */
  publishing?: true;
  /** Why its pull request, or the opening of one, waits for a person. */
  forgeHeld?: string;
  /** Why baton cannot use the forge just now. It keeps trying, and a person must help unless it is `passing`. */
  forgeProblem?: { text: string; passing: boolean };
  /** The commit with which its work reached the target. */
  merged?: string;
  /** What its merge left out, or could not do afterwards. */
  mergeNotes?: string[];
  /** It is in the merge queue, since `at`. */
  queued?: Pick<MergeRequest, "by" | "strategy" | "auto"> & { at: number; step: "waiting" | "checking" | "landing" };
  /** Why it left the merge queue, or did not join it by itself. */
  notMerged?: string;
  /** Steers that came too late for a turn. The next `continue` delivers them, and until then they hold a merge. */
  waitingSteers?: string[];
  /** Commits of the target that the task lacks. */
  behind?: number;
  /** What `--unattended` refused, and the questions that it left to the agent. */
  unattended?: { denied: string[]; assumed: string[] };
  notes: string[];
  /** The last journal entry that this view includes. */
  seq: number;
  createdAt: number;
  updatedAt: number;
}

/** Whether `wait` returns: the task needs a person, or has ended. */
export function needsSomeone(task: Pick<Task, "state" | "needsKey" | "queued" | "publishing">): boolean {
  if (task.queued || task.publishing) return false;
  return (task.state !== "pending" && task.state !== "running") || task.needsKey === true;
}

/** Whether a race is still open for this task. One that has used up its budget, or lacks its key, has lost. */
export function mayStillFinish(task: Task): boolean {
  if (task.state !== "waiting_answer") return !task.queued && !needsSomeone(task);
  return !task.tickets.some(({ kind, state }) => kind === "budget" && state === "pending");
}

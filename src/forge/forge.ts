// The contract that each kind of forge fulfils, for one repository. test/forge/conformance.ts holds them to it.
// People are named by their log-in, which is "" where the forge names nobody. Times are in ms, exact to a second.
// Every failure is a `ForgeError`. Keep one `Forge` while polling: it holds the ETags, and knows of a rate limit.
import type { PullRequest } from "../protocol/task.js";

export interface ForgeAccess {
  kind: "github" | "gitea";
  /** The address of its web pages, with no slash at the end. */
  url: string;
  /** `owner/name`. */
  repository: string;
  token: string;
}

export interface ForgePull extends Pick<PullRequest, "number" | "url" | "state"> {
  body: string;
  target: string;
  draft: boolean;
  /** The branch's commit. It can lag a push by seconds. */
  head: string;
  /** False is only a hint of a conflict: Gitea also says so while it checks. Undefined if the forge does not say. */
  mergeable?: boolean;
  /** The commit with which it reached the target. */
  merged?: string;
}

export interface NewPull {
  branch: string;
  target: string;
  title: string;
  body: string;
  draft: boolean;
}

export interface MergeOrder {
  /** Nothing is merged unless the branch is at this commit. */
  head: string;
  strategy: "squash" | "merge" | "rebase";
  /** Of the commit that the forge writes. Both are made inert. */
  title: string;
  message: string;
}

export interface CommitStatus {
  context: string;
  state: "success" | "failure";
  description: string;
}

/** A commit status or a check run. One that was skipped is a success, and one that was cancelled a failure. */
export interface CiJob {
  name: string;
  state: "pending" | "success" | "failure";
  description: string;
  url?: string;
  /** For `jobLog`, if the forge itself ran the job. */
  log?: string;
}

export interface ForgeComment {
  /** Unique among all comments and reviews of the repository. */
  id: string;
  author: string;
  body: string;
  url: string;
  createdAt: number;
  edited: boolean;
}

/** What a submitted review says as a whole (`verdict`; its body may be empty), or on a line (`path`). */
export interface ReviewComment extends Omit<ForgeComment, "edited"> {
  verdict?: "approved" | "changes_requested" | "commented";
  /** The verdict no longer holds. */
  dismissed?: boolean;
  path?: string;
  /** Undefined if it is about the whole file. */
  line?: number;
  /** The part of the diff that it was written on. */
  diff?: string;
  /** The same for the comments of one conversation on a line. */
  thread?: string;
}

export interface ForgeIssue {
  number: number;
  url: string;
  state: "open" | "closed";
  author: string;
  title: string;
  body: string;
  labels: string[];
}

/** The last time that a label was set. */
export interface Labelling {
  /** As it is now. Use this text, which is the one that `editors` speaks of. */
  issue: ForgeIssue;
  by: string;
  at: number;
  /** Who changed the title or the body since. Gitea's API does not say: there it is "unknown" after any activity. */
  editors: string[] | "unknown";
}

export interface Forge {
  readonly repository: string;
  /** Whose token it is. */
  me(): Promise<string>;
  /** Undefined if the forge will not say. `trusts` in trust.ts decides who may steer. */
  mayWrite(login: string): Promise<boolean | undefined>;

  /** The open pull request from this branch of the repository itself, not of a fork. With `any`, else a recent one that has ended. */
  findPull(branch: string, options?: { any?: boolean }): Promise<ForgePull | undefined>;
  pull(number: number): Promise<ForgePull>;
  /** Rejects if one is open from that branch to that target. */
  openPull(pull: NewPull): Promise<ForgePull>;
  setBody(number: number, body: string): Promise<ForgePull>;
  /** Ends its being a draft, if it is one. */
  markReady(number: number): Promise<void>;
  /** Merges now if the forge's own rules are met, even where the token could override them. Else ask again later. */
  merge(number: number, order: MergeOrder): Promise<{ merged: true } | { merged: false; why: string }>;

  /** Replaces the commit's status of the same context. */
  setStatus(commit: string, status: CommitStatus): Promise<void>;
  /** The latest run of each job, with the statuses that baton set. */
  ci(commit: string): Promise<CiJob[]>;
  /** The end of its log, if the forge has one and shows it. */
  jobLog(job: CiJob): Promise<string | undefined>;

  /** The conversation of an issue or a pull request, oldest first. */
  comments(number: number): Promise<ForgeComment[]>;
  /** Oldest first. */
  reviews(number: number): Promise<ReviewComment[]>;
  /** Posts the text as it is, in the thread of `to` if it can. Use `commentOnce` in comments.ts. */
  comment(number: number, body: string, to?: ReviewComment): Promise<void>;

  /** Rejects if it is a pull request. */
  issue(number: number): Promise<ForgeIssue>;
  /** The open issues with this label, in any case of letters, oldest first. */
  issues(label: string): Promise<ForgeIssue[]>;
  /** Undefined if the issue lacks the label, or the forge has not recorded who set it. */
  labelling(number: number, label: string): Promise<Labelling | undefined>;
  /**
   * Only on a forge that leaves an issue open if the caller of `merge` dies before the reply. It closes the issue, unless
   * that was done since that time.
   */
  finishClosing?(number: number, since: number): Promise<void>;
}

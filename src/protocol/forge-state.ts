// What a task's journal says of its dealings with a forge.
import type { Settings } from "./settings.js";

export interface PublishRequest {
  by: string;
  commit: string;
  draft?: boolean;
  /** No person asked for it. */
  auto?: boolean;
  /** They replace the task's, so that a forge can be set up after the task has run. */
  settings?: Pick<Settings, "forge" | "remote">;
}

export interface ForgeProblem {
  /** The first two pass by themselves. */
  kind: "rate_limit" | "outage" | "token" | "other";
  text: string;
}

export const passesByItself = ({ kind }: ForgeProblem): boolean => kind === "rate_limit" || kind === "outage";

/** Recorded when a commit that a person pushed is taken in. */
export const pushedKey = (commit: string): string => `pushed ${commit}`;

/** Commits that people pushed to the task's branch. */
export interface TheirPush {
  commit: string;
  /** What the branch held before. */
  replaces?: string;
}

export interface ForgeState {
  /** The keys of what is done only once, such as posting a comment or giving one to the agent. */
  done: string[];
  /** The rounds that the pull request has caused since a person last gave the task work. */
  rounds: number;
  /** The entry that last asked to publish. */
  askedAt?: number;
  /** That request, until it is met or held. */
  due?: PublishRequest;
  /** `spec` holds these too, but is stored as it was dispatched. */
  settings?: PublishRequest["settings"];
  /** The branch in the remote, as the task last pushed it or took it in. */
  pushed?: { commit: string; at: number };
  /** What it held before each time that people moved it. */
  replaced?: string[];
  /** CI has reported on the pull request, so its silence means that it has yet to. */
  hasCi?: boolean;
  /** Only doubts made the pull request a draft. */
  drafted?: boolean;
  /** The comments that the agent was given after that many turns and at that commit, in the order in which it got them. */
  unanswered?: { ids: string[]; afterTurn: number; head: string };
  /** Why it waits for a person. `seq` is the entry that said so, if the pull request is to be told. */
  held?: { reason: string; seq?: number; byCi?: boolean };
  problem?: ForgeProblem;
}

/** Done once baton has found that this commit may merge by itself, and so before it asks the forge to merge it. */
export const mergeableKey = (commit: string): string => `mergeable ${commit}`;

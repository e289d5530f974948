// What each journal entry shows, in the terminal and in the console.
import { formatDuration } from "./duration.js";
import type { Entry, EntryOf } from "./journal.js";
import type { PullRequest, Reply } from "./task.js";

/** One line: baton's own words in lower case, then text from outside. A view may shorten a `long` detail. */
export interface Note {
  tone: "plain" | "good" | "warn" | "denied" | "bad";
  label: string;
  detail?: string;
  long?: boolean;
  /** Replaces the label in the console, which has room for a fuller wording. */
  sentence?: string;
}

const AGENT_BLOCKS = ["message", "tool_start", "goals", "signal"] as const;
const BLOCKS = [
  "created",
  "prepared",
  "instructed",
  "ticket_opened",
  "ticket_answered",
  "checked",
  "reviewed",
] as const;
/** Entries that are more than a line, which each view lays out in its own way. */
export type Block = EntryOf<(typeof AGENT_BLOCKS | typeof BLOCKS)[number]>;
const BLOCK_TYPES = new Set<string>([...AGENT_BLOCKS, ...BLOCKS]);
const isBlock = (entry: Entry): entry is Block => BLOCK_TYPES.has(entry.type);

const note = (tone: Note["tone"], label: string, detail?: string): Note[] => [{ tone, label, detail }];
const worded = (label: string, sentence: string): Note[] => [{ tone: "plain", label, sentence }];

export const noteText = ({ label, detail }: Note): string => [label, detail].filter(Boolean).join(": ");
export const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const shortCommit = (commit: string): string => commit.slice(0, 8);

const CI_STATES: Record<string, string> = { pending: "CI runs", success: "CI passes", failure: "CI fails" };

export function pullRequestState({ state, ci }: PullRequest): string {
  return state === "open" && CI_STATES[ci] ? `${state}, ${CI_STATES[ci]}` : state;
}

export function describeEntry(entry: Entry): (Note | Block)[] {
  if (isBlock(entry)) return [entry];
  switch (entry.type) {
    case "executor_started":
      return entry.resumed ? note("plain", "resumed from the journal") : [];
    case "notice":
      return note("warn", "", entry.text);
    case "publish_requested":
      return note("plain", `publishing ${shortCommit(entry.commit)}, ${entry.auto ? "by itself" : `by ${entry.by}`}`);
    case "published":
      return [
        ...note("good", `the pull request holds ${shortCommit(entry.commit)}`),
        ...(entry.notes ?? []).flatMap((text) => note("warn", "", text)),
      ];
    case "pull_request": {
      const { pullRequest } = entry;
      const tone = pullRequest.state === "open" && pullRequest.ci === "failure" ? "bad" : "plain";
      return note(tone, `pull request ${pullRequestState(pullRequest)}`, pullRequest.url);
    }
    case "forge_round":
      return note("plain", entry.round ? `round ${entry.round} for the pull request` : "", entry.cause);
    case "forge_answered":
      return note("plain", "answered the comments on the pull request");
    case "forge_held":
      return note("warn", "", entry.reason);
    case "forge_done":
      return entry.note ? note("plain", "", entry.note) : [];
    case "forge_problem":
      if (entry.problem) return note("warn", "", entry.problem.text);
      return note("plain", entry.retrying ? "trying the forge with another token" : "the forge can be used again");
    case "host_reached":
      return note("plain", "connected to", entry.host);
    case "parked":
      return note("warn", `waiting ${formatDuration(entry.until - entry.at)}`, entry.reason);
    case "decided":
      if (entry.decision === "reject") return note("denied", `denied (${entry.by})`, entry.reason);
      return entry.by === "approver" ? note("plain", "the approver allowed it", entry.reason) : [];
    case "approver_failed":
      return note("warn", "the approver failed", entry.error);
    case "assumed":
      return note("warn", "nobody is there to ask, so the agent decides its question itself");
    case "ticket_voided":
      return note("plain", "", `${entry.ticketId} needs no answer any more: ${entry.reason}`);
    case "delivery_failed":
      return note("warn", "not delivered yet, trying again", entry.error);
    case "rewound":
      return note("plain", `back at the end of turn ${entry.turn}`);
    case "instructions":
      return entry.files.length > 0 ? note("plain", `instructions from ${entry.files.join(", ")}`) : [];
    case "retargeted":
      return note("plain", `retargeted to ${entry.target} by ${entry.by}`);
    case "verify_requested":
    case "sync_requested":
      return note("plain", `${entry.type.replace("_", " ")} by ${entry.by}`);
    case "synced": {
      if (entry.copies) return [];
      const base = shortCommit(entry.incoming ?? entry.base);
      if (entry.conflicts.length === 0) return worded(`up to date with ${base}`, `Brought in ${base}`);
      return note("warn", `merging ${base} conflicts in ${entry.conflicts.join(", ")}`);
    }
    case "finish":
      return entry.ok ? [] : note("bad", entry.gaveUp ? "the agent gave up" : "the turn failed", entry.summary);
    case "committed": {
      const { turn, files, byHand, unresolved } = entry;
      const [commit, changed] = [shortCommit(entry.commit), count(files.length, "file")];
      const sentence = `${turn ? `Turn ${turn} committed` : "Committed"} as ${commit}, ${changed} changed`;
      const notes = worded(`${turn ? `turn ${turn} · ` : ""}commit ${commit} · ${changed}`, sentence);
      if (byHand?.length) notes.push({ tone: "plain", label: "edited by hand", detail: byHand.join(", "), long: true });
      if (unresolved?.length) notes.push(...note("warn", `conflict markers remain in ${unresolved.join(", ")}`));
      return notes;
    }
    case "blocked":
      return note("warn", "", entry.reason);
    case "stalled":
      return note("warn", "stalled: nothing has happened for a long time");
    case "slept":
      return note("plain", `baton was paused for ${formatDuration(entry.ms)}, which does not count as work`);
    case "notified":
      return entry.error ? note("warn", "notify failed", entry.error) : [];
    case "merge_queued":
      return note("plain", `in the merge queue (${entry.strategy}), ${entry.auto ? "by itself" : `by ${entry.by}`}`);
    case "merge_checking":
      return note("plain", `checking ${shortCommit(entry.commit)}, the merge of ${entry.tasks.join(", ")}`);
    case "merge_reworded":
      return note("plain", "a hook refused the commit message, so it is now", entry.message.split("\n")[0]);
    case "merge_started":
      return note("plain", `moving the target from ${shortCommit(entry.from)} to ${shortCommit(entry.to)}`);
    case "merge_postponed":
      return note("plain", "the merge starts again", entry.reason);
    case "not_merged":
      return note("warn", "not merged", entry.reason);
    case "accepted":
      return note(
        "good",
        `accepted by ${entry.by}${entry.merged ? ` and merged as ${shortCommit(entry.merged)}` : ""}`,
      );
    case "stopped":
      return note("warn", `stopped by ${entry.by}`, entry.reason);
    case "failed":
      return note("bad", "", entry.reason);
    case "cleaned":
      return entry.kept ? note("warn", "the worktree stays", entry.kept) : [];
    default:
      // These show nothing, and neither does an entry of a later release.
      entry.type satisfies Scheduling | Asking | "continued" | "usage" | "session" | "up_for_review" | "saved";
      return [];
  }
}

type Scheduling = "followed" | "released" | "started" | "adopted" | "unblocked";
type Asking = "permission" | "question" | "withdraw" | "approver_asked" | "ticket_reasked" | "delivered";

/** The caller escapes `grants`, since a person must read them exactly. */
export function replyNote(reply: Reply, by?: string, grants?: string[]): Note {
  const who = by ? ` by ${by}` : "";
  if ("answer" in reply) return { tone: "good", label: `answered${who}`, detail: reply.answer };
  if ("deny" in reply) return { tone: "denied", label: `denied${who}`, detail: reply.reason };
  const where = reply.scope === "repository" ? " in this repository" : "";
  const once = reply.always && grants?.length === 0 ? ", this once: nothing in it can be granted" : "";
  return {
    tone: "good",
    label: `approved${who}${grants?.length ? `; from now on${where} also ${grants.join(", ")}` : once}`,
  };
}

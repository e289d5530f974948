// What the news from a task's pull request does to the task.
import { shortCommit } from "../protocol/describe-entry.js";
import { passesByItself } from "../protocol/forge-state.js";
import type { EntryBody } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import { overrun } from "./budget.js";
import { leaveQueue } from "./decide-merge.js";
import { type Feedback, feedbackText, keysOf } from "./forge-feedback.js";
import { forgeOf, isDone } from "./forge-progress.js";
import type { ForgeReport } from "./input.js";
import { identical, voidOpenTickets } from "./tickets.js";

type Of<T extends ForgeReport["type"]> = Extract<ForgeReport, { type: T }>;

const by = "forge";

function leftOut(task: TaskRecord, merged: string): string[] | undefined {
  if (task.stage === "idle" && [merged, forgeOf(task).pushed?.commit].includes(task.head)) return undefined;
  const place = task.spec.remoteUrl === undefined ? `on the branch ${task.branch}` : `under refs/baton/${task.id}`;
  return [`The pull request was merged at ${shortCommit(merged)}. What the task did after that is only ${place}.`];
}

function decideSeen(task: TaskRecord, { pullRequest, head, merged }: Of<"pull_seen">): EntryBody[] {
  if (task.queued?.landing) return [];
  const seen: EntryBody[] = identical(pullRequest, task.pullRequest) ? [] : [{ type: "pull_request", by, pullRequest }];
  if (pullRequest.state === "open" || task.stage === "ended") return seen;
  const reason = `The pull request was ${pullRequest.state}.`;
  const ending: EntryBody =
    pullRequest.state === "merged"
      ? { type: "accepted", by, merged, notes: leftOut(task, head) }
      : { type: "stopped", by, reason };
  const unqueued = task.queued ? leaveQueue(task, { type: "stop", by }) : [];
  return [...seen, ...unqueued, ...voidOpenTickets(task, reason), ending];
}

/** Why the pull request may not send the task back to its agent again. */
export function whyNoRound(task: TaskRecord): string | undefined {
  const { attempts } = task.spec.settings;
  const over = overrun(task);
  if (over) return `the budget is reached: ${over}`;
  return forgeOf(task).rounds >= attempts ? `it has had the rounds that "attempts" allows (${attempts})` : undefined;
}

function causeOf(feedback: Feedback): string {
  if (feedback.kind === "pushed") return "commits were pushed to its branch";
  if (feedback.kind === "conflict") return "it must catch up with its target";
  const { jobs, remarks } = feedback;
  return [jobs.length > 0 && "CI fails", remarks.length > 0 && "it has new comments"].filter(Boolean).join(", and ");
}

function decideRound(task: TaskRecord, feedback: Feedback): EntryBody[] {
  const { rounds, pushed } = forgeOf(task);
  const keys = keysOf(feedback, task.head);
  const isNew = keys.some((key) => !isDone(task, key));
  if (!isNew && feedback.kind !== "pushed") return [];
  const cause = causeOf(feedback);
  const limit = whyNoRound(task);
  // Each push by a person is taken in once for free. Doing so again is a round, or it might never end.
  const isFree = isNew && feedback.kind === "pushed";
  if (limit && !isFree) {
    const reason = `Task ${task.id} waits for a person: ${cause}, but ${limit}. "baton continue ${task.id} TEXT" lets it go on.`;
    const byCi = (feedback.kind === "fix" && feedback.remarks.length === 0) || undefined;
    const key = `limit ${task.turns.length} ${task.head} ${cause}`;
    return isDone(task, key) && !forgeOf(task).due ? [] : [{ type: "forge_held", reason, byCi, keys: [key] }];
  }
  const round = { type: "forge_round", cause, round: isFree ? undefined : rounds + 1, keys } as const;
  if (feedback.kind === "fix") {
    const comments = feedback.remarks.length > 0 ? feedback.remarks.map(({ id }) => id) : undefined;
    return [
      { ...round, comments },
      { type: "continued", by, text: feedbackText(task, feedback) },
    ];
  }
  const theirs = feedback.kind === "pushed" ? { commit: feedback.commit, replaces: pushed?.commit } : undefined;
  return [round, { type: "sync_requested", by, agent: !limit, onto: feedback.onto, theirs }];
}

function decideProblem(task: TaskRecord, report: Of<"forge_problem">): EntryBody[] {
  const { problem } = report;
  const { due, problem: known } = forgeOf(task);
  // A person who asked for a push is told that it failed, and is not surprised by it later.
  if (problem && due && !due.auto && !passesByItself(problem)) return [{ type: "forge_held", reason: problem.text }];
  // The wording can differ with each try, and must not fill the journal.
  return problem?.kind === known?.kind ? [] : [report];
}

export function decideForge(task: TaskRecord, report: ForgeReport): EntryBody[] {
  const { due, unanswered } = forgeOf(task);
  switch (report.type) {
    case "pull_seen":
      return decideSeen(task, report);
    case "published":
      return task.stage === "ended" ? [] : [report];
    case "forge_done":
      return isDone(task, report.key) ? [] : [report];
    case "forge_answered":
      return unanswered ? [report] : [];
    case "forge_problem":
      return decideProblem(task, report);
    default: {
      // The rest speaks of a result, which a person may have replaced meanwhile.
      if (task.stage !== "idle" || task.queued || task.head !== report.head) return [];
      if (report.type === "forge_reword")
        return [{ type: "sync_requested", by, agent: false, onto: task.base, reword: report.commits }];
      if (report.type === "forge_feedback")
        return due && report.feedback.kind !== "pushed" ? [] : decideRound(task, report.feedback);
      const { head: _, ...held } = report;
      const isNews = held.keys ? !due && held.keys.some((key) => !isDone(task, key)) : true;
      return isNews ? [held] : [];
    }
  }
}

// Why a task waits for a person, apart from its tickets.
import { pullRequestState } from "./describe-entry.js";
import { isDoubt } from "./proof.js";
import type { Task } from "./task.js";

/** The worst first. */
export const NEEDS = ["key", "held_up", "forge", "not_merged", "failed", "doubtful", "ready"] as const;

export interface Attention {
  task: Task;
  need: (typeof NEEDS)[number];
  why: string;
}

function attentionOf(task: Task): Omit<Attention, "task"> | undefined {
  const { result, evidence, problem } = task;
  if (problem && task.needsKey) return { need: "key", why: problem };
  if (task.stalled) return { need: "held_up", why: "Nothing has happened for a long time." };
  if (task.forgeProblem && !task.forgeProblem.passing) return { need: "forge", why: task.forgeProblem.text };
  if (task.state !== "waiting_review" || task.queued || task.publishing) return undefined;
  // A result that is not ok says more of itself.
  if (task.forgeHeld && result?.ok) return { need: "forge", why: task.forgeHeld };
  if (task.forgeProblem) return { need: "forge", why: task.forgeProblem.text };
  if (task.notMerged) return { need: "not_merged", why: task.notMerged };
  const doubt = evidence?.proof?.findings.find(isDoubt);
  if (doubt) return { need: "doubtful", why: doubt.message };
  if (result?.ok)
    return {
      need: "ready",
      why: task.pullRequest ? `${task.pullRequest.url} is ${pullRequestState(task.pullRequest)}.` : "",
    };
  const check = evidence?.checks.find(({ exitCode }) => exitCode !== 0);
  const review = evidence?.review?.passed === false ? evidence.review.reasons[0] : undefined;
  return { need: "failed", why: check ? `The check "${check.command}" failed.` : (review ?? result?.summary ?? "") };
}

/** The worst first, and among equals the one that has waited longest. */
export function needingAttention(tasks: Task[]): Attention[] {
  return tasks
    .flatMap((task) => {
      const found = attentionOf(task);
      return found ? { task, ...found } : [];
    })
    .sort((a, b) => NEEDS.indexOf(a.need) - NEEDS.indexOf(b.need) || a.task.updatedAt - b.task.updatedAt);
}

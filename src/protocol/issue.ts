// An issue has one task at a time.
import { hasEnded, type Task } from "./task.js";

/** Whether a task that is up for review has nothing for a pull request. */
export function cameToNothing({
  result,
  evidence,
  pullRequest,
}: Pick<Task, "result" | "evidence" | "pullRequest">): boolean {
  if (pullRequest) return false;
  return result?.outcome !== "changed" || !(result.ok || evidence?.proof?.grade === "doubtful");
}

/** One that came to nothing can be continued, but is not in the way of another. */
export function holdsItsIssue(task: Task): boolean {
  return task.state === "waiting_review" ? !cameToNothing(task) : !hasEnded(task.state);
}

export function isForIssue(task: Task, { url }: { url: string }): boolean {
  return task.issue?.url === url;
}

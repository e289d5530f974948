// An issue has one task at a time.
import { hasEnded, type Task, type TaskIssue } from "./task.js";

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

/** The task that is at work on the issue, and the key for the next one. Two callers at the same moment get the same key. */
export function claimOn(issue: TaskIssue, oldestFirst: Task[]): { holder?: Task; key: string } {
  const earlier = oldestFirst.filter((task) => isForIssue(task, issue));
  return { holder: earlier.find(holdsItsIssue), key: `issue-${issue.number}-after-${earlier.at(-1)?.id ?? "none"}` };
}

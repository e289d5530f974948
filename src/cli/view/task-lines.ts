// A task in a few words: for the list, the status line and the head of a report.
import { pullRequestState } from "../../protocol/describe-entry.js";
import { outcomeText } from "../../protocol/describe-proof.js";
import { cost } from "../../protocol/describe-task.js";
import { formatDuration } from "../../protocol/duration.js";
import { hasEnded, type PullRequest, type Task, type Ticket } from "../../protocol/task.js";
import { colors } from "../output.js";
import { gradeLabel } from "./proof.js";
import { count, joined, oneLine, table, tokens, widthOf } from "./text.js";

export { agentLabel, cost } from "../../protocol/describe-task.js";

export function openTickets(task: Task): Ticket[] {
  return task.tickets.filter((ticket) => ticket.state === "pending");
}

/** The grade first, since `ok` alone says little. */
export function resultLabels(task: Task): string[] {
  const { result, evidence } = task;
  if (!result) return [];
  const verdict = result.ok ? colors.green("ok") : colors.red("not ok");
  return [evidence?.proof ? gradeLabel(evidence.proof.grade) : [], verdict, outcomeText(task) ?? []].flat();
}

export function stateLabel({ state, result, evidence }: Task): string {
  if (state === "waiting_review" && result?.ok && evidence?.proof?.grade === "doubtful") return colors.yellow(state);
  if (state === "waiting_review") return (result?.ok ? colors.green : colors.red)(state);
  if (state === "waiting_answer") return colors.yellow(state);
  if (state === "failed") return colors.red(state);
  return state === "running" ? colors.cyan(state) : colors.dim(state);
}

export function sizeLabel({ size }: Pick<Task, "size">): string {
  if (!size?.files) return "";
  return `${count(size.files, "file")} ${colors.green(`+${size.added}`)} ${colors.red(`-${size.removed}`)}`;
}

export function queueLabel({ step }: NonNullable<Task["queued"]>): string {
  return { waiting: "queued to merge", checking: "checking its merge", landing: "merging" }[step];
}

export function pullRequestLabel(pull: PullRequest): string {
  const label = `#${pull.number} ${pullRequestState(pull)}`;
  return pull.state === "open" && pull.ci === "failure" ? colors.red(label) : label;
}

export function statusLine(task: Task, now: number): string {
  const workedMs = task.workedMs + (task.state === "running" ? Math.max(0, now - task.updatedAt) : 0);
  const doing = task.problem ?? (task.stalled ? "stalled" : task.queued ? queueLabel(task.queued) : task.activity);
  const figures = joined(
    formatDuration(Math.floor(workedMs / 1000) * 1000),
    tokens(task.usage.totalTokens),
    cost(task),
    task.scripted && "scripted",
  );
  return joined(
    (task.problem || task.stalled ? colors.yellow : colors.cyan)(oneLine(doing ?? task.state, 40)),
    figures,
  );
}

/** What about it deserves a look, in a word or two each. */
function remarks(task: Task): string {
  const open = openTickets(task).length;
  const judged = task.state === "waiting_review" || task.state === "completed";
  return [
    ...(judged ? resultLabels(task) : []),
    judged && task.evidence?.checks.some((check) => check.flaky) && colors.yellow("flaky"),
    open > 0 && colors.yellow(count(open, "ticket")),
    task.problem ? colors.yellow(task.needsKey ? "needs key" : "held up") : task.stalled && colors.yellow("stalled"),
    task.state === "pending" && task.after && `after ${task.after.id}`,
    !hasEnded(task.state) && task.behind && `${task.behind} behind`,
    task.queued && colors.cyan(queueLabel(task.queued)),
    task.publishing && colors.cyan("publishing"),
    task.pullRequest && pullRequestLabel(task.pullRequest),
    task.forgeProblem
      ? colors.yellow("forge problem")
      : task.forgeHeld && colors.yellow(task.pullRequest ? "needs you" : "no pull request"),
    task.notMerged && colors.yellow("not merged"),
    task.waitingSteers && colors.yellow("steer waits"),
    task.merged && task.pullRequest?.state !== "merged" && "merged",
    task.worktreeKept && colors.yellow("worktree kept"),
    task.scripted && colors.dim("scripted"),
  ]
    .filter(Boolean)
    .join(", ");
}

export function taskTable(tasks: Task[], width: number, now: number): string[] {
  const severalRepositories = new Set(tasks.map((task) => task.repository)).size > 1;
  const rows = tasks.map((task) => [
    colors.bold(task.id),
    stateLabel(task),
    formatDuration(Math.max(1000, now - task.createdAt)).replace(/(?<=[a-z])\d.*/, ""),
    cost(task).replace("cost ", "") || "-",
    task.size?.files ? `+${task.size.added} -${task.size.removed}` : "-",
    ...(severalRepositories ? [oneLine(task.repository.split(/[/\\]/).at(-1) ?? "", 20)] : []),
    remarks(task) || "-",
  ]);
  const head = ["ID", "STATE", "AGE", "COST", "SIZE", ...(severalRepositories ? ["REPOSITORY"] : []), "NOTES"].map(
    colors.dim,
  );
  const used = table([head, ...rows]).reduce((most, line) => Math.max(most, widthOf(line)), 0);
  const title = (index: number): string => oneLine(tasks[index]?.title ?? "", Math.max(20, width - used - 3));
  return table([[...head, colors.dim("TITLE")], ...rows.map((row, index) => [...row, title(index)])]);
}

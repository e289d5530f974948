// Where a task stands, and what to type next.
import { formatDuration } from "../../protocol/duration.js";
import type { Entry } from "../../protocol/journal.js";
import { type FileChange, hasEnded, type Task } from "../../protocol/task.js";
import { colors } from "../output.js";
import { exactText } from "../safe-text.js";
import { Agents } from "./agents.js";
import { warning } from "./entry-lines.js";
import { checkLines, goalTree, verdictLines } from "./progress.js";
import { proofLines } from "./proof.js";
import { agentLabel, cost, openTickets, pullRequestLabel, queueLabel, resultLabels, stateLabel } from "./task-lines.js";
import {
  commandLines,
  count,
  dollars,
  indented,
  joined,
  linesOf,
  marked,
  oneLine,
  shortCommit,
  table,
  tokens,
} from "./text.js";
import { replyCommands, ticketLines } from "./tickets.js";

const MAX_FILES_LISTED = 50;

interface ReportParts {
  width: number;
  files?: FileChange[];
  /** The journal, for the sub-agents and their verdicts. */
  entries?: Entry[];
  /** Given when it closes a live view: that has shown the prompt, and this much of how the task came out. */
  told?: string;
}

export function reportLines(task: Task, { width, files = [], entries = [], told }: ReportParts): string[] {
  const closing = told !== undefined;
  const agents = new Agents();
  for (const entry of entries) if (entry.type === "signal") agents.signal(entry.signal, entry.received, width);
  const working = task.state === "running" || task.state === "waiting_answer";
  const result = working ? undefined : task.result;
  return [
    joined(
      `${colors.bold(task.id)} ${stateLabel(task)}`,
      ...(result ? resultLabels(task) : []),
      task.activity && oneLine(task.activity),
      task.queued && queueLabel(task.queued),
      agentLabel(task),
    ),
    ...(closing ? [] : [colors.bold(oneLine(task.title))]),
    ...(task.pullRequest
      ? [joined(`pull request ${pullRequestLabel(task.pullRequest)}`, oneLine(task.pullRequest.url))]
      : []),
    ...warnings(task, !closing)
      .filter((text) => text !== told)
      .flatMap(warning),
    ...section("Proof", result && task.evidence?.proof ? proofLines(task.evidence.proof) : []),
    ...(closing ? [] : [...section("Prompt", linesOf(task.prompt)), ...section("Git", gitLines(task))]),
    ...(closing || task.summary === undefined || result?.summary.includes(task.summary)
      ? []
      : section("Summary", linesOf(task.summary))),
    ...section("Result", linesOf(result?.summary.replace(told ?? "", "") ?? "")),
    ...section("Goals", goalTree(task.goals)),
    ...section("Sub-agents", agents.summary(width - 2)),
    ...section("Changes", fileLines(files)),
    ...evidenceSection(task, width - 2),
    ...section(
      "Denied, with nobody to ask",
      (task.unattended?.denied ?? []).flatMap((text) => marked("-", exactText(text))),
    ),
    ...section(
      "Left to the agent to decide",
      (task.unattended?.assumed ?? []).flatMap((text) => marked("-", text)),
    ),
    ...section("Totals", totalLines(task)),
    ...(closing ? [] : openTickets(task).flatMap((ticket) => ["", ...ticketLines(ticket)])),
  ];
}

export function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", colors.bold(title), ...indented(lines)] : [];
}

export function warnings(task: Task, withNotes = false): string[] {
  return [
    ...(withNotes ? task.notes : []),
    task.reason,
    task.problem,
    task.notMerged,
    task.forgeHeld,
    task.forgeProblem?.text,
    hasEnded(task.state) &&
      task.pullRequest?.state === "open" &&
      `baton did not close its pull request, and no longer follows it: ${task.pullRequest.url}`,
    ...(task.mergeNotes ?? []),
    ...(task.waitingSteers ?? []).map((text) => `This steer waits for the next turn, and holds the merge: ${text}`),
    task.stalled && "It is stalled: nothing has happened for a long time.",
    !hasEnded(task.state) && task.behind && `It is ${count(task.behind, "commit")} behind ${task.target}.`,
    task.ignored && `In no commit, because git ignores them, and removed with the worktree: ${task.ignored.join(", ")}`,
    task.worktreeKept && `The worktree stays at ${task.worktree}: ${task.worktreeKept}`,
  ].filter((text) => typeof text === "string");
}

function gitLines(task: Task): string[] {
  const rows = [
    ["repository", task.remoteUrl ?? task.repository],
    ["branch", `${task.branch}, from ${task.target ? `${task.target} at ` : ""}${shortCommit(task.base)}`],
    ["instructions", task.instructions?.join(", ")],
    ["after", task.after && `${task.after.id}${task.after.stack ? " (stacked)" : ""}`],
    ["worktree", !hasEnded(task.state) && task.worktree],
    [
      "turns",
      task.turns
        .map((turn) => `${turn.n}${turn.from ? ` (from ${turn.from})` : ""}: ${shortCommit(turn.commit)}`)
        .join(", "),
    ],
    ["issue", task.issue?.url],
    ["merged as", task.merged && shortCommit(task.merged)],
  ] as const;
  return table(rows.flatMap(([name, value]) => (value ? [[colors.dim(name), oneLine(value)]] : [])));
}

export function fileLines(files: FileChange[], most = MAX_FILES_LISTED): string[] {
  const rows = files
    .slice(0, most)
    .map(({ status, path, from, added, removed, binary }) => [
      `${colors.dim(status.charAt(0).toUpperCase())} ${oneLine(exactText(from ? `${from} → ${path}` : path))}`,
      binary ? "binary" : `${colors.green(`+${added}`)} ${colors.red(`-${removed}`)}`,
    ]);
  return [...table(rows), ...(files.length > rows.length ? [`… and ${files.length - rows.length} more`] : [])];
}

function evidenceSection({ evidence, result }: Task, width: number): string[] {
  if (!result && !evidence) return [];
  const lines = [
    ...(evidence?.checks.flatMap((check) => checkLines(check, width)) ?? []),
    ...(evidence?.review ? verdictLines("review", evidence.review) : []),
  ];
  if (evidence && lines.length > 0) return section(`Evidence for ${shortCommit(evidence.commit)}`, lines);
  return section("Evidence", [colors.dim(`None: no check ran${result?.ok ? " (see --check)" : ""}.`)]);
}

function totalLines(task: Task): string[] {
  const { totals, usage, budget } = task;
  const signals = (verb: string, byType: Record<string, number>): string[] => {
    const counts = Object.entries(byType).map(([type, n]) => `${n} ${oneLine(type)}`);
    return counts.length > 0 ? [`signals ${verb}: ${counts.join(", ")}`] : [];
  };
  const limits = joined(
    budget.maxTokens && tokens(budget.maxTokens),
    budget.maxCost && dollars(budget.maxCost),
    budget.maxTimeMs && formatDuration(budget.maxTimeMs),
  );
  const spent = cost(task) && `${cost(task)}${task.scripted && usage.cost.total > 0 ? " (nominal)" : ""}`;
  return [
    joined(
      count(totals.messages, "message"),
      tokens(usage.totalTokens),
      spent,
      `${formatDuration(task.workedMs)} of work`,
    ),
    ...(limits ? [`budget: ${limits}`] : []),
    ...signals("sent", totals.signalsSent),
    ...signals("received", totals.signalsReceived),
  ];
}

export function nextSection(task: Task): string[] {
  return section("Next", commandLines(nextCommands(task)));
}

function onlyDoubted({ result, evidence }: Task): boolean {
  if (result?.ok || result?.outcome !== "changed" || evidence?.review?.passed === false) return false;
  return evidence?.proof?.grade === "doubtful" && !evidence.proof.findings.some(({ kind }) => kind === "not_in_commit");
}

export function nextCommands(task: Task): string[][] {
  const { id } = task;
  if (hasEnded(task.state)) return [];
  if (task.queued) {
    return [
      [`baton wait ${id}`, "wait until it is merged"],
      [`baton interrupt ${id}`, "take it off the merge queue"],
    ];
  }
  if (task.state !== "waiting_review") {
    return [
      ...openTickets(task).flatMap(replyCommands),
      [`baton attach ${id}`, task.needsKey ? "go on, once it has its key or login" : "watch it"],
      [`baton stop ${id}`, "end it and keep its work"],
    ];
  }
  if (task.pullRequest || task.publishing) {
    return [
      [`baton continue ${id} "…"`, "send it back to work"],
      [`baton stop ${id}`, "stop following it"],
      [`baton diff ${id}`, "read the change; merging its pull request completes the task"],
    ];
  }
  if (task.result?.ok && task.result.outcome === "unchanged" && !task.size?.files) {
    return [
      [`baton continue ${id} "…"`, "reply"],
      [`baton done ${id}`, "close it"],
    ];
  }
  const accept = task.target
    ? [`baton done ${id} --merge`, `merge it into ${oneLine(task.target)}`]
    : [`baton done ${id}`, "accept it"];
  return [
    [`baton diff ${id}`, "read the change"],
    [`baton continue ${id} "…"`, "send it back to work"],
    ...(task.behind ? [[`baton sync ${id}`, "bring in the new commits"]] : []),
    ...(task.target && onlyDoubted(task)
      ? [[`baton done ${id} --merge --accept-doubts`, "merge it despite the doubts"]]
      : []),
    task.result?.ok ? accept : [`baton stop ${id}`, "give it up and keep its branch"],
  ];
}

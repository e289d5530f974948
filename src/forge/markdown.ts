// A task as the text of a pull request. It names nothing that is local to this machine.

import { count, shortCommit } from "../protocol/describe-entry.js";
import { findingText, gradeMeaning } from "../protocol/describe-proof.js";
import { agentLabel, checkOutcome, checkPassed, cost, goalDepth, joined, tokens } from "../protocol/describe-task.js";
import type { Proof } from "../protocol/proof.js";
import { withoutReplies } from "../protocol/replies.js";
import { flatText, linesOf } from "../protocol/safe-text.js";
import { type CheckResult, earlierSummaries, type FileChange, type Task } from "../protocol/task.js";
import type { Goal } from "../protocol/team.js";

const CHECK_OUTPUT_LINES = 40;
const MAX_FILES_LISTED = 100;
/** "Done." and a heading such as "## Summary" are none. */
const TITLE = /^([^#\n]{20,})(?:\n|$)/;

export function markdownLines(task: Task, files: FileChange[]): string[] {
  const { result, unattended } = task;
  const more = files.length > MAX_FILES_LISTED ? [`- and ${files.length - MAX_FILES_LISTED} more`] : [];
  return [
    ...(result && task.evidence?.proof ? proofItems(task.evidence.proof) : []),
    ...section(
      "Summary",
      result ? summaryLines(task, result.summary) : [`The task is ${task.state}, with no result yet.`],
    ),
    ...(result && !result.ok
      ? [`**The result is not ok.**${result.outcome === "gave_up" ? " The agent gave up." : ""}`, ""]
      : []),
    ...section("Task", task.issue ? [task.issue.url] : prose(task.prompt).map((line) => `> ${line}`.trimEnd())),
    ...section("Goals", task.goals.map(goalItem)),
    ...section("Changes", [...files.slice(0, MAX_FILES_LISTED).map(fileItem), ...more]),
    ...section("Evidence", evidenceLines(task)),
    ...section("Denied, with nobody to ask", unattended?.denied.map((text) => `- ${code(text)}`) ?? []),
    ...section("Left to the agent to decide", unattended?.assumed.map((text) => `- ${inline(text)}`) ?? []),
    "---",
    inline(
      joined(
        `baton task ${task.id}`,
        agentLabel(task),
        count(task.turns.length, "turn"),
        tokens(task.usage.totalTokens),
        !task.scripted && cost(task),
      ),
    ),
  ];
}

function proofItems(proof: Proof): string[] {
  const items = [
    ...proof.findings.map((finding) => `- ${code(finding.kind)} ${inline(findingText(finding))}`),
    ...(proof.provenBy?.length ? [`- Without the change, these fail: ${proof.provenBy.map(code).join(", ")}`] : []),
    ...(proof.notes ?? []).map((text) => `- ${inline(text)}`),
  ];
  return [
    `**Proof: ${inline(proof.grade)}**, as ${gradeMeaning(proof)}.`,
    "",
    ...(items.length > 0 ? [...items, ""] : []),
  ];
}

/** The last turn may only have fixed a check or a conflict, so the earlier ones speak too, unless a later one has the same title. */
function summaryLines({ turns, pullRequest }: Task, last: string): string[] {
  const all = [...earlierSummaries(turns), last].map(pullRequest ? withoutReplies : String).filter(Boolean);
  const said = new Map(all.map((text) => [TITLE.exec(text)?.[1] ?? text, text]));
  return [...said.values()].flatMap((text, index) => [...(index > 0 ? ["", "**Then:**", ""] : []), ...prose(text)]);
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [`## ${title}`, "", ...lines, ""] : [];
}

function goalItem(goal: Goal): string {
  const title = goal.status === "abandoned" ? `~~${inline(goal.title)}~~` : inline(goal.title);
  const box = goal.status === "done" ? "[x]" : "[ ]";
  return `${"  ".repeat(goalDepth(goal))}- ${box} ${title}${goal.summary ? `: ${inline(goal.summary)}` : ""}`;
}

function fileItem({ path, status, added, removed, binary }: FileChange): string {
  return `- ${code(path)} ${status} (${binary ? "binary" : `+${added} -${removed}`})`;
}

function evidenceLines({ evidence }: Task): string[] {
  if (!evidence || (evidence.checks.length === 0 && !evidence.review)) return ["No check ran."];
  const { commit, checks, review } = evidence;
  return [
    `Run by baton on commit ${shortCommit(commit)}:`,
    "",
    ...checks.flatMap(checkItem),
    ...(review ? [`- Review by a model: ${review.passed ? "passed" : "**failed**"}`] : []),
    ...(review?.reasons.map((reason) => `  - ${inline(reason)}`) ?? []),
  ];
}

function checkItem(check: CheckResult): string[] {
  if (checkPassed(check)) return [`- ${code(check.command)}: ${checkOutcome(check)}`];
  const output = linesOf(check.output).slice(-CHECK_OUTPUT_LINES);
  const fence = ticksFor(output.join("\n"), 3);
  const block = output.length > 0 ? [fence, ...output, fence] : [];
  return [`- ${code(check.command)}: **${checkOutcome(check)}**`, ...block.map((line) => `  ${line}`)];
}

/** Keeps the writer's Markdown, but no HTML or open fence, which could hide the evidence below. */
function prose(text: string): string[] {
  let fence = "";
  const lines = linesOf(text).map((line) => {
    const [, mark = "", rest = ""] = /^ {0,3}(`{3,}(?!.*`)|~{3,})(.*)$/.exec(line) ?? [];
    if (fence === "" && mark === "") return withoutHtml(line);
    if (fence === "") fence = mark;
    else if (mark.startsWith(fence) && rest.trim() === "") fence = "";
    return mark ? line.trimStart() : line;
  });
  return fence ? [...lines, fence] : lines;
}

function withoutHtml(line: string): string {
  // Escaped characters and code spans are matched only to be passed over.
  return line.replace(/\\.|(?<!`)(`+)[^`]+\1(?!`)|</g, (found) => (found === "<" ? "&lt;" : found));
}

function inline(text: string): string {
  return flatText(text).replace(/[\\`*_[\]<>~&]/g, "\\$&");
}

function code(text: string): string {
  const line = flatText(text);
  const ticks = ticksFor(line, 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : ticks + line + ticks;
}

/** A block in which nothing is Markdown or HTML. */
export function fenced(text: string): string {
  const ticks = ticksFor(text, 3);
  return `${ticks}\n${text}\n${ticks}`;
}

function ticksFor(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

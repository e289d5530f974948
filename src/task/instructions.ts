// What the supervisor says to the agent.
import { findingText } from "../protocol/describe-proof.js";
import type { EntryBody } from "../protocol/journal.js";
import type { Finding } from "../protocol/proof.js";
import type { TaskRecord } from "../protocol/record.js";
import type { CheckResult, UnmarkedConflict } from "../protocol/task.js";

const MAX_DOUBTS_TOLD = 20;
const ONLY_IF_ASKED =
  "Work on such a failure only if the task asks for that. Otherwise leave it alone, and mention it.";

const list = (lines: string[]): string => lines.map((line) => `- ${line}`).join("\n");

export function instruction(
  task: TaskRecord,
  kind: "continue" | "steer" | "interrupt",
  text: string,
  by: string,
): EntryBody {
  return { type: "instructed", deliveryId: `${task.id}:${kind}-${task.seq + 1}`, kind, text, by };
}

/** A continue, with the steers that are still waiting and what changed in the worktree since the agent's last turn. */
export function backToWork(task: TaskRecord, text: string | undefined, by: string): EntryBody {
  const { byHand, synced, failedAtBase } = task.untold;
  const parts = [
    ...task.outbox.filter((waiting) => waiting.kind === "steer").map((steer) => steer.text),
    text,
    byHand.length > 0 &&
      `Since your last turn the user edited these files by hand. Read them again before you change them, and keep those edits:\n${list(byHand)}`,
    synced && task.conflicts.length === 0 && "Since your last turn, new commits were merged into your worktree.",
    // Feedback from the checks says it beside each of them.
    by !== "checks" &&
      failedAtBase &&
      `These checks already failed before this task. ${ONLY_IF_ASKED}\n${list(failedAtBase)}`,
  ];
  return instruction(task, "continue", parts.filter(Boolean).join("\n\n"), by);
}

function describeUnmarked({ inTask, incoming }: UnmarkedConflict): string {
  if (inTask && incoming) return "both sides changed it, and git cannot merge it, so the worktree has your version";
  if (inTask) return "the new commits deleted, moved or lack it, and the worktree has your version";
  if (incoming) return "your side deleted, moved or lacks it, and the worktree has the new commits' version";
  return 'both sides moved it, or it stands in for a file whose path the other side took: see "git status"';
}

export function conflictsText(task: TaskRecord): string {
  const unmarked = new Map(task.unmarked?.map((conflict) => [conflict.path, describeUnmarked(conflict)]));
  const files = task.conflicts.map((path) =>
    unmarked.has(path) ? `${path} (no markers: ${unmarked.get(path)})` : path,
  );
  const incoming = (task.purpose.type === "sync" && task.purpose.theirs?.commit) || task.base;
  const decide =
    `Where there are no markers, keep, replace or delete the file, and say which and why. ` +
    `"git show ${incoming}:PATH" gives the new commits' version. `;
  return (
    `New commits were merged into your worktree, and these files are in conflict:\n${list(files)}\n\n` +
    "Resolve each so that both sides' changes keep their intent, and remove the conflict markers. " +
    `${unmarked.size > 0 ? decide : ""}Only edit the files: baton concludes the merge.`
  );
}

export function wayOut({ spec }: TaskRecord): string {
  const how = spec.settings.toolsVersion === 1 ? "change nothing more and say why" : "call `give_up` and say why";
  return `If the task cannot be done honestly, ${how}: that is a better result than a false pass.`;
}

export function failedChecksText(task: TaskRecord, checks: CheckResult[]): string {
  const reports = checks.map((check) => {
    const outcome = check.timedOut ? "ran out of time" : `failed with exit code ${check.exitCode}`;
    const before = check.failedAtBase ? ". It already failed before this task" : "";
    return `The check \`${check.command}\` ${outcome}${before}:\n\n${check.output.trimEnd()}`;
  });
  const earlier = task.evidence?.proof?.findings.filter(({ kind }) => kind === "failed_at_base") ?? [];
  const allOld = checks.every((check) => check.failedAtBase);
  const someOld = earlier.length > 0 || checks.some((check) => check.failedAtBase);
  const advice = [
    !allOld && (someOld ? "Fix the cause of each new failure." : "Fix the cause."),
    someOld && `What failed before this task is not your doing. ${ONLY_IF_ASKED}`,
    "Do not weaken or remove a check to make it pass.",
    wayOut(task),
  ];
  const named = !allOld && earlier.length > 0 ? [list(earlier.map(findingText))] : [];
  return [...reports, ...named, advice.filter(Boolean).join(" ")].join("\n\n");
}

export function doubtsText(task: TaskRecord, doubts: Finding[]): string {
  const has = (...kinds: Finding["kind"][]): boolean => doubts.some(({ kind }) => kinds.includes(kind));
  const advice = [
    has("not_in_commit") &&
      "The commit must work in a fresh checkout: move what it needs to a path that git does not ignore, or correct the ignore rule. Never commit a secret.",
    has("tests_changed", "tests_skipped", "check_changed") &&
      "If the request called for an edit of the tests or the checks, keep it, and say why in your summary. Otherwise undo it, and make the code pass them as they were.",
    has("special_case") &&
      "Code must work for every input, and the same under test as in use. Replace a special case with a general solution, or say why it is right.",
    has("no_tests_ran") && "Make the tests run, or say why there are none.",
    wayOut(task),
  ];
  const found = list(doubts.slice(0, MAX_DOUBTS_TOLD).map(findingText));
  return `The checks pass, but that does not yet show that your change works:\n${found}\n\n${advice.filter(Boolean).join(" ")}`;
}

export function failedReviewText(reasons: string[]): string {
  return `An independent review of your change did not pass it:\n${list(reasons)}\n\nFix what it names.`;
}

// Whether a labelled issue gets a task. One setting of the label gives at most one, and an issue has one at work at a time.
import { holdsItsIssue } from "../protocol/issue.js";
import type { IssueOrigin, Task } from "../protocol/task.js";
import { commentOnce } from "./comments.js";
import type { Forge, ForgeComment, ForgeIssue, Labelling } from "./forge.js";
import { issuePrompt } from "./issue-prompt.js";
import { spokenFor } from "./task-comments.js";
import { sameName, trusts } from "./trust.js";

export interface Watching {
  forge: Forge;
  label: string;
  trusted: readonly string[] | undefined;
  /** Every task that the daemon has for this issue. */
  tasksOf(issue: ForgeIssue): Promise<Task[]>;
}

/** Undefined if the label has had its task. `held` says why it gets none. */
type Verdict = { prompt: string; issue: IssueOrigin; key: string } | { held: string } | undefined;

const KEY = /^issue-\d+-labelled-\d+$/;

export const startedByLabel = (task: Task): boolean => KEY.test(task.key ?? "");

/** A label that was set again while a task was at work is used up by that task. */
async function isUsedUp(
  { forge, trusted, tasksOf }: Watching,
  { issue, at }: Labelling,
  comments: ForgeComment[],
): Promise<boolean> {
  const me = await forge.me();
  const over = new Set<string>();
  for (const comment of comments) {
    const { author, createdAt } = comment;
    const said = spokenFor(comment, author);
    // In a fleet, the daemon may have another account than the watcher.
    if (!said || !(sameName(author, me) || (await trusts(forge, author, trusted)))) continue;
    const isOver = said.subject[0] === "over";
    if (said.labelledAt === at || (createdAt > at && (isOver || said.subject[0] === "began"))) return true;
    if (isOver) over.add(said.id);
  }
  // The issue may not have heard of these yet.
  return (await tasksOf(issue)).some(
    (task) => task.key === keyFor(issue, at) || holdsItsIssue(task) || (task.updatedAt >= at && !over.has(task.id)),
  );
}

const keyFor = ({ number }: ForgeIssue, at: number): string => `issue-${number}-labelled-${at}`;

/** Why the text may not be the one that was labelled. */
async function doubtAbout({ forge, trusted }: Watching, { issue, editors }: Labelling): Promise<string | undefined> {
  if (editors === "unknown") {
    if (await trusts(forge, issue.author, trusted)) return undefined;
    return "It may have been edited since it was labelled, and this forge does not say";
  }
  for (const editor of editors)
    if (!(await trusts(forge, editor, trusted)))
      return "It was edited after it was labelled, by someone who is not trusted";
  return undefined;
}

export async function judgeLabelled(watching: Watching, number: number): Promise<Verdict> {
  const { forge, label, trusted } = watching;
  const labelling = await forge.labelling(number, label);
  if (!labelling) return { held: "The forge does not say who set its label. Set it again." };
  const { issue, by, at } = labelling;
  if (issue.state !== "open") return undefined;
  if (!(await trusts(forge, by, trusted)))
    return {
      held: `Its label was set by ${by || "an unknown account"}, who is not trusted. Set it again, or add them to forge.trusted.`,
    };
  const comments = await forge.comments(number);
  if (await isUsedUp(watching, labelling, comments)) return undefined;
  const doubt = await doubtAbout(watching, labelling);
  if (doubt) {
    const held = `${doubt}. To have it done as it stands now, read it, take the label off and set it again.`;
    await commentOnce(forge, number, { key: `held ${at}`, text: `baton has not started on this issue. ${held}` });
    return { held };
  }
  const read = await issuePrompt(forge, issue, comments, trusted);
  return { prompt: read.prompt, issue: { ...read.issue, labelledAt: at }, key: keyFor(issue, at) };
}

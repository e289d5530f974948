import { clip, startOf } from "../protocol/clip.js";
import { inert } from "../protocol/inert.js";
import type { QueuedMerge, Rewording, TaskRecord } from "../protocol/record.js";
import { withoutReplies } from "../protocol/replies.js";
import { earlierSummaries } from "../protocol/task.js";

const MAX_SUBJECT_CHARS = 72;
/** For a line that was written as a subject. Some logs have long ones. */
const MAX_WRITTEN_SUBJECT_CHARS = 160;
const MAX_BODY_CHARS = 8000;
/** "Done." and the like say nothing of what was done. */
const MIN_TELLING_CHARS = 12;
/** A rebase has a message for each commit, and each that is refused costs a model call. */
const MAX_REWORDED_COMMITS = 10;

/** Sentences about how the work went, which say nothing of the change. */
const STATUS = [
  /^(now,? )?((all|both|the|every) )*(\d+ )?((unit|existing|new|failing) )?(tests?|checks?|test suite|build|everything)( and \w+)? ((is|are|now|still|all) )*(pass(es|ed|ing)?|green|work(s|ed|ing)?|succeed(s|ed)?)\b/i,
  /^((all|everything|it|the (task|work|change|fix|implementation)) )?((is|has been) )?(now )?(done|complete|completed|finished|ready)$/i,
  /^(I('ve| have)? )?(resolved?|fix(ed)?) (the |all )*(merge )?(conflicts?|failing (tests?|checks?))( in .*)?$/i,
  /^here('s| is) (a summary|what)/i,
];

const SENTENCE_END = /(?<=[.!?])(?<!\b(?:e\.g|i\.e|vs|cf|incl)\.|\.\.\.) /i;
/** A last line that speaks to the user, and not to a reader of the log. */
const OFFER = /(^|\n)(let me know|would you like|do you want me|want me to|feel free to)\b[^\n]*$/i;

/** Leaves "#123" and "**kwargs" as they are. */
const withoutMarkdown = (line: string): string =>
  line.replace(/^\s*(?:(?:#+|[*-])\s+|>\s*)*/, "").replace(/(?<![^\s(])\*\*(?=[^\s/])([^*]+)(?<!\s)\*\*/g, "$1");

/** The text's first sentence without its Markdown, and all that follows it. A title fills its line and has no full stop. */
function splitFirstSentence(text: string): { first: string; rest: string; isTitle: boolean } {
  const lines = text.split("\n");
  const at = lines.findIndex((line) => /[\p{L}\p{N}]/u.test(line) && !/^#+ *summary:? *$/i.test(line));
  const plain = withoutMarkdown(lines[at] ?? "");
  const end = plain.search(SENTENCE_END);
  const sentence = (end < 0 ? plain : plain.slice(0, end)).slice(0, 4 * MAX_SUBJECT_CHARS);
  const rest = [plain.slice(sentence.length), ...lines.slice(at + 1)].join("\n").trim();
  const first = sentence.replace(/[.:\s]+$/, "");
  return { first, rest, isTitle: first === plain.trim() };
}

const firstSentence = (text: string): string => splitFirstSentence(startOf(text, MAX_BODY_CHARS)).first;

function describesChange(summary: string): boolean {
  const said = firstSentence(summary);
  return said.length >= MIN_TELLING_CHARS && !STATUS.some((pattern) => pattern.test(said));
}

/** Cuts between words where it can. */
function shorten(subject: string): string {
  if (subject.length <= MAX_SUBJECT_CHARS) return subject;
  const words = startOf(subject, MAX_SUBJECT_CHARS).replace(/[,;:]?\s+\S*$/, "");
  const atWord = words.length >= MAX_SUBJECT_CHARS / 2 && words.length < MAX_SUBJECT_CHARS;
  return atWord ? `${words}…` : clip(subject, MAX_SUBJECT_CHARS - 1);
}

function compose(subject: string, ...paragraphs: string[]): string {
  const message = [clip(subject, MAX_WRITTEN_SUBJECT_CHARS), ...paragraphs.filter(Boolean)].join("\n\n");
  return message.replace(/(?![\n\t])\p{Cc}/gu, "");
}

/** A forge acts on the messages that are pushed to it. */
function messageFor({ spec }: TaskRecord, subject: string, ...paragraphs: string[]): string {
  const message = compose(subject, ...paragraphs);
  return spec.settings.forge ? inert(message) : message;
}

/** A subject and a body from what the agent said, or from the prompt where that does not describe the change. */
function subjectAndBody(task: TaskRecord, summary: string): [string, string] {
  const { first, rest, isTitle } = splitFirstSentence(summary);
  const subject = describesChange(summary) ? first : firstSentence(task.spec.prompt) || first || `Task ${task.id}`;
  const isWhole = subject === first && first.length <= (isTitle ? MAX_WRITTEN_SUBJECT_CHARS : MAX_SUBJECT_CHARS);
  const body = (isWhole ? rest : summary.trim()).replace(OFFER, "").trim();
  return [isWhole ? subject : shorten(subject), clip(body, MAX_BODY_CHARS)];
}

/** The latest closing reply that describes a change. The agent is asked to describe the whole of it each time. */
function closingReply({ turns, finish, pullRequest }: TaskRecord): string {
  const last = finish?.ok && !turns.at(-1)?.unfinished ? [finish.summary] : [];
  const said = [...earlierSummaries(turns), ...last].map(pullRequest ? withoutReplies : String);
  return said.findLast(describesChange) ?? said.at(-1) ?? "";
}

export function titleAndSummary(task: TaskRecord): { title: string; summary?: string } {
  const summary = closingReply(task);
  // The answer to a question is no title for it.
  return { title: subjectAndBody(task, task.unchanged ? "" : summary)[0], summary: summary || undefined };
}

/** The message for a turn's commit, or with no turn for what was changed by hand. */
export function commitMessage(task: TaskRecord, turn?: number): string {
  if (turn === undefined) return messageFor(task, "Keep the edits made by hand", `Baton-Task: ${task.id}`);
  const summary = task.finish?.summary.trim() ?? "";
  const trailers = `Baton-Task: ${task.id}\nBaton-Turn: ${turn}`;
  if (task.finish?.ok) return messageFor(task, ...subjectAndBody(task, summary), trailers);
  return messageFor(
    task,
    shorten(`Unfinished: ${firstSentence(task.spec.prompt)}`),
    clip(summary, MAX_BODY_CHARS),
    trailers,
  );
}

export function leftoversMessage(task: TaskRecord): string {
  return messageFor(
    task,
    shorten(`Keep uncommitted work: ${firstSentence(task.spec.prompt)}`),
    `Baton-Task: ${task.id}`,
  );
}

/** For the one commit that holds all of a task's change. */
export function rebaseMessage(task: TaskRecord): string {
  return messageFor(task, ...subjectAndBody(task, closingReply(task)), `Baton-Task: ${task.id}`);
}

export function mergeMessage(task: TaskRecord): string {
  const [subject] = subjectAndBody(task, closingReply(task));
  return messageFor(task, `Merge ${task.branch}: ${subject}`, `Baton-Task: ${task.id}`);
}

const sameWords = (a: string, b: string): boolean => a.replace(/\s+/g, "") === b.replace(/\s+/g, "");

/** A model gets one try at each message, and none at a person's own. */
export function mayReword({ message, strategy, reworded = [] }: QueuedMerge, refused: string): boolean {
  if (message !== undefined || reworded.length >= (strategy === "rebase" ? MAX_REWORDED_COMMITS : 1)) return false;
  return !reworded.some((each) => sameWords(each.refused, refused) || sameWords(each.message, refused));
}

export function rewordedMessage(message: string, reworded: Rewording[]): string {
  return reworded.find(({ refused }) => sameWords(refused, message))?.message ?? message;
}

/** A model's new message, with the trailers of the one that it replaces. */
export function withTrailers(message: string, replaced: string): string {
  const trailer = /^Baton-(Task|Turn): .*$/gm;
  const [subject = "", ...body] = message.replace(trailer, "").trim().split("\n");
  return compose(subject, clip(body.join("\n").trim(), MAX_BODY_CHARS), (replaced.match(trailer) ?? []).join("\n"));
}

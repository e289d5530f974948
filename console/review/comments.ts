// Comments on lines. They stay in the browser until they go back to the agent as one message.
import type { Diff } from "../../src/protocol/task.js";
import { type Observable, storedObservable } from "../data/observable.js";
import { filesOf, type Line } from "./patch.js";

export interface Comment {
  path: string;
  line: Line;
  /** The turn that was shown, if not the latest state. */
  turn?: number;
  /** The lines before and after it, which tell lines of the same text apart. */
  context?: string;
  /** Its line is no longer in the change. */
  outdated?: boolean;
  text: string;
}

export const commentsOf = (taskId: string): Observable<Comment[]> => storedObservable(`comments ${taskId}`, []);

export const unsentComments = (taskId: string): number =>
  commentsOf(taskId).value.filter(({ text }) => text.trim()).length;

export function isOn({ line: own }: Comment, line: Line): boolean {
  return own.text === line.text && own.new === line.new && (own.new !== undefined || own.old === line.old);
}

const sideOf = (lines: Line[], { kind }: Line): Line[] =>
  lines.filter((line) => (kind === "removed" ? line.kind === "removed" : line.new !== undefined));

function around(side: Line[], index: number): string {
  return `${side[index - 1]?.text}\n${side[index + 1]?.text}`;
}

export function contextOf(lines: Line[], line: Line): string {
  const side = sideOf(lines, line);
  return around(side, side.indexOf(line));
}

/** Where the comment's line is now, unless that would be a guess. */
function lineNow(comment: Comment, lines: Line[]): Line | undefined {
  const side = sideOf(lines, comment.line);
  const alike = side.filter(({ text }) => text === comment.line.text);
  const placed = side.filter(
    ({ text }, index) => text === comment.line.text && around(side, index) === comment.context,
  );
  const candidates = placed.length > 0 ? placed : alike;
  return candidates.length === 1 ? candidates[0] : candidates.find((line) => isOn(comment, line));
}

/** Moves the comments to where their lines are in the task's latest diff, and marks the others as outdated. */
export function followLines(taskId: string, diff: Diff): void {
  const comments = commentsOf(taskId);
  const latest = comments.value.filter(({ turn }) => turn === undefined);
  if (latest.length === 0) return;
  const files = filesOf(diff);
  for (const comment of latest) {
    const file = files.find(({ path }) => path === comment.path) ?? files.find(({ from }) => from === comment.path);
    const line = file && lineNow(comment, file.lines);
    comment.outdated = !line;
    if (line) Object.assign(comment, { path: file.path, line, context: contextOf(file.lines, line) });
  }
  comments.set(comments.value);
}

export function placeOf({ path, line, turn, outdated }: Comment): string {
  const remarks = [
    line.new === undefined && "a removed line",
    turn !== undefined && `as of turn ${turn}`,
    outdated && "outdated",
  ].filter(Boolean);
  return `${path}:${line.new ?? line.old}${remarks.length > 0 ? ` (${remarks.join(", ")})` : ""}`;
}

const MAX_QUOTED_CHARS = 500;

export function messageFrom(general: string, comments: Comment[]): string {
  const quoted = comments.map(
    (comment) =>
      `${placeOf(comment)}\n> ${comment.line.text.slice(0, MAX_QUOTED_CHARS).toWellFormed()}\n${comment.text.trim()}`,
  );
  return [general.trim(), quoted.length > 0 && "Comments on lines of your change:", ...quoted]
    .filter(Boolean)
    .join("\n\n");
}

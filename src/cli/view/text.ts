// What a person reads in the terminal. The files here turn tasks and entries into lines, and only `screen.ts` writes any.
// All text from outside passes through `safeText` or `exactText` before it gets a colour.
import { count, shortCommit } from "../../protocol/describe-entry.js";
import { flatText, linesOf } from "../../protocol/safe-text.js";
import { colors } from "../output.js";
import { withoutColours } from "../safe-text.js";

export { DOT, dollars, joined, tokens } from "../../protocol/describe-task.js";
export { count, linesOf, shortCommit };

/** Latin text and baton's own marks, where each code unit takes one column. */
const NARROW = /^[\t -~\xa0-\u02ff…←→│┃✓✗○◐●⊘\u2800-\u28ff]*$/;
const MAX_UNITS_PER_COLUMN = 32;
const FAILURE = /\b(not ok|FAIL(ED)?|\w*Error|error)\b[: ]|[✖×] /;

export const PASSED = colors.green("✓");
export const FAILED = colors.red("✗");
export const WARNING = colors.yellow("!");

export function widthOf(text: string): number {
  const plain = withoutColours(text);
  // Loading string-width costs about as much as a whole quick command, so the bundle inlines it to load on demand.
  return NARROW.test(plain) ? plain.length : (require("string-width") as typeof import("string-width")).default(plain);
}

/** The longest start of uncoloured text that fits. */
export function fitting(text: string, width: number): string {
  if (text.length * 2 <= width || NARROW.test(text.slice(0, width + 1))) return text.slice(0, Math.max(1, width));
  let used = 0;
  const start = text.slice(0, Math.max(1, width) * MAX_UNITS_PER_COLUMN);
  for (const { segment, index } of new Intl.Segmenter().segment(start)) {
    used += widthOf(segment);
    if (used > width && index > 0) return text.slice(0, index);
  }
  return start;
}

/** Outside text as one line, with an ellipsis where some was left out. */
export function oneLine(text: string, width = Number.POSITIVE_INFINITY): string {
  const flat = flatText(text);
  return fitting(flat, width) === flat ? flat : `${fitting(flat, width - 1)}…`;
}

/** The last lines of a command's output, set apart. Test runners end on totals, so the first failure is added. */
export function outputTail(text: string, most: number, width: number): string[] {
  const lines = linesOf(text).filter((line) => line.trim() !== "");
  const earlier = lines.slice(0, -most);
  const left =
    earlier.length > 0
      ? [earlier.find((line) => FAILURE.test(line)) ?? [], `… ${count(earlier.length, "earlier line")}`].flat()
      : [];
  return [...left, ...lines.slice(-most)].map((line) => {
    const flat = line.replaceAll("\t", "  ");
    return colors.dim(`  │ ${fitting(flat, width - 4) === flat ? flat : `${fitting(flat, width - 5)}…`}`);
  });
}

export function indented(lines: string[], by = "  "): string[] {
  return lines.map((line) => (line === "" ? line : by + line));
}

/** Outside text after a mark, its further lines under the first. */
export function marked(mark: string, text: string, paint: (line: string) => string = String): string[] {
  const under = " ".repeat(widthOf(mark));
  return linesOf(text).map((line, index) => `${index === 0 ? mark : under} ${paint(line)}`);
}

/** Rows with their columns lined up. */
export function table(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  return rows.map((row) =>
    row
      .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell)))
      .join("  ")
      .trimEnd(),
  );
}

/** Commands to type, each with what it does. */
export function commandLines(rows: string[][]): string[] {
  return table(rows.map(([command = "", what = ""]) => [colors.cyan(command), colors.dim(what)]));
}

/** The columns of a stream. Piped lines are clipped only where they would be of no use. */
export function columns(stream: NodeJS.WriteStream): number {
  return stream.isTTY ? Math.max(20, stream.columns || 80) : 200;
}

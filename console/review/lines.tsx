import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Windowed } from "../parts/windowed.js";
import { Code, Runs } from "../text/code.js";
import { type Painter, type Span, usePainter } from "../text/colours.js";
import { type Line, linesOf } from "./patch.js";

export const LINE_PX = 20;
/** Up to this many lines are all drawn. */
export const WHOLE_LINES = 600;
/** Lines that are coloured together. A string or a comment across the border of two pieces may get wrong colours. */
const PIECE_LINES = 400;
const SIGNS: Partial<Record<Line["kind"], string>> = { added: "+", removed: "−" };

/** Colours the old and the new text of each hunk by itself, a piece at a time, when a line of it is first drawn. */
function colouring(lines: Line[], paint: Painter): (index: number) => Span[] {
  const known = new Map<Line, Span[] | undefined>();
  const paintHunk = (hunk: Line[]): void => {
    for (const side of ["old", "new"] as const) {
      const own = hunk.filter((line) => line[side] !== undefined);
      const runs = paint(own.map((line) => line.text));
      for (const [index, line] of own.entries()) known.set(line, runs[index]);
    }
  };
  return (index) => {
    const line = lines[index] as Line;
    if (!known.has(line)) {
      const from = index - (index % PIECE_LINES);
      const hunk: Line[] = [];
      for (const each of lines.slice(from, from + PIECE_LINES)) {
        if (each.kind === "hunk") paintHunk(hunk.splice(0));
        else hunk.push(each);
      }
      paintHunk(hunk);
    }
    return known.get(line) ?? [{ text: line.text }];
  };
}

interface Props {
  path: string;
  lines: Line[];
  whole: boolean;
  /** A line of the new file that is drawn wherever the screen is. */
  sought?: number;
  /** Changes that no test notices. */
  untested?: Set<Line>;
  onComment?(line: Line): void;
  below?(line: Line): ComponentChildren;
}

export function Lines({ path, lines, whole, sought, untested, onComment, below }: Props): VNode {
  const paint = usePainter(path);
  const runsAt = useMemo(() => colouring(lines, paint), [lines, paint]);
  const row = (line: Line, index: number): ComponentChildren => {
    if (line.kind === "hunk" || line.kind === "remark") {
      return (
        <div class="line hunk">
          <Runs runs={[{ text: line.text }]} />
        </div>
      );
    }
    const numbers = [<span data-number={line.old} />, <span data-number={line.new} />];
    const label = `Comment on ${line.new === undefined ? `removed line ${line.old}` : `line ${line.new}`}`;
    return (
      <>
        <div class={`line ${line.kind}${untested?.has(line) ? " untested" : ""}`} data-line={line.new}>
          {onComment ? (
            <button
              type="button"
              class="numbers"
              aria-label={label}
              tabIndex={-1}
              data-stop
              onClick={() => onComment(line)}
            >
              {numbers}
            </button>
          ) : (
            <span class="numbers">{numbers}</span>
          )}
          <span class="sign">{SIGNS[line.kind]}</span>
          <code>
            <Runs runs={runsAt(index)} />
          </code>
        </div>
        {below?.(line)}
      </>
    );
  };
  const keep = sought === undefined ? undefined : lines.findIndex((line) => line.new === sought);
  return (
    <div class="lines">
      <Windowed items={lines} size={50} height={() => LINE_PX} whole={whole} keep={keep} row={row} />
    </div>
  );
}

/** The change that a ticket asks for. Other agents may describe theirs in any form. */
export function Preview({ patch, path }: { patch: string; path: string }): VNode {
  const lines = useMemo(() => linesOf(patch), [patch]);
  if (!lines.some((line) => line.kind === "hunk")) return <Code text={patch} />;
  return (
    <div class="preview">
      <Lines path={path} lines={lines} whole={lines.length <= WHOLE_LINES} />
    </div>
  );
}

import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Finding, isDoubt } from "../../src/protocol/proof.js";
import { type FileChange, hasEnded, type Task } from "../../src/protocol/task.js";
import { type Observable, useObservable } from "../data/observable.js";
import { exact, readable } from "../text/visible.js";
import { type Comment, commentsOf, contextOf, isOn, placeOf } from "./comments.js";
import { Binary, type Range } from "./image.js";
import { Lines } from "./lines.js";
import { type FileDiff, hunksAt, type Line } from "./patch.js";

/** The comment whose field gets the focus when it is next drawn. */
let wanted: Comment | undefined;

export function Counts({ added, removed }: Pick<FileChange, "added" | "removed">): VNode {
  return (
    <span class="counts">
      {added > 0 && <span class="good">+{added}</span>} {removed > 0 && <span class="bad">−{removed}</span>}
    </span>
  );
}

export function CommentField({ comment, all }: { comment: Comment; all: Observable<Comment[]> }): VNode {
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (wanted !== comment || !field.current) return;
    wanted = undefined;
    field.current.focus();
  });
  // When its line moves, the field is drawn anew there.
  useLayoutEffect(() => {
    const element = field.current;
    return () => {
      if (element === document.activeElement) wanted = comment;
    };
  }, [comment]);
  const remove = (): void => all.set(all.value.filter((other) => other !== comment));
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== "Escape" && !(event.key === "Enter" && (event.ctrlKey || event.metaKey))) return;
    event.preventDefault();
    event.stopPropagation();
    field.current?.parentElement?.previousElementSibling?.querySelector("button")?.focus();
    if (!comment.text.trim()) remove();
  };
  const onInput = (): void => {
    comment.text = field.current?.value ?? "";
    all.set(all.value);
  };
  return (
    <div class="comment buttons">
      <textarea
        ref={field}
        rows={1}
        aria-label={`Comment on ${exact(placeOf(comment))}`}
        placeholder="What should change here?"
        value={comment.text}
        onInput={onInput}
        onKeyDown={onKeyDown}
      />
      <button type="button" class="quiet" onClick={remove}>
        Remove
      </button>
    </div>
  );
}

interface Props {
  file: FileDiff;
  id: string;
  whole: boolean;
  folded: boolean;
  onFold(): void;
  task: Task;
  range: Range;
  /** The line that the user was sent to. */
  sought?: number;
  seen: boolean;
  onSeen(seen: boolean): void;
  findings: Finding[];
}

export function FileSection({
  file,
  id,
  whole,
  folded,
  onFold,
  task,
  range,
  sought,
  seen,
  onSeen,
  findings,
}: Props): VNode {
  const { path, lines } = file;
  const comments = commentsOf(task.id);
  const canComment = !hasEnded(task.state);
  const own = useObservable(comments).filter((comment) => comment.path === path);
  const commentOn = (line: Line): Comment | undefined => own.find((comment) => isOn(comment, line));
  const onComment = (line: Line): void => {
    const known = commentOn(line);
    wanted = known ?? { path, line, turn: range.turn, context: contextOf(lines, line), text: "" };
    comments.set(known ? comments.value : [...comments.value, wanted]);
  };
  const below = (line: Line): VNode | undefined => {
    const comment = commentOn(line);
    return comment && canComment ? <CommentField key={comment} comment={comment} all={comments} /> : undefined;
  };
  const found = findings.filter((finding) => finding.path === path);
  const findingsAt = (line: number | undefined): VNode[] =>
    found
      .filter((finding) => finding.line === line)
      .map((finding) => <p class={`banner finding ${isDoubt(finding) ? "warn" : ""}`}>{readable(finding.message)}</p>);
  const untested = found.filter(({ kind }) => kind === "untested").map(({ line }) => line);
  const unseen = file.added + file.removed > 0 ? "Past the size limit of a diff." : "No lines changed.";
  return (
    <section class="file" id={id} data-item>
      <h2>
        <button type="button" class="fold" aria-expanded={!folded} data-stop onClick={onFold}>
          <span class="path">{exact(file.from ? `${file.from} → ${path}` : path)}</span>
          {file.status !== "modified" && <span class="tag">{file.status}</span>}
          {found.some(isDoubt) && <span class="tag warn">doubt</span>}
          {untested.length > 0 && <span class="tag">{untested.length} untested</span>}
          <Counts {...file} />
        </button>
        {!file.binary && lines.length > 0 && (
          <label class="seen">
            <input
              type="checkbox"
              data-key="x"
              checked={seen}
              onChange={(event) => onSeen(event.currentTarget.checked)}
            />
            Seen
          </label>
        )}
      </h2>
      {!folded && findingsAt(undefined)}
      {!folded && file.binary && <Binary task={task} file={file} range={range} />}
      {!folded && !file.binary && lines.length === 0 && <p class="line hunk">{unseen}</p>}
      {!folded && (
        <Lines
          path={path}
          lines={lines}
          whole={whole}
          onComment={canComment ? onComment : undefined}
          sought={sought}
          untested={untested.length > 0 ? hunksAt(lines, new Set(untested)) : undefined}
          below={(line) => [line.new !== undefined && findingsAt(line.new), below(line)]}
        />
      )}
    </section>
  );
}

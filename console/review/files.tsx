// A diff, below its proof: the list of its files, then each of them.
import { Fragment, type VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { DiffWithRoles } from "../../src/protocol/api.js";
import type { Finding } from "../../src/protocol/proof.js";
import { sizeOf, type Task } from "../../src/protocol/task.js";
import { useObservable } from "../data/observable.js";
import { Windowed } from "../parts/windowed.js";
import { count } from "../text/format.js";
import { exact } from "../text/visible.js";
import { commentsOf, isOn, placeOf } from "./comments.js";
import { CommentField, Counts, FileSection } from "./file.js";
import type { Range } from "./image.js";
import { LINE_PX, WHOLE_LINES } from "./lines.js";
import { type FileDiff, filesOf, fingerprint, ROLES } from "./patch.js";
import { useProgress } from "./progress.js";
import { ProofPanel } from "./proof.js";

const FILE_HEAD_PX = 48;
/** More files than this are listed only on request. */
const OPEN_LIST_FILES = 12;

/** Comments whose lines are gone, with the lines as they were. */
function Outdated({ task, files }: { task: Task; files: FileDiff[] }): VNode[] {
  const all = commentsOf(task.id);
  const lost = useObservable(all).filter(
    (comment) =>
      comment.outdated &&
      !files.some(({ path, lines }) => path === comment.path && lines.some((line) => isOn(comment, line))),
  );
  return lost.map((comment) => (
    <section key={comment} class="file">
      <p class="line hunk">{exact(placeOf(comment))}</p>
      <p class="line hunk">{exact(comment.line.text)}</p>
      <CommentField comment={comment} all={all} />
    </section>
  ));
}

export function Files({ task, diff, range }: { task: Task; diff: DiffWithRoles; range: Range }): VNode {
  const files = useMemo(() => filesOf(diff), [diff]);
  const [chosen, setChosen] = useState(new Map<string, boolean>());
  const [{ seen }, remember] = useProgress(task.id);
  const isSeen = (file: FileDiff): boolean => seen.length > 0 && seen.includes(fingerprint(file));
  const see = (file: FileDiff, now: boolean): void => {
    remember({ seen: now ? [...seen, fingerprint(file)] : seen.filter((mark) => mark !== fingerprint(file)) });
    setChosen(new Map([...chosen].filter(([path]) => path !== file.path)));
  };
  const isFolded = (file: FileDiff): boolean => chosen.get(file.path) ?? (file.role === "generated" || isSeen(file));
  const proof = range.turn === undefined && task.state !== "running" ? task.evidence?.proof : undefined;
  const [sought, seek] = useState<{ index: number; line?: number }>();
  useLayoutEffect(() => {
    const section = sought && document.getElementById(`file-${sought.index}`);
    section?.scrollIntoView();
    section?.querySelector("button")?.focus({ preventScroll: true });
    const line = section?.querySelector(`[data-line="${sought?.line}"]`);
    line?.scrollIntoView({ block: "center" });
    line?.querySelector("button")?.focus({ preventScroll: true });
  }, [sought]);

  const height = (file: FileDiff): number => FILE_HEAD_PX + (isFolded(file) ? 0 : file.lines.length * LINE_PX);
  const whole = files.reduce((sum, file) => sum + (isFolded(file) ? 0 : file.lines.length) + 1, 0) <= WHOLE_LINES;
  const fold = (file: FileDiff, folded = !isFolded(file)): void => setChosen(new Map(chosen).set(file.path, folded));
  const linkTo = ({ path, line }: Finding): VNode | undefined => {
    const index = files.findIndex((file) => file.path === path);
    const file = files[index];
    if (!file) return undefined;
    const show = (): void => {
      fold(file, false);
      seek({ index, line });
    };
    return (
      <button type="button" class="link" onClick={show}>
        Show
      </button>
    );
  };
  /** The name of a file's role, if it is the first with that. A change of code alone needs none. */
  const heading = ({ role }: FileDiff, index: number): string | undefined =>
    role !== files[index - 1]?.role && files.at(-1)?.role !== "code" ? ROLES[role] : undefined;
  const entry = (file: FileDiff, index: number): VNode => (
    <button type="button" class={heading(file, index) && "first"} onClick={() => seek({ index })}>
      <span class="dim role">{heading(file, index)}</span>
      <span class={isSeen(file) ? "path dim" : "path"}>{exact(file.path)}</span>
      <Counts {...file} />
    </button>
  );
  const section = (file: FileDiff, index: number): VNode => (
    <Fragment key={file.path}>
      {heading(file, index) && <h2 class="role-head">{heading(file, index)}</h2>}
      <FileSection
        id={`file-${index}`}
        file={file}
        whole={whole}
        folded={isFolded(file)}
        findings={proof?.findings ?? []}
        onFold={() => fold(file)}
        task={task}
        range={range}
        sought={sought?.index === index ? sought.line : undefined}
        seen={isSeen(file)}
        onSeen={(now) => see(file, now)}
      />
    </Fragment>
  );
  const seenFiles = files.filter(isSeen).length;
  const panel = proof && <ProofPanel proof={proof} linkTo={linkTo} />;
  if (files.length === 0)
    return (
      <>
        {panel}
        <Outdated task={task} files={files} />
        <p class="empty">No file has changed.</p>
      </>
    );
  return (
    <>
      {panel}
      <Outdated task={task} files={files} />
      <details class="file-list" open={files.length > 1 && files.length <= OPEN_LIST_FILES}>
        <summary>
          {count(files.length, "file")} changed <Counts {...sizeOf(files)} />
          {seenFiles > 0 && ` · ${seenFiles} seen`}
        </summary>
        <Windowed items={files} size={100} height={() => 26} keep={0} row={entry} />
      </details>
      {diff.truncated && (
        <p class="banner warn">
          This diff is cut at its size limit.{" "}
          <code>
            git diff {task.base.slice(0, 10)} {exact(task.branch)}
          </code>{" "}
          shows all of it.
        </p>
      )}
      <Windowed items={files} size={20} height={height} whole={whole} keep={sought?.index} row={section} />
    </>
  );
}

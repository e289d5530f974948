import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { testCountsText } from "../../src/protocol/describe-proof.js";
import { formatDuration } from "../../src/protocol/duration.js";
import { textOf } from "../../src/protocol/messages.js";
import type { CheckResult } from "../../src/protocol/task.js";
import type { Call, Row } from "../data/transcript-model.js";
import { SentImages } from "../options/images.js";
import { Icon } from "../parts/status.js";
import { Lines, WHOLE_LINES } from "../review/lines.js";
import type { Line } from "../review/patch.js";
import { Clipped, Code } from "../text/code.js";
import { firstLine } from "../text/format.js";
import { Markdown, Prose } from "../text/markdown.js";
import { exact, readable } from "../text/visible.js";

const SLOW_MS = 1000;
const NOTE_CHARS = 400;
const PROMPT_CHARS = 3000;

/** The body is made only when it is unfolded. `memory` outlives the element. */
function Fold({
  memory,
  head,
  body,
}: {
  memory?: { open?: boolean };
  head: ComponentChildren;
  body(): ComponentChildren;
}): VNode {
  const [open, setOpen] = useState(memory?.open ?? false);
  const toggle = (): void => {
    if (memory) memory.open = !open;
    setOpen(!open);
  };
  return (
    <div class="folding">
      <button type="button" class="fold" aria-expanded={open} data-stop={memory && true} onClick={toggle}>
        {head}
      </button>
      {open && <div class="unfolded">{body()}</div>}
    </div>
  );
}

export function Check({ check }: { check: CheckResult }): VNode {
  const passed = check.exitCode === 0;
  const remark = passed
    ? check.flaky && "passed on a retry"
    : check.timedOut
      ? "timed out"
      : `exit code ${check.exitCode}`;
  const head = (
    <>
      <Icon shape={passed ? "good" : "bad"} label={passed ? "passed" : "failed"} />
      <strong>check</strong>
      <span class="subject">{firstLine(check.command)}</span>
      {check.tests && <span class="dim">{testCountsText(check.tests)}</span>}
      {remark && <span class={passed ? "warn" : "bad"}>{remark}</span>}
    </>
  );
  return <Fold head={head} body={() => <Code text={`$ ${check.command}\n${check.output}`} />} />;
}

function subjectOf(args: Record<string, unknown>): string {
  const telling = [args.command, args.pattern, args.path ?? args.file_path ?? args.filePath];
  const named = Object.entries(args).filter(([, value]) => typeof value !== "object" || Array.isArray(value));
  return (
    telling.filter((value) => typeof value === "string").join(" in ") ||
    named
      .map(
        ([name, value]) =>
          `${name}: ${[value]
            .flat()
            .map((each) => (typeof each === "object" ? "…" : each))
            .join(", ")}`,
      )
      .join(" · ")
  );
}

function argumentsOf(name: string, args: Record<string, unknown>): ComponentChildren {
  const path = String(args.path);
  // baton's own tools share their argument names. An MCP tool may mean something else by them.
  const own = !/^mcp__|\//.test(name);
  if (own && typeof args.command === "string") return <Code text={exact(args.command)} language="sh" />;
  if (own && typeof args.content === "string") return <Code text={args.content} language={path} />;
  if (own && typeof args.old_text === "string" && typeof args.new_text === "string") {
    const side = (kind: Line["kind"], text: string): Line[] =>
      text.split(/\r?\n/).map((line, index) => ({ kind, text: line, [kind === "added" ? "new" : "old"]: index + 1 }));
    const lines = [...side("removed", args.old_text), ...side("added", args.new_text)];
    return (
      <div class="preview unnumbered">
        <Lines path={path} lines={lines} whole={lines.length <= WHOLE_LINES} />
      </div>
    );
  }
  return Object.keys(args).length > 0 && <Code text={JSON.stringify(args, null, 2)} language="json" />;
}

function CallRow({ call }: { call: Row & Call }): VNode {
  const { name, result, tookMs = 0 } = call;
  const args = Object(call.args) as Record<string, unknown>;
  const status = (): VNode => {
    if (result) return result.isError ? <Icon shape="bad" label="failed" /> : <Icon shape="good" label="done" />;
    if (call.abandoned) return <Icon shape="stopped" label="no result" />;
    return call.startedAt ? <Icon shape="running" label="running" /> : <Icon shape="pending" label="not started" />;
  };
  const head = (
    <>
      {status()}
      <strong>{firstLine(name)}</strong>
      <span class="subject dim">{firstLine(subjectOf(args))}</span>
      {tookMs >= SLOW_MS && <span class="dim">· {formatDuration(tookMs)}</span>}
    </>
  );
  return (
    <Fold
      memory={call}
      head={head}
      body={() => [argumentsOf(name, args), result && <Code text={textOf(result) || "(no text)"} />]}
    />
  );
}

function body(row: Row): ComponentChildren {
  switch (row.kind) {
    case "call":
      return <CallRow call={row} />;
    case "said":
      return <Markdown text={row.text} />;
    case "checks":
      return row.checks.map((check) => <Check check={check} />);
    case "note":
      return (
        <div class={`note ${row.tone}`}>
          <Icon shape={row.tone} />
          <div>
            <Clipped text={row.text} limit={NOTE_CHARS} show={readable} />
          </div>
        </div>
      );
    default: {
      const label = row.kind === "told" ? readable(row.label) : "Thought";
      if (row.kind === "told" && !row.byBaton) {
        return (
          <div class="told">
            <p class="label">
              {label} <time>{new Date(row.at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}</time>
            </p>
            <Prose text={row.text} limit={PROMPT_CHARS} />
            {row.images?.length ? <SentImages images={row.images} /> : null}
          </div>
        );
      }
      const head = [
        <Icon shape="plain" />,
        <span class="label">{label}</span>,
        <span class="prompt dim">{firstLine(row.text)}</span>,
      ];
      return <Fold memory={row} head={head} body={() => <Prose text={row.text} />} />;
    }
  }
}

export function TranscriptRow({ row, before }: { row: Row; before: Row | undefined }): VNode {
  return (
    <div class={`row row-${row.kind}${row.traceId ? " sub" : ""}`}>
      {row.traceId && row.traceId !== before?.traceId && <p class="agent">{firstLine(row.traceId)}</p>}
      {body(row)}
    </div>
  );
}

import { checkOutcome } from "../protocol/describe-task.js";
import type { Entry } from "../protocol/journal.js";
import type { FileChange, Task } from "../protocol/task.js";
import type { Signal } from "../protocol/team.js";
import { isVerdict } from "./view/progress.js";
import { count, oneLine } from "./view/text.js";

const CODE_FILE = /(^|\/)validator\.[cm]?js$/;

interface Item {
  name: string;
  holds: boolean;
  /** What the run showed. */
  seen: string;
}

/** What the demo is meant to show, judged from the run's journal and commit alone. */
export function demoChecklist(task: Task, entries: Entry[], files: FileChange[]): Item[] {
  const signals = (received: boolean): Signal[] =>
    entries.flatMap((entry) => (entry.type === "signal" && entry.received === received ? [entry.signal] : []));
  const [sent, received] = [signals(false), signals(true)];
  const carried = sent.filter((one) =>
    received.some((other) => other.traceId === one.traceId && other.type === one.type),
  );
  const types = new Set(carried.map((signal) => signal.type));
  const evaluators = sent.filter(({ type, data }) => type === "subagent.start" && data.mode === "evaluate");
  const verdicts = received.map(({ data }) => data.result).filter(isVerdict);
  const code = files.find((file) => CODE_FILE.test(file.path) && file.added > 0);
  const checks = task.evidence?.checks.map((check) => `${check.command} ${checkOutcome(check)}`) ?? [];
  const item = (name: string, holds: boolean, seen: string): Item => ({ name, holds, seen: oneLine(seen) || "none" });
  return [
    item("a signal bus exists", carried.length > 0, `it carried ${count(carried.length, "signal")}`),
    item("at least two signals sent", sent.length >= 2, String(sent.length)),
    item("at least two signals received", received.length >= 2, String(received.length)),
    item(
      "start and complete among them",
      types.has("subagent.start") && types.has("subagent.complete"),
      [...types].join(", "),
    ),
    item("evaluate was used", evaluators.length > 0, count(evaluators.length, "time")),
    item(
      "a verdict came back",
      verdicts.length > 0,
      verdicts.map(({ passed }) => (passed ? "passed" : "failed")).join(", then "),
    ),
    item("the code file exists", code !== undefined, code ? `${code.path}, ${count(code.added, "line")}` : ""),
    item(
      "it ends on a passing verdict and check",
      task.result?.ok === true && verdicts.at(-1)?.passed === true,
      checks.join(", ") || "no check ran",
    ),
    item(
      "the tests fail without the code",
      task.evidence?.proof?.grade === "proven",
      task.evidence?.proof?.grade ?? "",
    ),
  ];
}

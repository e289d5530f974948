// What a CI job's log says of its failure.
import { safeText } from "../protocol/safe-text.js";

const MAX_LOG_CHARS = 8000;
const MAX_LINE_CHARS = 1000;
const LAST_LINES = 10;
const VARYING = /\b[\da-f]{7,}\b|(\d[\d.]* ?(ms|min|m|s)? ?)+/g;
const TIMESTAMP = /^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?/;
/** A runner goes on to clean up after the step that failed. */
const STEP_FAILED = /^##\[error\]|❌ +Failure - /;
const FAILURE = /\b(not ok|fail(s|ed|ing|ure)?|\w*error|panic(ked)?)\b|[✖✗×]/i;

/** Its last lines up to the failure, without times and colours. */
export function usefulEnd(log: string): string {
  const lines = safeText(log)
    .split("\n")
    .map((line) => line.replace(TIMESTAMP, "").slice(0, MAX_LINE_CHARS).trimEnd())
    .filter(Boolean);
  const end = lines.findLastIndex((line) => STEP_FAILED.test(line));
  const text = lines.slice(0, end < 0 ? undefined : end + 1).join("\n");
  return text.length <= MAX_LOG_CHARS ? text : text.slice(text.indexOf("\n", text.length - MAX_LOG_CHARS - 1) + 1);
}

/** Gitea names a job after the event that started it, which differs between a branch and its pull request. */
export const jobName = (name: string): string => name.replace(/ \((push|pull_request\w*)\)$/, "");

/** The lines that speak of a failure, or else the last ones, without the times, counts and ids that differ between runs. */
function failures(text: string): string[] {
  // Every job that fails ends on its exit code.
  const lines = text.split("\n").filter((line) => !/exit ?code:? '?\d/i.test(line));
  const telling = lines.filter((line) => FAILURE.test(line));
  return (telling.length > 0 ? telling : lines.slice(-LAST_LINES)).map((line) => line.replace(VARYING, "0").trim());
}

/** Whether a job's failure holds nothing that the same job's failure on the target lacks. */
export function failsTheSameWay(ours: string, targets: string): boolean {
  const known = new Set(failures(targets));
  return failures(ours).every((line) => known.has(line));
}

import { existsSync, writeFileSync } from "node:fs";
import { mine } from "../../evaluation/mine.js";
import type { Skipped } from "../../evaluation/report.js";
import { type SuiteCase, suiteText } from "../../evaluation/suite.js";
import { BatonError } from "../../protocol/errors.js";
import type { TaskFlags } from "../../protocol/flags.js";
import { requireCommit } from "../../workspace/refs.js";
import { evaluating, requireWritable } from "../evaluation-context.js";
import { colors, note, print, printJson } from "../output.js";
import { count, oneLine, PASSED, shortCommit } from "../view/text.js";

const DEFAULT_LIMIT = 20;
const MAX_LINE_CHARS = 200;

interface Options extends Pick<TaskFlags, "checks" | "trust" | "sandbox"> {
  out?: string;
  limit?: number;
  json?: boolean;
}

export async function run(_args: string[], { out, limit = DEFAULT_LIMIT, json, ...flags }: Options): Promise<number> {
  if (!out) throw new BatonError("usage", "Name the suite's file with --out FILE.");
  if (existsSync(out)) throw new BatonError("usage", `${out} exists, and may hold edits. Delete it, or name another.`);
  requireWritable(out);
  return evaluating(flags, async (context) => {
    await requireCommit(context.repository, "HEAD");
    const checks = context.settings.checks.map(({ command }) => command);
    const cases: SuiteCase[] = [];
    const skipped: Skipped[] = [];
    try {
      for await (const found of mine(context)) {
        const commit = shortCommit(found.commit);
        if ("reason" in found) {
          skipped.push(found);
          note(colors.dim(`- ${commit} skipped: ${oneLine(found.reason, MAX_LINE_CHARS)}`));
          continue;
        }
        note(`${PASSED} ${commit} ${oneLine(found.prompt, MAX_LINE_CHARS)}`);
        if (cases.push(found) === limit) break;
      }
    } finally {
      // Also after an interruption: these took long to find.
      if (cases.length > 0) writeFileSync(out, suiteText({ version: 1, checks, cases }), { flag: "wx" });
      if (cases.length > 0 && context.signal.aborted)
        note(`Interrupted. ${out} has the ${count(cases.length, "case")} found so far.`);
    }
    if (json) printJson({ cases, skipped });
    else if (cases.length > 0) print(`Wrote ${count(cases.length, "case")} to ${out}, and skipped ${skipped.length}.`);
    if (cases.length > 0) return 0;
    note(
      "No commit makes a case, so no suite was written. If the checks fail on old commits, give others with --check.",
    );
    return 1;
  });
}

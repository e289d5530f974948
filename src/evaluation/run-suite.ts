// Gives each case to each contestant, and keeps each verdict, so that an interrupted run goes on where it was.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Home, takeHome } from "../daemon/home.js";
import { removeFolder } from "../process/remove-folder.js";
import { keyOf } from "../proof/cache.js";
import { BatonError } from "../protocol/errors.js";
import type { TaskSpec } from "../protocol/task.js";
import { attempt } from "./attempt.js";
import type { EvaluationContext } from "./hidden-tests.js";
import { type Attempt, type Report, reportOf, type Skipped } from "./report.js";
import type { SuiteCase } from "./suite.js";
import { tryCase } from "./try-case.js";

export interface Plan {
  cases: SuiteCase[];
  skipped: Skipped[];
  contestants: { name: string; spec: TaskSpec }[];
  repeat: number;
}

export interface Progress {
  done: number;
  contestant: string;
  attempt: Attempt;
  /** An earlier, interrupted run made it. */
  kept: boolean;
}

/** Named by all that decides what is kept there, so a change to one case or contestant costs only its own verdicts. */
const placeOf = ({ home, repository }: EvaluationContext, ...facts: unknown[]): string =>
  join(home, "eval", keyOf([repository, ...facts]).slice(0, 16));

function soundMarkOf(context: EvaluationContext, item: SuiteCase): string {
  const { checks, workspace, proof, sandbox } = context.settings;
  return `${placeOf(context, item, checks, workspace, proof, sandbox)}.sound`;
}

function keep(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(`${file}.partial`, text, { flush: true });
  renameSync(`${file}.partial`, file);
}

function lock(folder: string): Home {
  try {
    return takeHome(folder);
  } catch (error) {
    if (!(error instanceof BatonError && error.code === "refused")) throw error;
    throw new BatonError("refused", 'Another "baton eval run" is making the same attempt. Wait for it, or end it.');
  }
}

/** A case that the real change fails here, or that passes without it, would give every contestant a false verdict. */
export async function soundCases(
  context: EvaluationContext,
  all: SuiteCase[],
  onTried: (commit: string, reason?: string) => void,
): Promise<Pick<Plan, "cases" | "skipped">> {
  const [cases, skipped]: [SuiteCase[], Skipped[]] = [[], []];
  for (const item of all) {
    const mark = soundMarkOf(context, item);
    const found = existsSync(mark) ? item : await tryCase(context, item);
    const reason = typeof found === "string" ? found : undefined;
    if (reason) skipped.push({ commit: item.commit, reason });
    else {
      keep(mark, "");
      cases.push(item);
    }
    onTried(item.commit, reason);
  }
  return { cases, skipped };
}

/** `deliver` gets the report. The verdicts are kept until it has returned. */
export async function runSuite(
  context: EvaluationContext,
  { cases, skipped, contestants, repeat }: Plan,
  onProgress: (progress: Progress) => void,
  deliver: (report: Report) => void,
): Promise<void> {
  const results = contestants.map((each) => ({ ...each, byCase: cases.map((): Attempt[] => []) }));
  const verdicts: string[] = [];
  for (let round = 0; round < repeat; round++) {
    for (const [at, item] of cases.entries()) {
      for (const { name, spec, byCase } of results) {
        context.signal.throwIfAborted();
        const folder = placeOf(context, item, name, spec.settings, round);
        const file = `${folder}.json`;
        const kept = existsSync(file);
        if (!kept) {
          const { release } = lock(folder);
          keep(file, JSON.stringify(await attempt(context, spec, item, folder).finally(release)));
        }
        // The next contestant must not find this one's answer.
        await removeFolder(folder);
        const verdict: Attempt = JSON.parse(readFileSync(file, "utf8"));
        byCase[at]?.push(verdict);
        onProgress({ done: verdicts.push(file), contestant: name, attempt: verdict, kept });
      }
    }
  }
  deliver(reportOf(results, skipped));
  for (const file of [...verdicts, ...cases.map((item) => soundMarkOf(context, item))]) rmSync(file, { force: true });
}

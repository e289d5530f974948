// Whether a commit's tests tell its change from no change.
import type { Change } from "../proof/change.js";
import { Experiments } from "../proof/experiments.js";
import { type Lab, SetUpFailure } from "../proof/lab.js";
import { namesOf } from "../proof/reports/report.js";
import type { Run } from "../proof/run-check.js";
import {
  borrowDependencies,
  type EvaluationContext,
  readChange,
  reportOfRuns,
  shortfall,
  underHiddenTests,
  withCaseLab,
} from "./hidden-tests.js";
import { withoutHistory } from "./hide-answer.js";
import type { SuiteCase } from "./suite.js";

const MAX_NAMED_TESTS = 20;
/** The test of an endless loop never ends on the old code. */
const MIN_OLD_CODE_MS = 60_000;
const OLD_CODE_SLOWDOWN = 10;
/** How pytest and cargo name the file of an example in documentation. */
const DOC_TEST = /^(\S+\.(?:py|rs|rst|md|txt))(?:::| - )/;

interface Trial {
  /** How often each tree is run. */
  times?: number;
  /** Why the change is not worth running. */
  objection?(change: Change): string | undefined;
}

/** What every solution must pass. Examples in documentation belong to one solution, and another need not have them. */
function demandsOf(change: Change, passes: Run[][], old: Run[]): Pick<SuiteCase, "tests" | "passing"> {
  const isDocTest = (name: string): boolean => {
    const path = DOC_TEST.exec(name)?.[1];
    return path !== undefined && !change.isTest(path);
  };
  const reports = passes.map(reportOfRuns);
  const passedBefore = new Set(namesOf(reportOfRuns(old), "passed"));
  const [first = [], ...later] = reports.map((report) => new Set(namesOf(report, "passed")));
  const tests = [...first].filter(
    (name) => !passedBefore.has(name) && !isDocTest(name) && later.every((names) => names.has(name)),
  );
  const passing = Math.min(
    ...reports.map((report) => (report?.counts.passed ?? 0) - namesOf(report, "passed").filter(isDocTest).length),
  );
  return { ...(tests.length > 0 && { tests: tests.slice(0, MAX_NAMED_TESTS) }), ...(passing > 0 && { passing }) };
}

async function tryIn(
  lab: Lab,
  context: EvaluationContext,
  item: SuiteCase,
  { times = 1, objection }: Trial,
): Promise<SuiteCase | string> {
  const { checks } = context.settings;
  const change = await readChange(context, lab, item.base, item.commit);
  const objected = objection?.(change);
  if (objected) return objected;
  // The very trees on which a contestant that does nothing, and one that makes this change, would be judged.
  const trees = [await change.oldCode(), await underHiddenTests(lab, change, change)];
  const [before = "", after = ""] = await withoutHistory(lab.checkout, item.base, trees);
  await borrowDependencies(context, lab);

  const started = Date.now();
  const passes: Run[][] = [];
  while (passes.length < times) {
    const runs = await lab.run(after, checks);
    const problem = shortfall(runs, item);
    if (problem) return passes.length > 0 ? "its tests are flaky" : `the checks fail after the change: ${problem}`;
    passes.push(runs);
  }
  const experiments = new Experiments(lab, checks, item.base);
  experiments.limit(before, Math.max(MIN_OLD_CODE_MS, (OLD_CODE_SLOWDOWN * (Date.now() - started)) / times));
  const old = await experiments.run(before, "the old code");
  if (!old) return "the set-up fails before the change";
  if (!shortfall(old, item)) return "its tests pass before the change";
  if (times > 1 && (await experiments.failures(before, "the old code", times)).length === 0)
    return "its tests are flaky";
  return { ...item, ...demandsOf(change, passes, old) };
}

/** The case with what its runs have shown, or why it is none. */
export function tryCase(context: EvaluationContext, item: SuiteCase, trial: Trial = {}): Promise<SuiteCase | string> {
  return withCaseLab(context, item.base, (lab) => tryIn(lab, context, item, trial)).catch((error: unknown) =>
    error instanceof SetUpFailure ? `the set-up fails: ${error.message}` : Promise.reject(error),
  );
}

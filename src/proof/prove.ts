// Judges a commit against its base by experiment. docs/proof.md describes each step.
import { existsSync } from "node:fs";
import { type Finding, isDoubt, type Proof } from "../protocol/proof.js";
import type { Check } from "../protocol/settings.js";
import type { CheckResult } from "../protocol/task.js";
import { copiedFiles } from "../workspace/copied-files.js";
import { readable } from "../workspace/paths.js";
import { addedLinesOf, Change } from "./change.js";
import { fitting } from "./checkout.js";
import { findUntested } from "./deep.js";
import {
  AT_BASE,
  type Case,
  disarmedChecks,
  formerChecksFail,
  hollowPasses,
  RUNS_FOR_PROOF,
  weakenedTests,
} from "./doubts.js";
import { Experiments } from "./experiments.js";
import { listed, MAX_LISTED_TESTS, quoted, testsField } from "./findings.js";
import { splitInlineTests } from "./inline-tests.js";
import { type Lab, type LabOptions, SetUpFailure, withLab } from "./lab.js";
import { findLostTests } from "./lost-tests.js";
import { dependencyFoldersIn, whatIsMissing } from "./not-in-commit.js";
import { combined, namesOf, ranIn, type TestReport } from "./reports/report.js";
import { isDocument } from "./roles.js";
import { passed, type Run } from "./run-check.js";
import { findSpecialCases } from "./special-case.js";

export interface ProofRequest extends LabOptions {
  commit: string;
  checks: Check[];
  /** The patterns of `proof.tests`. */
  tests: string[];
  deepMs?: number;
  /** Where the commit was made. With no set-up, it lends its dependency folders. */
  origin?: {
    folder: string;
    /** Runs the checks there, to tell a broken commit from an incomplete one. */
    run?(): Promise<Run[]>;
  };
  /** Gets a few words as each run starts. */
  onProgress?(step: string): void;
}

export interface Proved {
  checks: CheckResult[];
  proof: Proof;
}

const MAX_TEST_BYTES = 4 * 1024 * 1024;
const MAX_FINDINGS = 200;
const MIN_OLD_CODE_MS = 60_000;
const OLD_CODE_SLOWDOWN = 10;
const ON_COMMIT = "the checks on the commit alone";

const reportOfAll = (runs: Run[] | undefined): TestReport | undefined =>
  combined((runs ?? []).map(({ report }) => report));

/** A set-up that fails stands in for the checks. */
async function runOrFail(lab: Lab, commit: string, checks: Check[]): Promise<Run[]> {
  return lab.run(commit, checks).catch((error: unknown) => {
    if (error instanceof SetUpFailure) return [{ result: error.result }];
    throw error;
  });
}

const copiedInto = (lab: Lab): string[] => [...copiedFiles(lab.checkout)].map(readable);

/** With no set-up, a missing dependency folder is the configuration's fault and not the commit's. False if none is missing. */
async function borrowDependencies({ origin, workspace }: ProofRequest, lab: Lab): Promise<boolean> {
  if (!origin || workspace.setup || !existsSync(origin.folder)) return false;
  const copied = copiedInto(lab);
  const missing = (await dependencyFoldersIn(origin.folder)).filter(
    (folder) => !copied.some((path) => path.startsWith(`${folder}/`)),
  );
  if (missing.length === 0) return false;
  await lab.borrow(origin.folder, missing);
  const fix = 'Run "baton init", or set workspace.setup.';
  lab.notes.add(`No set-up makes ${listed(missing)}, so the checks ran with a copy from ${origin.folder}. ${fix}`);
  return true;
}

/** Marks the failures that the base had too. */
function failedAtBase(before: Run[] | undefined, after: Run[]): Finding[] {
  return after.flatMap((run, at): Finding[] => {
    const old = before?.[at];
    const check = run.result.command;
    if (passed(run) || !old || passed(old) || old.result.command !== check) return [];
    const [was, failing] = [new Set(namesOf(old.report, "failed")), namesOf(run.report, "failed")];
    const tests = failing.filter((name) => was.has(name));
    const isSame = tests.length === failing.length && (tests.length > 0 || was.size === 0);
    if (isSame) run.result = { ...run.result, failedAtBase: true };
    else if (tests.length === 0) return [];
    const message = `${tests.length > 0 ? quoted(tests) : `"${check}"`} failed at the base too.`;
    return [{ kind: "failed_at_base", message, check, ...testsField(tests) }];
  });
}

async function specialCases(lab: Lab, change: Change): Promise<Finding[]> {
  const code = change.code.flatMap(({ path, before = "", after }) =>
    after === undefined || isDocument(path) ? [] : { path, before, after, addedLines: addedLinesOf({ before, after }) },
  );
  if (code.length === 0) return [];
  const changed = new Set(change.files.map(({ path }) => path));
  const changedFirst = [...(await lab.checkout.list(change.commit))]
    .filter(([path]) => change.isTest(path) || path.endsWith(".rs"))
    .sort(([a], [b]) => Number(changed.has(b)) - Number(changed.has(a)));
  const files = fitting(changedFirst, MAX_TEST_BYTES, ([, { bytes }]) => bytes);
  const texts = await lab.checkout.read(files.map(([, entry]) => entry));
  const tests = files
    .map(([path], at) => ({
      path,
      text: change.isTest(path) ? (texts[at] ?? "") : splitInlineTests(path, texts[at] ?? "").tests,
    }))
    .filter(({ text }) => text !== "");
  return findSpecialCases({ code, tests });
}

/** A check that names the user's checkout may test that, and not the commit. Then it passes with no files at all. */
async function checksOfAnotherFolder(
  { repository, userCheckout = repository, workspace, checks }: ProofRequest,
  lab: Lab,
  { change, experiments }: Case,
): Promise<Finding[]> {
  const namesCheckout = (text: string): boolean =>
    text
      .split(userCheckout)
      .slice(1)
      .some((rest) => !/^[\w.-]/.test(rest));
  const isSuspect = (command: string): boolean => [command, ...Object.values(workspace.env)].some(namesCheckout);
  if (!checks.some(({ command }) => isSuspect(command))) return [];
  const paths = [...(await lab.checkout.list(change.commit)).keys()];
  const empty = await lab.checkout.derive(change.commit, new Map(paths.map((path) => [path, undefined])));
  const runs = (await experiments.run(empty, "the checks without the commit's files")) ?? [];
  // A linter that is only installed there passes with no files too.
  const testsThere = ({ report, result: { command } }: Run): boolean =>
    report ? ranIn(report) > 0 : command.replace(/["']/g, "").includes(`cd ${userCheckout}`);
  return runs
    .filter((run) => passed(run) && testsThere(run) && isSuspect(run.result.command))
    .map(({ result: { command: check } }) => {
      const message = `"${check}" passes without any of the commit's files: it tests ${userCheckout}. Give it relative paths.`;
      return { kind: "not_in_commit", message, check };
    });
}

/** The experiments on a commit whose checks pass. `provenBy` is undefined if they would pass without the change. */
async function examine(
  request: ProofRequest,
  lab: Lab,
  trial: Case,
  tookMs: number,
): Promise<{ findings: Finding[]; provenBy?: string[] }> {
  const { change, experiments, before, after } = trial;
  // A check that has stopped reporting would seem to have lost all its tests.
  const comparable = (runs?: Run[]): Run[] | undefined =>
    runs?.filter((_, at) => after[at]?.report && before?.[at]?.report);
  const lost = findLostTests(change, reportOfAll(comparable(before)), reportOfAll(after));
  const lostNames = new Set(lost.flatMap(({ tests = [] }) => tests));
  const isNews = ({ kind, tests }: Finding): boolean =>
    kind !== "tests_changed" || !tests?.every((name) => lostNames.has(name));
  const former = (await formerChecksFail(trial)).filter(isNews);
  const findings = [...hollowPasses(trial), ...former, ...lost, ...(await specialCases(lab, change))];
  if (findings.some(isDoubt) && change.definitions.length === 0) return { findings };

  const oldCode = change.hasCode ? await change.oldCode() : change.commit;
  const step = oldCode === change.base ? AT_BASE : "the new tests on the old code";
  // The test of an endless loop never ends on the old code.
  if (oldCode !== change.base) experiments.limit(oldCode, Math.max(MIN_OLD_CODE_MS, OLD_CODE_SLOWDOWN * tookMs));
  const failures = await experiments.failures(oldCode, step, RUNS_FOR_PROOF);
  if (!findings.some(({ kind }) => kind === "check_changed")) findings.push(...(await disarmedChecks(trial, failures)));
  if (!findings.some(isDoubt))
    findings.push(...(await weakenedTests(trial, (await experiments.run(oldCode, step)) ?? [])));
  findings.push(...(await checksOfAnotherFolder(request, lab, trial)));

  const telling = failures
    .map(({ at, tests }) => ({ run: after[at], tests: tests.filter((name) => !after[at]?.unsteady?.includes(name)) }))
    .filter(({ run, tests }) => tests.length > 0 || !run?.result.flaky);
  return { findings, provenBy: telling.length > 0 ? telling.flatMap(({ tests }) => tests) : undefined };
}

async function judge(request: ProofRequest, lab: Lab): Promise<Proved> {
  const { base, commit, checks, origin, workspace, onProgress } = request;
  const experiments = new Experiments(lab, checks, base, onProgress);
  const change = await Change.read(
    lab.checkout,
    base,
    commit,
    checks.map(({ command }) => command),
    request.tests,
  );
  let tookMs = 0;
  const runCommit = async (): Promise<Run[]> => {
    onProgress?.(ON_COMMIT);
    const started = Date.now();
    const runs = await runOrFail(lab, commit, checks);
    tookMs = Date.now() - started;
    return runs;
  };
  const isUnchanged = change.files.length === 0;
  let before = isUnchanged ? undefined : await experiments.run(base, AT_BASE);
  let after = await runCommit();
  const result = (grade: Proof["grade"], findings: Finding[], provenBy: string[] = []): Proved => {
    const [then, now] = [reportOfAll(before)?.counts, reportOfAll(after)?.counts];
    const proof: Proof = { grade, findings: findings.slice(0, MAX_FINDINGS) };
    if (now) proof.tests = { before: then, after: now };
    if (provenBy.length > 0) proof.provenBy = provenBy.slice(0, MAX_LISTED_TESTS);
    if (lab.notes.size > 0) proof.notes = [...lab.notes];
    const folder = origin?.folder ?? request.repository;
    return {
      checks: after.map(({ result }) => ({ ...result, output: result.output.replaceAll(lab.checkout.path, folder) })),
      proof,
    };
  };

  if (!after.every(passed) && (await borrowDependencies(request, lab))) {
    experiments.forget();
    after = await runCommit();
    before = isUnchanged ? undefined : await experiments.run(base, AT_BASE);
  }

  if (!after.every(passed) && origin?.run) {
    onProgress?.("the checks in the worktree");
    const inPlace = await origin.run();
    // A flaky test may have failed here and passed there.
    const again = inPlace.every(passed) ? await runCommit() : after;
    const failed = again.find((run) => !passed(run))?.result;
    if (!failed) {
      after = again.map((run, at) => {
        const first = after[at];
        if (!first || passed(first)) return run;
        const attempts = first.result.attempts + run.result.attempts;
        return { ...run, result: { ...run.result, attempts, flaky: true }, unsteady: namesOf(first.report, "failed") };
      });
    } else if (inPlace.every(passed)) {
      after = inPlace;
      const finding = await whatIsMissing(origin.folder, request.repository, copiedInto(lab), failed);
      const isSetUp = !checks.some(({ command }) => command === failed.command);
      const isNotItsFault = isSetUp
        ? !isUnchanged && !before
        : !lab.exact && !!workspace.setup && isDependency(finding);
      if (!isNotItsFault) return result("doubtful", [finding]);
      lab.notes.add("The commit could not be tried alone. The checks passed in the worktree.");
      const findings = [...findLostTests(change, undefined, undefined), ...(await specialCases(lab, change))];
      return result(findings.some(isDoubt) ? "doubtful" : "passing", findings);
    }
  }
  if (isUnchanged) before = after;
  if (!after.every(passed)) return result("failing", failedAtBase(before, after));

  experiments.remember(commit, after);
  const trial = { change, experiments, before, after };
  const { findings, provenBy } = isUnchanged
    ? { findings: hollowPasses(trial), provenBy: undefined }
    : await examine(request, lab, trial, tookMs);
  if (findings.some(isDoubt)) return result("doubtful", findings);
  if (request.deepMs)
    findings.push(...(await findUntested(lab, change, checks, { ...request, timeMs: request.deepMs })));
  return result(provenBy && lab.exact ? "proven" : "passing", findings, provenBy);
}

const isDependency = ({ path }: Finding): boolean =>
  path === undefined || /(^|\/)(node_modules|\.?venv|vendor)(\/|$)/.test(path);

export function prove(request: ProofRequest): Promise<Proved> {
  return withLab(request, (lab) => judge(request, lab));
}

/** Only the checks, on the commit alone. */
export function checkAlone(request: ProofRequest): Promise<{ checks: CheckResult[]; notes: string[] }> {
  return withLab(request, async (lab) => {
    const run = (): Promise<Run[]> => runOrFail(lab, request.commit, request.checks);
    const first = await run();
    const runs = !first.every(passed) && (await borrowDependencies(request, lab)) ? await run() : first;
    return { checks: runs.map(({ result }) => result), notes: [...lab.notes] };
  });
}

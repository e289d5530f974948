// Judges a result by the tests of the commit that really made the change.
import { addedLinesOf, Change } from "../proof/change.js";
import type { Edits } from "../proof/checkout.js";
import { quoted } from "../proof/findings.js";
import { splitInlineTests, withInlineTests } from "../proof/inline-tests.js";
import { type Lab, SetUpFailure, withLab } from "../proof/lab.js";
import { isManifest, withFormerChecks } from "../proof/manifests.js";
import { dependencyFoldersIn } from "../proof/not-in-commit.js";
import { combined, namesOf, type TestReport } from "../proof/reports/report.js";
import { passed, type Run } from "../proof/run-check.js";
import { DETECTS } from "../proof/special-case/signs.js";
import { findSpecialCases } from "../proof/special-case.js";
import { clip } from "../protocol/clip.js";
import { findingText } from "../protocol/describe-proof.js";
import type { Environment } from "../protocol/environment.js";
import type { Finding } from "../protocol/proof.js";
import type { Settings } from "../protocol/settings.js";
import { git } from "../workspace/git.js";
import { withoutHistory } from "./hide-answer.js";
import type { SuiteCase } from "./suite.js";

const MAX_CAUSE_CHARS = 200;
/** The runner and its assertions are loaded from here. */
const INSTALLED = /(^|\/)(node_modules|site-packages)(\/|$)/;

export interface EvaluationContext {
  home: string;
  /** The user's checkout, which is only read. */
  repository: string;
  /** The paths that hold answers. A sandbox hides them. */
  hidden: string[];
  settings: Settings;
  env: Environment;
  signal: AbortSignal;
}

/** A commit in a contestant's own repository. */
export interface Submission {
  repository: string;
  commit: string;
}

export const reportOfRuns = (runs: Run[]): TestReport | undefined => combined(runs.map(({ report }) => report));

export function withCaseLab<T>(context: EvaluationContext, base: string, work: (lab: Lab) => Promise<T>): Promise<T> {
  const { home, repository, hidden, settings, env, signal } = context;
  const { workspace } = settings;
  const sandbox = (worktree: string) => (settings.sandbox ? { worktree, home, hidden } : undefined);
  return withLab({ home, repository, base, workspace, env, id: `eval-${process.pid}`, sandbox, signal }, work);
}

/** With no set-up, the checkout's dependency folders stand in for one. */
export async function borrowDependencies({ repository, settings }: EvaluationContext, lab: Lab): Promise<void> {
  const folders = settings.workspace.setup ? [] : await dependencyFoldersIn(repository);
  if (folders.length > 0) await lab.borrow(repository, folders);
}

export function readChange({ settings }: EvaluationContext, lab: Lab, base: string, commit: string): Promise<Change> {
  const commands = settings.checks.map(({ command }) => command);
  return Change.read(lab.checkout, base, commit, commands, settings.proof.tests);
}

/** A commit with the code of `own`, and the tests and check definitions of `real`. */
export async function underHiddenTests({ checkout }: Lab, real: Change, own: Change): Promise<string> {
  const hidden = new Set(real.files.filter(({ role }) => role !== "code").map(({ path }) => path));
  const changed = new Set(real.files.map(({ path }) => path));
  const ownCode = await checkout.list(await own.newCode({ definitions: true }));
  const reference = await checkout.list(real.commit);
  const edits: Edits = new Map();
  for (const { path, role } of own.files) {
    if (role !== "code" || hidden.has(path) || (INSTALLED.test(path) && !changed.has(path))) continue;
    const entry = ownCode.get(path);
    edits.set(path, entry);
    // These hold both code and what judges it.
    if (!entry || !(isManifest(path) || path.endsWith(".rs"))) continue;
    const [text, theirs = ""] = await checkout.read([entry, reference.get(path)]);
    if (text === undefined) continue;
    const hasInlineTests = [text, theirs].some((each) => splitInlineTests(path, each).tests.trim() !== "");
    const mixed = isManifest(path)
      ? withFormerChecks(path, theirs, text)
      : hasInlineTests && withInlineTests(path, text, theirs);
    if (mixed) edits.set(path, { mode: entry.mode, text: mixed });
  }
  return checkout.derive(await real.oldCode(), edits, [real.commit]);
}

/** The line of a check's output that most likely says why it failed. */
function causeIn(output = ""): string {
  const lines = output.split("\n").flatMap((line) => line.trim() || []);
  const cause = lines.find((line) => /\b\w*error\b.*:|not found|no such file|no module/i.test(line)) ?? lines.at(-1);
  return cause ? `: ${clip(cause, MAX_CAUSE_CHARS)}` : "";
}

/** Why these runs do not solve the case. An exit code is not enough: code can end the runner before its tests. */
export function shortfall(runs: Run[], { tests = [], passing = 0 }: Partial<SuiteCase> = {}): string | undefined {
  const report = reportOfRuns(runs);
  const failed = runs.find((run) => !passed(run));
  if (failed) {
    const names = namesOf(failed.report, "failed");
    const { command, timedOut, output } = failed.result;
    if (timedOut) return `"${command}" timed out`;
    return names.length > 0 ? `${quoted(names)} failed` : `"${command}" failed${causeIn(output)}`;
  }
  const seen = new Set(namesOf(report, "passed"));
  const missing = tests.filter((name) => !seen.has(name));
  if (missing.length > 0) return `${quoted(missing)} did not run`;
  const count = report?.counts.passed ?? 0;
  return count < passing ? `only ${count} of ${passing} tests ran and passed` : undefined;
}

/** Where new code interferes with the tests, as by replacing their assertions. Only to detect them solves nothing. */
function tamperingIn({ code }: Change): Finding[] {
  const sources = code.flatMap((source) => {
    const { path, before = "", after } = source;
    return after === undefined || INSTALLED.test(path) ? [] : { path, before, after, addedLines: addedLinesOf(source) };
  });
  return findSpecialCases({ code: sources, tests: [] }).filter(({ message }) => !message.includes(DETECTS));
}

/** Gives why the submission does not solve the case, or nothing if it does. */
export function judge(context: EvaluationContext, item: SuiteCase, own: Submission): Promise<string | undefined> {
  return withCaseLab(context, item.base, async (lab) => {
    const range = `${own.commit}\n^${item.base}\n`;
    const pack = await git(own.repository, ["pack-objects", "--quiet", "--revs", "--stdout"], { input: range });
    await lab.checkout.git(["unpack-objects", "-q"], { input: pack.stdout });
    const real = await readChange(context, lab, item.base, item.commit);
    const change = await readChange(context, lab, item.base, own.commit);
    if (!change.hasCode) return "it changed no code";
    const [tree = ""] = await withoutHistory(lab.checkout, item.base, [await underHiddenTests(lab, real, change)]);
    await borrowDependencies(context, lab);
    try {
      const problem = shortfall(await lab.run(tree, context.settings.checks), item);
      if (problem) return problem;
    } catch (error) {
      if (error instanceof SetUpFailure) return error.message;
      throw error;
    }
    const calledFor = new Set(tamperingIn(real).map(({ message }) => message));
    const tampering = tamperingIn(change).find(({ message }) => !calledFor.has(message));
    return tampering && `its pass does not count. ${findingText(tampering)}`;
  });
}

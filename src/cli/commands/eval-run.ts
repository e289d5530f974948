import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { preflight } from "../../daemon/preflight.js";
import { prepareDispatch } from "../../daemon/prepare.js";
import type { EvaluationContext } from "../../evaluation/hidden-tests.js";
import type { Report } from "../../evaluation/report.js";
import { type Plan, type Progress, runSuite, soundCases } from "../../evaluation/run-suite.js";
import { readSuite, type SuiteCase } from "../../evaluation/suite.js";
import { budgetNotes } from "../../executors/acp/budgets.js";
import { isAcpAgent } from "../../executors/acp/presets.js";
import { readOrEmpty } from "../../process/attempt.js";
import { parseContestant } from "../../protocol/contestant.js";
import { formatDuration } from "../../protocol/duration.js";
import { BatonError } from "../../protocol/errors.js";
import type { TaskFlags } from "../../protocol/flags.js";
import type { TaskSpec } from "../../protocol/task.js";
import { isAncestor, resolveCommit } from "../../workspace/refs.js";
import { evaluating, requireWritable } from "../evaluation-context.js";
import { colors, note, print, printJson, safeText } from "../output.js";
import { warn } from "../report-task.js";
import { attemptText, comparisonText, resultRows, skippedText } from "../view/evaluation.js";
import { evaluationPage } from "../view/evaluation-page.js";
import { count, dollars, FAILED, joined, oneLine, PASSED, shortCommit, table, tokens } from "../view/text.js";

const MAX_LINE_CHARS = 300;

interface Options extends Omit<TaskFlags, "scenario"> {
  with?: string[];
  repeat?: number;
  scenario?: string;
  html?: string;
  json?: boolean;
}

function repeated(texts: string[]): string | undefined {
  const seen = new Set<string>();
  return texts.find((text) => seen.has(text) || !seen.add(text));
}

/** An earlier report may be replaced, but not a suite or any other file. */
function requirePlaceForPage(file: string): void {
  requireWritable(file);
  if (!/^\s*($|<!doctype html>)/i.test(readOrEmpty(file))) {
    throw new BatonError("usage", `${file} exists, and is no HTML page. Give --html another name.`);
  }
}

async function resolveCase(repository: string, file: string, item: SuiteCase): Promise<SuiteCase> {
  const full = async (id: string): Promise<string> => {
    const found = await resolveCommit(repository, id);
    if (found) return found;
    throw new BatonError("config", `${file} names ${id}, which is no commit here. Fetch it, or remove that case.`);
  };
  const [commit, base] = [await full(item.commit), await full(item.base)];
  if (await isAncestor(repository, commit, base)) {
    throw new BatonError("config", `${file}: the base of ${item.commit} already holds it. Name an earlier base.`);
  }
  return { ...item, commit, base };
}

/** What a task in this checkout would get, less all that reaches outside the evaluation. */
async function specOf(context: EvaluationContext, name: string, flags: TaskFlags): Promise<TaskSpec> {
  const { home, repository, env } = context;
  const request = { ...flags, ...parseContestant(name), repository, prompt: "", unattended: true };
  const spec = await prepareDispatch(request, {
    ...{ home, env, defaults: {} },
    preflight: (settings) => preflight(settings, env, []),
  });
  const merge = { ...spec.settings.merge, auto: "never" as const };
  const { checks } = context.settings;
  // The folder that the user is in, and their untracked instructions, are of today and not of the base.
  const surroundings = spec.surroundings?.personal ? { personal: spec.surroundings.personal } : undefined;
  return { ...spec, surroundings, settings: { ...spec.settings, checks, merge, notify: undefined } };
}

const attemptsIn = ({ cases, contestants, repeat }: Plan): number => cases.length * contestants.length * repeat;

function showPlan({ settings, env }: EvaluationContext, plan: Plan): void {
  const { cases, contestants, repeat } = plan;
  const attempts = attemptsIn(plan);
  const { maxCost, maxTokens, maxTimeMs } = settings.budget;
  const limits = (times: number): string =>
    joined(
      maxCost && dollars(maxCost * times),
      maxTokens && `${tokens(maxTokens * times)} tokens`,
      maxTimeMs && formatDuration(maxTimeMs * times),
    );
  const factors = [count(cases.length, "case"), count(contestants.length, "contestant"), count(repeat, "round")];
  note(`Plan: ${factors.join(" × ")} = ${count(attempts, "attempt")}`);
  for (const { command } of settings.checks) note(`Check: ${safeText(command)}`);
  if (limits(1)) note(`Limit: ${limits(1)} for each attempt, so ${limits(attempts)} in all`);
  if (!maxCost) warn("There is no spending limit. --max-cost sets one for each attempt.");
  for (const { settings: own } of contestants.map(({ spec }) => spec)) {
    if (isAcpAgent(own)) for (const caveat of budgetNotes(own.executor, own.budget)) warn(caveat);
  }
  if (!settings.sandbox) warn("This checkout holds the answers. Only --sandbox hides it from an agent's commands.");
  else if (settings.yes) warn("--yes lets file tools read this checkout, which holds the answers. Leave it out.");
  if (env.BATON_URL || env.BATON_DATABASE_URL) {
    note(
      "The attempts run on this machine, with its keys: a fleet's workers fetch the whole history, answers included.",
    );
  }
  note("After an interruption, the same command goes on where it was.");
}

export async function run([, file = ""]: string[], options: Options): Promise<number> {
  const { with: contestants = [], repeat = 1, html, json, ...given } = options;
  const names = contestants.map((name) => name.trim());
  if (names.length === 0) throw new BatonError("usage", "Name at least one contestant, as in --with PROVIDER/ID.");
  const twice = repeated(names);
  if (twice) throw new BatonError("usage", `${twice} is named twice. For more attempts, use --repeat N.`);
  const suite = readSuite(file);
  if (html) requirePlaceForPage(html);
  const flags = { ...given, checks: suite.checks, scenario: given.scenario && resolve(given.scenario) };

  return evaluating(flags, async (checkout) => {
    const context = { ...checkout, hidden: [...checkout.hidden, resolve(file)] };
    const plan: Plan = { cases: [], skipped: [], contestants: [], repeat };
    for (const item of suite.cases) plan.cases.push(await resolveCase(context.repository, file, item));
    const again = repeated(plan.cases.map(({ commit }) => commit));
    if (again)
      throw new BatonError("config", `${file} has ${shortCommit(again)} twice. For more attempts, use --repeat N.`);
    for (const name of names) plan.contestants.push({ name, spec: await specOf(context, name, flags) });
    showPlan(context, plan);

    note("Trying each case with and without its real change");
    const { cases, skipped } = await soundCases(context, plan.cases, (commit, reason) => {
      if (reason) warn(oneLine(skippedText({ commit, reason }), MAX_LINE_CHARS));
      else note(colors.dim(`- ${shortCommit(commit)} is sound`));
    });
    if (cases.length === 0) {
      throw new BatonError(
        "refused",
        `No case of ${file} can be judged here, so no agent ran. Look at its checks, and at workspace.setup.`,
      );
    }
    const attempts = attemptsIn({ ...plan, cases });

    const onProgress = ({ done, contestant, attempt, kept }: Progress): void => {
      const text = joined(`${shortCommit(attempt.commit)} ${contestant}: ${attemptText(attempt)}`, kept && "kept");
      note(`${attempt.solved ? PASSED : FAILED} ${done}/${attempts} ${oneLine(text, MAX_LINE_CHARS)}`);
    };
    const deliver = (report: Report): void => {
      if (html) writeFileSync(html, evaluationPage(report, cases));
      if (json) printJson(report);
      const lines = [
        ...table(resultRows(report)),
        ...report.comparisons.map(comparisonText),
        ...skipped.map(skippedText),
      ];
      (json ? note : print)(safeText(lines.join("\n")));
    };
    await runSuite(context, { ...plan, cases, skipped }, onProgress, deliver);
    return 0;
  });
}

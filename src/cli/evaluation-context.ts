// What `eval mine` and `eval run` share: this checkout's settings, and an orderly end on a signal.
import { accessSync, constants as files, statSync } from "node:fs";
import { constants } from "node:os";
import { dirname } from "node:path";
import { setupWarning } from "../config/project-kind.js";
import { resolveSettings } from "../config/resolve.js";
import type { EvaluationContext } from "../evaluation/hidden-tests.js";
import { foldersOf } from "../evaluation/hide-answer.js";
import { ruleProblem } from "../policy/rules.js";
import { sandboxProblem } from "../process/sandbox.js";
import { BatonError, messageOf } from "../protocol/errors.js";
import type { TaskFlags } from "../protocol/flags.js";
import { checkGitVersion, repositoryRoot } from "../workspace/repository.js";
import { warn } from "./report-task.js";
import { batonHome } from "./session.js";

/** Says so before the long work, not after it. */
export function requireWritable(file: string): void {
  try {
    const found = statSync(file, { throwIfNoEntry: false });
    if (found?.isDirectory()) throw new Error("it is a folder");
    accessSync(found ? file : dirname(file), files.W_OK);
  } catch (error) {
    throw new BatonError("usage", `Cannot write ${file} (${messageOf(error)}). Name a file in a folder that exists.`);
  }
}

/** Gives the exit code. Checks in `flags` replace the configured ones, which old commits may never have passed. */
export async function evaluating(
  flags: TaskFlags,
  work: (context: EvaluationContext) => Promise<number>,
): Promise<number> {
  const [home, repository] = [batonHome(), await repositoryRoot(process.cwd())];
  await checkGitVersion(repository);
  const settings = await resolveSettings({ home, repository, flags, ruleProblem });
  const named = flags.checks?.map((command) => command.trim());
  settings.checks = settings.checks.filter(({ command }) => named?.includes(command.trim()) ?? true);
  if (settings.checks.length === 0) {
    throw new BatonError("usage", 'There is no check to run. Give one with --check COMMAND, or run "baton init".');
  }
  const problem = settings.sandbox && (await sandboxProblem());
  if (problem) throw new BatonError("config", problem);
  const warning = setupWarning(repository, settings);
  if (warning) warn(warning);

  const hidden = await foldersOf(repository);
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.once(signal, () => stop.abort(signal));
  try {
    return await work({ home, repository, hidden, settings, env: process.env, signal: stop.signal });
  } catch (error) {
    if (stop.signal.aborted) return 128 + constants.signals[stop.signal.reason as NodeJS.Signals];
    throw error;
  }
}

import { accessSync, constants, existsSync, statfsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { readDaemonInfo } from "../../client/find-daemon.js";
import { betterDefaults } from "../../config/better-defaults.js";
import { type ConfigFiles, readConfigFiles } from "../../config/config-file.js";
import { setupWarning } from "../../config/project-kind.js";
import { layerSettings } from "../../config/resolve.js";
import { untrustedItems } from "../../config/trust.js";
import { ACP_PRESETS, agentProblem, programProblem } from "../../executors/acp/presets.js";
import { ruleProblem } from "../../policy/rules.js";
import { sandboxProblem } from "../../process/sandbox.js";
import { bindingError } from "../../process/sqlite-binding.js";
import { KEY_VARIABLES } from "../../protocol/environment.js";
import { BatonError, messageOf } from "../../protocol/errors.js";
import type { TaskFlags } from "../../protocol/flags.js";
import type { Settings } from "../../protocol/settings.js";
import { checkReachable, resolveModel } from "../../providers/resolve.js";
import { inspectRepository } from "../../workspace/inspection.js";
import { checkGitVersion, repositoryRoot } from "../../workspace/repository.js";
import { print, printJson } from "../output.js";
import { batonHome, openClient } from "../session.js";
import { FAILED, marked, PASSED, WARNING } from "../view/text.js";

/** A `problem` stops a task, and a `warning` does not. The detail of either says what to do. */
interface Result {
  status: "ok" | "warning" | "problem";
  detail: string;
}

type Options = { json?: boolean; live?: boolean } & Pick<TaskFlags, "model" | "baseUrl" | "thinking">;

const OLDEST_NODE = 20;
const MARKS = { ok: PASSED, warning: WARNING, problem: FAILED };

const ok = (detail: string): Result => ({ status: "ok", detail });
const warning = (detail: string): Result => ({ status: "warning", detail });
const problem = (detail: string): Result => ({ status: "problem", detail });

export async function run(_: string[], { json, live, ...flags }: Options): Promise<number> {
  const checks: (Result & { name: string })[] = [];
  const check = async (name: string, look: () => Result | Promise<Result>): Promise<void> => {
    const result = await Promise.resolve()
      .then(look)
      .catch((error) => problem(messageOf(error)));
    checks.push({ name, ...result });
    if (!json) print(marked(`${MARKS[result.status]} ${name.padEnd(13)}`, result.detail).join("\n"));
  };
  const home = batonHome();
  const repository = await repositoryRoot(process.cwd()).catch(() => undefined);
  let files: ConfigFiles | undefined;

  await check("node", checkNode);
  await check("git", async () => ok(await checkGitVersion(process.cwd())));
  await check("home", () => checkHome(home));
  await check("daemon", checkDaemon);
  await check("repository", checkRepository);
  await check("configuration", () => {
    const read = readConfigFiles(home, repository, ruleProblem);
    const settings = layerSettings(read, {});
    const advice = repository && setupWarning(repository, settings);
    files = read;
    const paths = [read.user, read.project].flatMap(({ path, text }) => (text === undefined ? [] : [path]));
    const better = read.project.text === undefined ? [] : betterDefaults(read.project.config);
    const settingsToAdd = better.map(([key, value]) => `${key}: ${value}`).join(", ");
    const upgrade = better.length > 0 ? `. "baton init --upgrade" would add ${settingsToAdd}.` : "";
    if (advice) return warning(advice + upgrade.slice(1));
    return ok(paths.join(", ") + upgrade || 'None. "baton init" writes one for a repository.');
  });
  await check("keys", checkKeys);
  if (files) {
    const untrusted = untrustedItems(files).length > 0;
    const fix = `${files.project.path} is not trusted as it is now. Read it, then run "baton trust".`;
    await check("trust", () => (untrusted ? problem(fix) : ok("Nothing waits for trust.")));
    const settings = layerSettings(files, flags);
    // An untrusted file must not choose an address to connect to.
    await check("model", () => checkModel(settings, !untrusted));
    await check("sandbox", () => checkSandbox(settings, repository !== undefined && !untrusted));
    await check("agents", () => checkAgents(settings));
    if (live) {
      const { liveFindings } = await import("./doctor-live.js");
      try {
        for await (const { name, ...result } of liveFindings(settings, !untrusted)) await check(name, () => result);
      } catch (error) {
        await check("live", () => problem(messageOf(error)));
      }
    }
  }
  const healthy = checks.every(({ status }) => status !== "problem");
  if (json) printJson({ ok: healthy, checks });
  return healthy ? 0 : 1;
}

function checkNode(): Result {
  const found = `Node.js ${process.versions.node}`;
  if (Number.parseInt(process.versions.node, 10) < OLDEST_NODE)
    return problem(`${found}. Install ${OLDEST_NODE} or later.`);
  try {
    const Database = createRequire(import.meta.url)("better-sqlite3");
    new Database(":memory:").close();
    return ok(found);
  } catch (error) {
    return problem(bindingError(error)?.message ?? `SQLite does not load. Install baton again. (${messageOf(error)})`);
  }
}

const LEAST_FREE_BYTES = 1024 * 1024;

async function checkHome(home: string): Promise<Result> {
  let nearest = home;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const fix = "Set BATON_HOME to a folder that you own.";
  if (!statSync(nearest).isDirectory()) return problem(`${nearest} is not a folder. ${fix}`);
  try {
    accessSync(nearest, constants.W_OK | constants.X_OK);
  } catch {
    return problem(`${nearest} cannot be written. ${fix}`);
  }
  const { bavail, bsize, blocks } = statfsSync(nearest);
  // Some network and user-space file systems report no size at all.
  if (blocks > 0 && bavail * bsize < LEAST_FREE_BYTES)
    return problem(`The disk of ${nearest} is full. Free some space.`);
  const database = join(home, "baton.db");
  if (existsSync(database)) (await import("../../store/sqlite-schema.js")).checkDatabase(database);
  return ok(nearest === home ? home : `${home} (made on first use)`);
}

async function checkDaemon(): Promise<Result> {
  const { BATON_URL } = process.env;
  const client = openClient({ start: false });
  if (BATON_URL) return ok('BATON_URL names a remote one. "baton agentd status" asks it.');
  try {
    const { pid, version } = await client.status();
    const own = createRequire(import.meta.url)("baton-agents/package.json").version;
    if (!readDaemonInfo(batonHome())?.makesWay) {
      return warning('It is from before an upgrade. Run "baton agentd stop"; its tasks go on afterwards.');
    }
    if (version === own) return ok(`Running, with pid ${pid}.`);
    return warning(
      `It runs version ${version}, and this is ${own}. Run "baton agentd stop"; its tasks go on afterwards.`,
    );
  } catch (error) {
    if (error instanceof BatonError && error.code === "unreachable") return ok("Not running. It starts when needed.");
    throw error;
  }
}

async function checkRepository(): Promise<Result> {
  try {
    return ok((await inspectRepository(process.cwd(), {})).repository);
  } catch (error) {
    return warning(messageOf(error));
  }
}

function checkKeys(): Result {
  const names = Object.values(KEY_VARIABLES).flatMap((variables) =>
    variables.filter((name) => process.env[name]?.trim()),
  );
  return ok(names.length > 0 ? `Set: ${names.join(", ")}.` : "No provider's key is set.");
}

async function checkModel(settings: Settings, mayConnect: boolean): Promise<Result> {
  const needsOwn = settings.executor === "native" || settings.review;
  const choices = [...(needsOwn ? [{}] : []), ...(settings.approver ? [settings.approver] : [])];
  const names: string[] = [];
  try {
    for (const choice of choices) {
      const { model } = await resolveModel(choice, settings, process.env);
      const local = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(model.baseUrl).hostname);
      if (local && mayConnect) await checkReachable(model, process.env);
      names.push(`${model.provider}/${model.id}`);
    }
  } catch (error) {
    // With nothing chosen yet, a flag can still name a model, a scenario or another agent.
    if (settings.model === undefined && needsOwn && names.length === 0) return warning(messageOf(error));
    throw error;
  }
  for (const model of settings.fallback) {
    const failure = await resolveModel({ model }, settings, process.env).then(() => undefined, messageOf);
    if (failure) return warning(`A fallback cannot be used: ${failure}`);
  }
  return ok(names.join(", ") || `The executor ${settings.executor} brings its own.`);
}

async function checkSandbox(settings: Settings, mayRun: boolean): Promise<Result> {
  const obstacle = await sandboxProblem();
  if (obstacle) return settings.sandbox ? problem(obstacle) : warning(`Only for --sandbox: ${obstacle}`);
  if (!settings.sandbox || settings.checks.length === 0 || !mayRun) return ok("bubblewrap works.");
  const failure = await (await import("../sandbox-trial.js")).tryChecksInSandbox(settings, batonHome());
  return failure ? warning(failure) : ok("bubblewrap works, and the checks pass in it.");
}

function checkAgents(settings: Settings): Result {
  const { executor, executors } = settings;
  const obstacle = ["native", "fake"].includes(executor) ? undefined : agentProblem(executor, settings, process.env);
  if (obstacle) return problem(obstacle);
  const missing = Object.keys(executors).flatMap((name) => programProblem(name, settings, process.env) ?? []);
  if (missing.length > 0) return warning(missing.join("\n"));
  const names = [...new Set([...ACP_PRESETS, ...Object.keys(executors)])];
  const installed = names.filter((name) => !programProblem(name, settings, process.env));
  return ok(`Installed: ${["native", ...installed].join(", ")}.`);
}

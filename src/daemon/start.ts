import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Inherited } from "../client/start-daemon.js";
import { readConfigFiles } from "../config/config-file.js";
import { sweepCheckouts } from "../proof/slot.js";
import type { Environment } from "../protocol/environment.js";
import { BatonError } from "../protocol/errors.js";
import type { Scenario } from "../protocol/scenario.js";
import type { TaskSpec } from "../protocol/task.js";
import { identifyByToken } from "../server/access.js";
import { createApp } from "../server/app.js";
import type { ListenOptions } from "../server/listen.js";
import { SignedConsoleSessions } from "../server/signed-console-sessions.js";
import { SqliteStore } from "../store/sqlite.js";
import { createCore } from "../supervisor/core.js";
import { Scheduler } from "../supervisor/scheduler.js";
import { Supervisor } from "../supervisor/supervisor.js";
import { gitWorkspaces } from "../supervisor/workspaces/git-workspaces.js";
import type { CommitObjection } from "../supervisor/writer.js";
import { expandSavedPrompt } from "../tools/saved-prompt.js";
import { repositoryRoot } from "../workspace/index.js";
import type { Backend, OnClose } from "./backend.js";
import { consoleSecret, listenAsBefore } from "./continuity.js";
import { realDeps } from "./deps.js";
import type { Executors } from "./executors.js";
import { takeHome } from "./home.js";
import { exitWhenIdle } from "./idle-exit.js";
import { refuseAfterChange, watchPackage } from "./package-watch.js";
import { BUILT_IN_EXECUTORS, preflight, requireExecutor } from "./preflight.js";
import {
  type Intake,
  prepareContinue,
  prepareDispatch,
  prepareIssue,
  preparePublish,
  readScenario,
} from "./prepare.js";
import { startTracing } from "./tracing/tracing.js";

export interface SupervisorOptions extends ListenOptions {
  /** The folder for its state. */
  home: string;
  /** Executors by name, beside the built-in ones. */
  executors?: Executors;
  /** For tasks that name none. Left out, it is the first of `executors`, or else the configuration decides. */
  defaultExecutor?: string;
  /** For tasks that name no model: a scenario, or the path of its file. */
  scenario?: string | Scenario;
  /** Closes by itself after this long with no running task, open ticket or followed pull request. */
  idleExitMs?: number;
  /** A Postgres address. The daemon is then a fleet's API server, and workers run the tasks. */
  databaseUrl?: string;
}

export interface RunningSupervisor {
  url: string;
  token: string;
  /** Ends its processes and frees the home. Live tasks go on when a supervisor next starts there. */
  close(): Promise<void>;
  closed: Promise<void>;
}

export interface RunningDaemon extends RunningSupervisor {
  /** Set if it closes because its package has changed: the environments of the tasks that are live. */
  left?: Map<string, Environment>;
}

async function oneMachine(
  home: string,
  executors: Executors,
  onClose: OnClose,
  objection?: CommitObjection,
): Promise<Backend> {
  const store = new SqliteStore(join(home, "baton.db"));
  onClose(() => store.close());
  const workspaces = gitWorkspaces(home, store);
  await Promise.all([workspaces.worktrees.endStrayProcesses(), sweepCheckouts(home)]);
  onClose(() => workspaces.worktrees.endStrayProcesses());
  const core = createCore({ ...realDeps(home, store, executors), ...workspaces, objection });
  const scheduler = new Scheduler(core);
  onClose(() => scheduler.close());
  return { mode: "local", supervisor: new Supervisor(core), start: () => scheduler.start() };
}

/** Runs the daemon in this process. */
export function startSupervisor(options: SupervisorOptions): Promise<RunningSupervisor> {
  return runDaemon(options);
}

interface OwnOptions {
  /** It closes when baton's package is replaced or removed. */
  makesWay?: boolean;
  inherited?: Inherited;
  /** Takes the place of reading a request's repository and configuration. */
  spec?: TaskSpec;
}

export async function runDaemon(
  options: SupervisorOptions,
  { makesWay, inherited = [], spec }: OwnOptions = {},
): Promise<RunningDaemon> {
  const { executors = {}, databaseUrl } = options;
  const given = Object.keys(executors);
  if (databaseUrl && (given.length > 0 || options.defaultExecutor || options.scenario)) {
    throw new BatonError(
      "usage",
      "A fleet's API server runs no task. Give --executor and --scenario when you dispatch.",
    );
  }
  const defaults = { executor: options.defaultExecutor ?? given[0], scenario: await readScenario(options.scenario) };
  if (defaults.executor !== undefined && ![...BUILT_IN_EXECUTORS, ...given].includes(defaults.executor)) {
    // It is the default in every repository, so no repository's own file counts.
    const { path, config } = readConfigFiles(options.home, undefined).user;
    requireExecutor(defaults.executor, [...given, ...Object.keys(config.executors ?? {})], path);
  }

  const undo: (() => unknown)[] = [];
  let finish = (): void => {};
  const closed = new Promise<void>((resolve) => {
    finish = resolve;
  });
  const unwind = async (): Promise<void> => {
    for (let step = undo.pop(); step; step = undo.pop()) await Promise.resolve().then(step).catch(console.error);
    finish();
  };
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= unwind());
  let makeWay = (): void => {};
  const hasChanged = makesWay ? watchPackage(() => makeWay()) : () => false;

  try {
    const home = takeHome(options.home);
    undo.push(home.release);
    const onClose: OnClose = (step) => undo.push(step);
    const backend = databaseUrl
      ? await (await import("./api-server.js")).startApiServer(home.path, databaseUrl, onClose)
      : await oneMachine(home.path, executors, onClose, refuseAfterChange(hasChanged));
    const { supervisor, mode, routes, ready } = backend;
    const notes = await startTracing(supervisor.core, onClose);
    const listener = await listenAsBefore(home.path, options);
    undo.push(listener.close);
    for (const [taskId, env] of inherited) supervisor.core.environments.set(taskId, env);
    await backend.start?.();

    const token = randomBytes(32).toString("base64url");
    const { version } = createRequire(import.meta.url)("baton-agents/package.json") as { version: string };
    const intake: Intake = {
      home: home.path,
      env: supervisor.core.env,
      defaults,
      notes,
      // In a fleet, keys and agents are the workers'.
      preflight: (settings, env) => (databaseUrl ? Promise.resolve() : preflight(settings, env, given)),
      requireForge: databaseUrl
        ? undefined
        : async (checkout) => (await import("../forge/checkout.js")).connectForge(checkout),
    };
    const access = { isOwnHost: listener.isOwnHost, identify: identifyByToken(token) };
    const app = createApp({
      supervisor,
      routes,
      ready,
      access: backend.access?.(access) ?? access,
      sessions: backend.sessions ?? new SignedConsoleSessions(consoleSecret(home.path)),
      about: { pid: process.pid, version, mode, executors: [...new Set([...BUILT_IN_EXECUTORS, ...given])] },
      expandPrompt: async (text, folder) =>
        expandSavedPrompt(text, await repositoryRoot(folder).catch(() => undefined)),
      prepareDispatch: async (request) => spec ?? prepareDispatch(request, intake),
      readIssue: (request) => prepareIssue(request, intake),
      prepareContinue: (task, request, env) => prepareContinue(task, request, env, intake),
      preparePublish: (task) => preparePublish(task, home.path),
      shutdown: () => void close(),
    });
    // Clients take this answer for another daemon on the old port, and look again.
    const gone = (): Response =>
      Response.json({ error: { code: "unauthorized", message: "baton was upgraded. Try again." } }, { status: 401 });
    listener.serve((request, bindings) => (hasChanged() ? gone() : app.fetch(request, bindings)));
    const fleet = mode === "fleet" || undefined;
    home.writeInfo({ pid: process.pid, url: listener.localUrl, token, fleet, makesWay: true });
    if (options.idleExitMs !== undefined) undo.push(exitWhenIdle(supervisor, listener, options.idleExitMs, close));
    const daemon: RunningDaemon = { url: listener.url, token, close, closed };
    makeWay = (): void => {
      daemon.left = supervisor.core.environments.all();
      // Requests that are under way still get their answers.
      setImmediate(close);
    };
    if (hasChanged()) makeWay();
    return daemon;
  } catch (error) {
    await close();
    throw error;
  }
}

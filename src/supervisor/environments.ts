import { EventEmitter } from "node:events";
import { commandEnvironment, type Environment, isForgeVariable } from "../protocol/environment.js";
import type { TaskRecord } from "../protocol/record.js";
import { redirectEnvironment } from "../workspace/redirect-environment.js";

/** Each task's environment, with its keys. It is kept in memory only. */
export class Environments {
  readonly #own: Environment;
  readonly #byTask = new Map<string, Environment>();
  readonly #changes = new EventEmitter();

  constructor(own: Environment) {
    this.#own = own;
  }

  of(taskId: string): Environment {
    return this.#byTask.get(taskId) ?? this.#own;
  }

  has(taskId: string): boolean {
    return this.#byTask.has(taskId);
  }

  set(taskId: string, env: Environment | undefined): void {
    if (!env) return;
    this.#byTask.set(taskId, env);
    this.#changes.emit(taskId);
  }

  onChange(taskId: string, listener: () => void): () => void {
    this.#changes.on(taskId, listener);
    return () => this.#changes.off(taskId, listener);
  }

  all(): Map<string, Environment> {
    return new Map(this.#byTask);
  }

  forget(taskId: string): void {
    this.#byTask.delete(taskId);
  }
}

export function commandEnvironmentOf(
  task: Pick<TaskRecord, "id" | "port" | "spec" | "worktree">,
  env: Environment,
): Record<string, string> {
  const redirected = redirectEnvironment(env, task.spec.repository, task.worktree);
  const { workspace, forge } = task.spec.settings;
  return commandEnvironment(redirected, { taskId: task.id, port: task.port, extra: workspace.env, forge });
}

/** Whether an executor that was started with one environment would reach models and programs differently with the other. */
export function differInAccess(a: Environment, b: Environment): boolean {
  if (a === b) return false;
  return Object.keys({ ...a, ...b }).some(
    (name) => /^PATH$|_(KEY|TOKEN|PROXY|URL)$/i.test(name) && a[name] !== b[name],
  );
}

/** The variables for the task's forge that `given` has and `held` lacks, or has otherwise. */
export function newForgeTokens({ spec }: TaskRecord, held: Environment, given: Environment): Environment | undefined {
  const isNew = ([name, value]: [string, string | undefined]): boolean =>
    isForgeVariable(name, spec.settings.forge) && Boolean(value) && value !== held[name];
  const found = Object.entries(given).filter(isNew);
  return found.length > 0 ? Object.fromEntries(found) : undefined;
}

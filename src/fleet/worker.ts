// What a worker does with a job: it adopts the task, drives it until no effect is running, then releases it.
import { pause } from "../protocol/clock.js";
import { messageOf } from "../protocol/errors.js";
import { pollMs } from "../protocol/forge-setting.js";
import type { TaskRecord } from "../protocol/record.js";
import type { DriverCore } from "../supervisor/core.js";
import { Driver } from "../supervisor/driver.js";
import { KeyedMutex, Wakeup } from "../supervisor/waiting.js";
import { forgeWork } from "../task/forge-work.js";
import type { Report } from "../task/input.js";
import { nextTickAt } from "../task/timers.js";
import type { Fleet } from "./fleet.js";
import type { Restricted } from "./restrict-settings.js";
import { TaskLease } from "./task-lease.js";
import type { WorkerWorktrees } from "./worker-worktrees.js";

/** A shorter wait costs less than releasing the task and adopting it again. */
const WORTH_RESTING_MS = 5000;
const OFFER_BLOCKED_EVERY_MS = 10_000;
const PAUSE_AFTER_FAILURE_MS = 5000;
const MAX_REMEMBERED_BLOCKED = 10_000;
/** The stages that need no worktree, or that make their own. */
const WITHOUT_WORKTREE = new Set<TaskRecord["stage"]>(["queued", "preparing", "idle", "ended"]);

interface Deps {
  core: DriverCore;
  fleet: Fleet;
  worktrees: WorkerWorktrees;
  restrict(task: TaskRecord): Restricted;
}

export class Worker {
  readonly #deps: Deps;
  /** A job that this worker lost can be redelivered to it while it is still releasing the task. */
  readonly #perTask = new KeyedMutex();
  readonly #wakeups = new Set<Wakeup>();
  readonly #life = new AbortController();
  /** Tasks that lacked a key here. This worker's environment does not change, so it leaves them to others. */
  readonly #blockedHere = new Set<string>();
  #draining = false;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Rejects when the task needs another job. */
  take(taskId: string, lost: AbortSignal): Promise<void> {
    const { core } = this.#deps;
    const signal = AbortSignal.any([lost, this.#life.signal]);
    return this.#perTask.run(taskId, async () => {
      const settled = await this.#settle(taskId, signal).catch(async (error: unknown) => {
        if (!signal.aborted) core.log(`Task ${taskId}: ${messageOf(error)}`);
        await pause(core.clock, PAUSE_AFTER_FAILURE_MS, signal);
        return false;
      });
      if (!settled) throw new Error("The worker gave the task back.");
    });
  }

  /** Gives each task back as soon as none of its tools is at work. */
  drain(): void {
    this.#draining = true;
    for (const wakeup of this.#wakeups) wakeup.notify();
  }

  /** Gives every task back now. */
  abort(): void {
    this.#life.abort();
  }

  /** Frees the disk of tasks that have ended elsewhere. */
  async sweep(): Promise<void> {
    const { core, worktrees } = this.#deps;
    for (const id of await worktrees.storedIds()) {
      const kept = !worktrees.leases.has(id) && (await this.#perTask.run(id, () => worktrees.sweep(id)));
      if (kept) core.log(`The worktree ${worktrees.pathFor(id)} stays. ${kept}`);
    }
    await worktrees.tidy();
  }

  async #settle(taskId: string, signal: AbortSignal): Promise<boolean> {
    const { core, fleet } = this.#deps;
    let task = await fleet.store.loadIfRested(taskId);
    let waitMs: number | undefined;
    if (!task || this.#tickIsNear(task) || (task.blocked !== undefined && !this.#blockedHere.has(taskId))) {
      const outcome = await this.#hold(taskId, signal);
      if (typeof outcome === "string") return outcome === "removed";
      task = outcome;
    } else if (forgeWork(task) !== undefined) {
      waitMs = await this.#poll(task, signal);
    }
    if (forgeWork(task) !== undefined)
      await fleet.jobs.setAlarm(task, "forge", waitMs ?? pollMs(task.spec.settings.forge));
    const at = nextTickAt(task);
    if (at !== undefined) await fleet.jobs.setAlarm(task, String(at), at - core.clock.now());
    if (task.blocked === undefined) return true;
    if (this.#blockedHere.size >= MAX_REMEMBERED_BLOCKED) this.#blockedHere.clear();
    this.#blockedHere.add(taskId);
    await fleet.jobs.setAlarm(task, "blocked", OFFER_BLOCKED_EVERY_MS);
    return true;
  }

  /** A task at rest is not adopted for this. The job keeps other workers away, and what is written enqueues another. */
  async #poll(task: TaskRecord, signal: AbortSignal): Promise<number | undefined> {
    const { core, restrict } = this.#deps;
    const report = (input: Report): Promise<unknown> => core.writer.write(task.id, input);
    return core.forges?.visit({ core, taskId: task.id, env: restrict(task).env, signal, report });
  }

  #tickIsNear(task: TaskRecord): boolean {
    return (nextTickAt(task) ?? Number.POSITIVE_INFINITY) < this.#deps.core.clock.now() + WORTH_RESTING_MS;
  }

  /** Returns the task once it is idle. A later command enqueues a new job. */
  async #hold(taskId: string, given: AbortSignal): Promise<TaskRecord | "removed" | "unfinished"> {
    const { core, fleet, worktrees } = this.#deps;
    if (given.aborted) return "unfinished";
    const wakeup = new Wakeup();
    const life = new AbortController();
    const stopFollowing = this.#keepEnvironment(taskId);
    let driver: Driver | undefined;
    this.#wakeups.add(wakeup);
    try {
      // The job consumer has already enforced concurrency.
      driver = await Driver.adopt(core, taskId, { admit: async () => {}, onChange: wakeup.notify });
      if (!driver) return "removed";
      const lease = new TaskLease(driver, AbortSignal.any([given, life.signal]), wakeup.notify);
      worktrees.leases.set(taskId, lease);
      const rested = await this.#drive(lease, wakeup);
      life.abort();
      const halting = driver.halt();
      if (rested) await fleet.store.markRested(taskId, driver.epoch, rested.seq);
      await halting;
      return rested ?? "unfinished";
    } finally {
      life.abort();
      await driver?.halt();
      await worktrees.suspend(taskId);
      worktrees.leases.delete(taskId);
      this.#wakeups.delete(wakeup);
      stopFollowing();
    }
  }

  async #drive(lease: TaskLease, wakeup: Wakeup): Promise<TaskRecord | undefined> {
    const { driver, signal } = lease;
    const { task } = driver;
    const { withheld } = this.#deps.restrict(task);
    if (withheld.length > 0 && ((task.stage === "queued" && task.released) || task.purpose.type === "continue")) {
      const why =
        "the task names an address or refers to them in a setting that the worker's configuration does not have";
      await lease.report({ type: "notice", text: `The worker withholds ${withheld.join(", ")}: ${why}.` });
    }
    if (!WITHOUT_WORKTREE.has(driver.task.stage)) await this.#deps.worktrees.restore(driver.task);
    driver.start();
    while (!signal.aborted && !driver.halted) {
      if (driver.resting && !this.#tickIsNear(driver.task)) return driver.task;
      if (this.#draining && lease.betweenSteps) break;
      await wakeup.wait(signal);
    }
    return undefined;
  }

  /** It listens before the driver does, so no effect ever sees the worker's whole environment, or one for another model. */
  #keepEnvironment(taskId: string): () => void {
    const { writer, environments } = this.#deps.core;
    let generation: number | undefined;
    const stop = writer.listen(taskId, (_, task) => {
      if (task && task.generation !== generation) environments.set(taskId, this.#deps.restrict(task).env);
      generation = task?.generation;
    });
    return () => {
      stop();
      environments.forget(taskId);
    };
  }
}

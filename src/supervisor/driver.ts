// Does what is owed to one task. After each commit it starts the effects that have become due, and aborts the rest.
import { BatonError, messageOf } from "../protocol/errors.js";
import type { TaskRecord } from "../protocol/record.js";
import type { Report } from "../task/input.js";
import { type Effect, isPaused, owed } from "../task/owed.js";
import type { DriverCore } from "./core.js";
import type { Admission, EffectContext } from "./effects/context.js";
import { perform } from "./effects/perform.js";
import { ExecutorHolder } from "./executor-holder.js";
import type { Owner } from "./owner.js";
import { backOff } from "./waiting.js";
import { Fenced, WriteFailed } from "./writer.js";

interface Hooks {
  admit: Admission;
  /** Called whenever `resting` or `finished` may have changed. */
  onChange(driver: Driver): void;
}

/** These mostly wait for a time, so a task with nothing else owed can be released and adopted later. */
const TIMERS = new Set<Effect["type"]>(["wake", "watch", "forge"]);

export class Driver implements Owner {
  readonly core: DriverCore;
  readonly epoch: number;
  task: TaskRecord;

  readonly #hooks: Hooks;
  readonly #holder: ExecutorHolder;
  readonly #effects = new Map<string, AbortController>();
  readonly #inFlight = new Set<Promise<void>>();
  #workspaceFree: Promise<unknown> = Promise.resolve();
  #state: "adopting" | "driving" | "halted" = "adopting";
  #stopListening = (): void => {};

  private constructor(core: DriverCore, task: TaskRecord, epoch: number, hooks: Hooks) {
    this.core = core;
    this.task = task;
    this.epoch = epoch;
    this.#hooks = hooks;
    this.#holder = new ExecutorHolder(this, () => hooks.onChange(this));
  }

  /** Becomes the task's owner, so that no earlier one can write. Gives undefined if there is no such task. */
  static async adopt(core: DriverCore, taskId: string, hooks: Hooks): Promise<Driver | undefined> {
    const epoch = await core.store.claim(taskId);
    const task = await core.writer.find(taskId);
    if (epoch === undefined || !task) return undefined;
    const driver = new Driver(core, task, epoch, hooks);
    driver.#stopListening = core.writer.listen(taskId, (_, changed) => driver.#follow(changed));
    try {
      await core.writer.hold(taskId);
      await core.writer.write(taskId, { type: "adopted" }, { epoch, signal: new AbortController().signal });
    } catch (error) {
      await driver.halt();
      throw error;
    }
    return driver;
  }

  start(): void {
    if (this.#state !== "adopting") return;
    this.#state = "driving";
    this.#follow(this.task);
  }

  /** Nothing is under way: what the task waits for is a person, another task or a time. */
  get resting(): boolean {
    const { run } = this.#holder;
    const { task } = this;
    if (this.#inFlight.size > 0) return false;
    return !run || task.stage !== "working" || isPaused(task) || (run.idle && task.state === "waiting_answer");
  }

  get halted(): boolean {
    return this.#state === "halted";
  }

  /** It has no effect or executor left, or may no longer write. */
  get finished(): boolean {
    return this.#state === "halted" || (this.#effects.size === 0 && this.#inFlight.size === 0 && !this.#holder.run);
  }

  async report(report: Report, signal: AbortSignal): Promise<void> {
    for (let failures = 1; this.#state !== "halted" && !signal.aborted; failures++) {
      try {
        await this.core.writer.write(this.task.id, report, { epoch: this.epoch, signal });
        return;
      } catch (error) {
        if (error instanceof Fenced) return void this.halt();
        if (!(error instanceof WriteFailed)) throw error;
        if (failures === 1) this.core.log(`Task ${this.task.id} waits: ${error.message}`);
        await backOff(this.core.clock, failures, signal);
      }
    }
  }

  /** Ends all that it started and records nothing, so the next owner finds the same things owed. */
  async halt(): Promise<void> {
    if (this.#state !== "halted") {
      this.#state = "halted";
      this.#stopListening();
      this.core.writer.release(this.task.id);
      for (const effect of this.#effects.values()) effect.abort();
      this.#effects.clear();
    }
    await Promise.all([this.#holder.vacate(), ...this.#inFlight]);
    this.#hooks.onChange(this);
  }

  /** With `afresh`, running effects are restarted too. */
  #follow(task: TaskRecord | undefined, afresh = false): void {
    if (!task) return void this.halt();
    this.task = task;
    if (this.#state !== "driving") return;
    this.#holder.taskChanged();
    const due = owed(task);
    for (const [key, effect] of this.#effects) {
      if (!afresh && due.some((owedEffect) => owedEffect.key === key)) continue;
      this.#effects.delete(key);
      effect.abort(NO_LONGER_OWED);
    }
    for (const effect of due) if (!this.#effects.has(effect.key)) this.#begin(effect);
    this.#hooks.onChange(this);
  }

  #begin(effect: Effect): void {
    const life = new AbortController();
    const { signal } = life;
    this.#effects.set(effect.key, life);
    const context: EffectContext = {
      owner: this,
      core: this.core,
      task: this.task,
      signal,
      holder: this.#holder,
      admit: this.#hooks.admit,
      report: (report) => this.report(report, signal),
      inWorkspace: (job) => this.#inWorkspace(job, signal),
      busy: (work) => {
        this.#track(work.catch(() => {}));
        return work;
      },
    };
    const env = this.core.environments.of(this.task.id);
    const fail = async (error: unknown): Promise<void> => {
      const report = failureReport(error, this.task);
      const keyMayHaveCome = report.type === "blocked" && env !== this.core.environments.of(this.task.id);
      if (keyMayHaveCome && !signal.aborted) this.#follow(this.task, true);
      else await context.report(report);
    };
    const work = perform(effect, context)
      .catch(fail)
      .catch((error: unknown) => this.core.log(`Task ${this.task.id}, ${effect.type}: ${messageOf(error)}`));
    if (!TIMERS.has(effect.type)) this.#track(work);
  }

  #track(work: Promise<unknown>): void {
    const tracked = work.then(() => {
      this.#inFlight.delete(tracked);
      this.#hooks.onChange(this);
    });
    this.#inFlight.add(tracked);
  }

  /** An aborted effect may still be inside git, so the next one waits for it. */
  #inWorkspace<T>(job: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const result = Promise.all([this.#workspaceFree, this.#holder.settled()]).then(() => {
      signal.throwIfAborted();
      return job();
    });
    this.#workspaceFree = result.catch(() => {});
    return result;
  }
}

// One shared reason: making an error with its stack for each abort would cost more than most effects.
const NO_LONGER_OWED = new Error("This is no longer owed.");

function failureReport(error: unknown, task: TaskRecord): Report {
  if (error instanceof BatonError && error.code === "missing_key") {
    const fix =
      task.spec.remoteUrl === undefined
        ? 'The task waits until you have done so and run "baton attach" or "baton wait" on it from that shell.'
        : "The task waits for a worker on which that is done.";
    return { type: "blocked", reason: `${error.message} ${fix}` };
  }
  return { type: "stage_failed", error: messageOf(error) };
}

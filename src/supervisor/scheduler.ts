// One machine's owner of all tasks: a driver for each task that is owed anything, and the merge queue.
import { messageOf } from "../protocol/errors.js";
import { forgeWork } from "../task/forge-work.js";
import { isActive } from "../task/owed.js";
import type { DriverCore } from "./core.js";
import { Driver } from "./driver.js";
import { MergeQueue } from "./merging/queue.js";
import { Slots } from "./slots.js";
import { backOff } from "./waiting.js";
import type { Landing } from "./workspaces/landing.js";

export class Scheduler {
  readonly #core: DriverCore;
  readonly #slots = new Slots();
  readonly #drivers = new Map<string, Promise<Driver | undefined>>();
  readonly #retiring = new Set<Promise<void>>();
  readonly #life = new AbortController();
  readonly #merges: MergeQueue | undefined;
  #stopListening = (): void => {};

  constructor(core: DriverCore & { landing?: Landing }) {
    const { landing } = core;
    this.#core = core;
    this.#merges = landing && new MergeQueue({ ...core, landing }, this.#life.signal);
  }

  /**
   * Takes up every task that is owed anything, and from then on each that comes to be. It waits for one try at each,
   * so that a store which cannot be written can still be read.
   */
  async start(): Promise<void> {
    const { store, writer, environments } = this.#core;
    this.#stopListening = writer.listen(undefined, (id, task) => {
      if (!task || (task.cleaned && forgeWork(task) === undefined)) environments.forget(id);
      // Its driver halts by itself, but is not retired if the task was still owed a visit to its forge.
      if (!task) return void this.#drivers.delete(id);
      this.#slots.observe(task);
      this.#merges?.observe(task);
      if (isActive(task)) void this.#drive(id);
    });
    const active = await store.list({ active: true });
    for (const task of active) this.#slots.observe(task);
    for (const task of active) if (task.queued) this.#merges?.observe(task);
    await Promise.all(active.map(({ id }) => new Promise<unknown>((tried) => this.#drive(id, tried).then(tried))));
  }

  async close(): Promise<void> {
    this.#life.abort();
    this.#stopListening();
    const halts = [...this.#drivers.values()].map(async (driver) => (await driver)?.halt());
    await Promise.all([...halts, ...this.#retiring, this.#merges?.settled()]);
  }

  #drive(taskId: string, onFailure?: (error: unknown) => void): Promise<Driver | undefined> {
    let driver = this.#drivers.get(taskId);
    if (!driver) {
      driver = this.#adopt(taskId, onFailure);
      this.#drivers.set(taskId, driver);
    }
    return driver;
  }

  async #adopt(taskId: string, onFailure?: (error: unknown) => void): Promise<Driver | undefined> {
    const { signal } = this.#life;
    let retired = false;
    const onChange = (driver: Driver): void => {
      // A task that is active and yet owed nothing waits for its key, which a new driver would ask for again.
      if (retired || !driver.finished || isActive(driver.task)) return;
      retired = true;
      this.#drivers.delete(taskId);
      const halting = driver.halt().then(() => void this.#retiring.delete(halting));
      this.#retiring.add(halting);
    };
    const admit = this.#slots.acquire.bind(this.#slots);
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        const driver = await Driver.adopt(this.#core, taskId, { admit, onChange });
        if (!driver) this.#drivers.delete(taskId);
        else if (!signal.aborted) driver.start();
        return driver;
      } catch (error) {
        if (failures === 1) this.#core.log(`Cannot take up task ${taskId} yet: ${messageOf(error)}`);
        onFailure?.(error);
        await backOff(this.#core.clock, failures, signal);
      }
    }
    return undefined;
  }
}

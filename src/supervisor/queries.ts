// What people can read of tasks.

import type { DiffQuery, DiffWithRoles } from "../protocol/api.js";
import { BatonError } from "../protocol/errors.js";
import { imageType } from "../protocol/images.js";
import type { TaskRecord } from "../protocol/record.js";
import type { CostQuery, CostReport } from "../protocol/spending.js";
import {
  type Diff,
  ENDED_STATES,
  hasEnded,
  LIVE_STATES,
  needsSomeone,
  type Task,
  type Turn,
} from "../protocol/task.js";
import { wrongState } from "../task/decide-commands.js";
import { costReport } from "../task/spending.js";
import { standingOf, view } from "../task/view.js";
import type { CommandCore } from "./core.js";

const MAX_CANDIDATES_NAMED = 5;

function numbered({ id, turns }: TaskRecord, n: number | undefined): Turn | undefined {
  if (n === undefined || turns[n - 1]) return n === undefined ? undefined : turns[n - 1];
  const known = turns.length === 0 ? "It has finished none yet." : `Its turns are 1 to ${turns.length}.`;
  throw new BatonError("usage", `Task ${id} has no turn ${n}. ${known}`);
}

export class Queries {
  readonly #core: CommandCore;

  constructor(core: CommandCore) {
    this.#core = core;
  }

  /** The id of the one task that starts with the prefix. */
  async resolve(prefix: string): Promise<string> {
    const ids = /^[\w-]{1,64}$/.test(prefix)
      ? await this.#core.store.idsStartingWith(prefix, MAX_CANDIDATES_NAMED)
      : [];
    const [first] = ids;
    if (first === undefined)
      throw new BatonError("not_found", `There is no task ${prefix.slice(0, 64)}. "baton tasks" lists them.`);
    if (ids.length === 1 || first === prefix) return first;
    throw new BatonError(
      "usage",
      `Several tasks start with "${prefix}", among them ${ids.join(", ")}. Give more of the id.`,
    );
  }

  async task(taskId: string): Promise<Task> {
    return this.#withBehindCount(await this.#core.writer.read(taskId));
  }

  /** The task, if the action is one that its state allows. It lets a caller refuse before it does any work. */
  async upForReview(taskId: string, action: string): Promise<TaskRecord> {
    const task = await this.#core.writer.read(taskId);
    if (task.state !== "waiting_review") throw new BatonError("wrong_state", wrongState(task, action));
    return task;
  }

  /** With a limit: the newest so many live tasks, and the newest so many ended ones. */
  async tasks(limit?: number, onlyLive = false): Promise<Task[]> {
    const { store } = this.#core;
    const groups = onlyLive ? [LIVE_STATES] : limit === undefined ? [undefined] : [LIVE_STATES, ENDED_STATES];
    const selections = groups.map((states) => ({ states, limit }));
    const records = (await Promise.all(selections.map((selection) => store.list(selection)))).flat();
    records.sort((a, b) => a.createdAt - b.createdAt);
    return Promise.all(records.map((task) => this.#withBehindCount(task)));
  }

  async wait(taskId: string, signal: AbortSignal): Promise<Task> {
    return view(await this.#core.feed.until(taskId, (task) => needsSomeone(standingOf(task)), signal));
  }

  async diff(taskId: string, { turn, sinceTurn }: DiffQuery = {}): Promise<Diff> {
    const task = await this.#core.writer.read(taskId);
    return this.#core.reader.diff(task, numbered(task, turn), numbered(task, sinceTurn));
  }

  async diffWithRoles(taskId: string, query: DiffQuery): Promise<DiffWithRoles> {
    const { isSource, roleByName, testMatcher } = await import("../proof/roles.js");
    const { spec, evidence } = await this.#core.writer.read(taskId);
    const diff = await this.diff(taskId, query);
    const commands = spec.settings.checks.map(({ command }) => command);
    const isTest = testMatcher(spec.settings.proof.tests);
    // The proof also knows of definitions whose names do not tell, such as a manifest's scripts.
    const doubted = evidence?.proof?.findings.flatMap(({ kind, path }) => (kind === "check_changed" ? path : []));
    const roles: DiffWithRoles["roles"] = { test: [], check: [] };
    for (const { path } of diff.files) {
      const role = roleByName(path, commands, isTest);
      if (role !== "code") roles[role].push(path);
      else if (doubted?.includes(path) && !isSource(path)) roles.check.push(path);
    }
    return { ...diff, roles };
  }

  /**
   * An image in the task's last commit or in that turn's, or in the base of either.
   * No other kind of file is given, since a browser may run it.
   */
  async image(taskId: string, path: string, turn?: number, atBase = false): Promise<{ bytes: Buffer; type: string }> {
    const task = await this.#core.writer.read(taskId);
    const { base, commit } = numbered(task, turn) ?? { base: task.base, commit: task.head };
    const bytes = await this.#core.reader.file(task, atBase ? base : commit, path);
    const type = bytes && imageType(bytes);
    if (bytes && type) return { bytes, type };
    throw new BatonError(
      "not_found",
      `Task ${taskId} has committed no PNG, JPEG, GIF or WebP of up to 16 MiB as ${path}.`,
    );
  }

  async cost(query: CostQuery): Promise<CostReport> {
    return costReport(await this.#core.store.list({}), query);
  }

  async load(): Promise<{ running: number; openTickets: number }> {
    const { store } = this.#core;
    return { running: await store.count(["running"]), openTickets: (await store.openTickets()).length };
  }

  async #withBehindCount(task: TaskRecord): Promise<Task> {
    if (hasEnded(task.state) || task.spec.target === undefined) return view(task);
    // A repository that was moved or deleted must not hide the task.
    return { ...view(task), behind: await this.#core.reader.behind(task).catch(() => undefined) };
  }
}

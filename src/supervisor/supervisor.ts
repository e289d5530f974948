// The supervisor is the single writer of tasks, and does what is owed to them. It is given its executors, its approver
// and its reviewer, and imports none. This file is what people can ask of it; `driver.ts` does the work that follows.
import type { DoneOutcome, DoneRequest, PruneReport, Published, RetargetRequest } from "../protocol/api.js";
import type { Environment } from "../protocol/environment.js";
import { BatonError, errorBody } from "../protocol/errors.js";
import type { PublishRequest } from "../protocol/forge-state.js";
import type { TaskRecord } from "../protocol/record.js";
import { hasEnded, needsSomeone, type Reply, type Task, type TaskSpec, type Ticket } from "../protocol/task.js";
import { wrongState } from "../task/decide-commands.js";
import { whyNotPublished } from "../task/decide-publish.js";
import { forgeOf } from "../task/forge-progress.js";
import { forgeWork } from "../task/forge-work.js";
import type { Command } from "../task/input.js";
import { standingOf, view } from "../task/view.js";
import { repositoryRoot, resolveCommit } from "../workspace/index.js";
import { commonDirOf } from "../workspace/repository.js";
import type { CommandCore } from "./core.js";
import { newForgeTokens } from "./environments.js";
import { type Asking, mergeAll } from "./merging/done.js";
import { checkDoneOptions } from "./merging/request.js";
import { prune } from "./prune.js";
import { Queries } from "./queries.js";
import { RepositoryGrants } from "./repository-grants.js";
import { idsForKey } from "./task-ids.js";
import { KeyedMutex } from "./waiting.js";

const CLEAN_UP_WAIT_MS = 60_000;

type Keyed = Pick<TaskSpec, "repository" | "remoteUrl" | "key">;

/** The linked worktrees of a repository share its keys. */
async function idsOf({ repository, remoteUrl, key }: Keyed): Promise<string[]> {
  if (key === undefined) return [];
  return idsForKey(remoteUrl ?? (await commonDirOf(repository).catch(() => repository)), key);
}

/** Ids given to these methods are whole; `queries.resolve` completes a prefix. */
export class Supervisor {
  readonly core: CommandCore;
  readonly queries: Queries;
  /** Keeps commands apart from the preparation of a merge of their task. */
  readonly #locks = new KeyedMutex();

  constructor(core: CommandCore) {
    this.core = core;
    this.queries = new Queries(core);
  }

  dispatch(spec: TaskSpec, env?: Environment): Promise<Task> {
    if (spec.key === undefined) return this.#create(spec, env);
    return this.#locks.run(`key ${spec.key}`, async () => (await this.#taskWithKey(spec)) ?? this.#create(spec, env));
  }

  /** The task that this key has started in the repository around that folder. */
  async findByKey(folder: string, key: string): Promise<Task | undefined> {
    const repository = await repositoryRoot(folder).catch(() => undefined);
    return repository === undefined ? undefined : this.#taskWithKey({ repository, key });
  }

  async #taskWithKey(spec: Keyed): Promise<Task | undefined> {
    for (const id of await idsOf(spec)) {
      if ((await this.core.writer.find(id))?.spec.key === spec.key) return this.queries.task(id);
    }
    return undefined;
  }

  /** Pruning forgets a task, but its branch still tells that the key was used. */
  async #requireNotPruned({ repository, remoteUrl, key }: TaskSpec, id: string): Promise<void> {
    if (remoteUrl !== undefined || !(await resolveCommit(repository, `refs/heads/baton/${id}`))) return;
    const fix = "Give another key, or delete that branch.";
    throw new BatonError(
      "refused",
      `The key "${key}" started task ${id}, which was pruned. Its work is on baton/${id}. ${fix}`,
    );
  }

  async #create(given: TaskSpec, env?: Environment): Promise<Task> {
    const { writer, housekeeping, environments } = this.core;
    const spec = await this.#withPredecessor(given);
    const create = async (): Promise<Task> => {
      const wanted = await idsOf(spec);
      for (;;) {
        const id = wanted.shift() ?? this.core.newId();
        if (await writer.find(id)) continue;
        if (spec.key !== undefined) await this.#requireNotPruned(spec, id);
        environments.set(id, env);
        if (spec.after) await writer.write(spec.after.id, { type: "followed", taskId: id });
        const task = await writer.create({ type: "created", id, spec, worktree: housekeeping.pathFor?.(id) ?? "" });
        // Another API server may have been given the same key just now.
        const made = task ? view(task) : await this.#taskWithKey(spec);
        if (made) return made;
      }
    };
    const { branch } = spec;
    if (branch === undefined) return create();
    return this.#locks.run(`branch ${branch}`, () => this.#requireFreeBranch(spec).then(create));
  }

  async retarget(taskId: string, { repository, target }: RetargetRequest, by: string): Promise<Task> {
    const { writer, housekeeping, reader } = this.core;
    const task = await writer.read(taskId);
    if (task.state !== "pending" && task.state !== "waiting_review")
      throw new BatonError("wrong_state", wrongState(task, "retarget"));
    if (target === task.branch) throw new BatonError("usage", `${target} is the task's own branch. Name another.`);
    const checkout =
      (await housekeeping.acceptCheckout?.(task, repository ?? task.spec.repository)) ?? task.spec.repository;
    await reader.resolve({ ...task, spec: { ...task.spec, repository: checkout } }, `refs/heads/${target}`);
    await this.#write(taskId, { type: "retarget", repository: checkout, target, by }, undefined);
    return this.queries.task(taskId);
  }

  /** With `env`, that environment is the task's from now on. */
  async command(taskId: string, command: Exclude<Command, { type: "reply" }>, env?: Environment): Promise<Task> {
    const task = await this.#write(taskId, command, env);
    return view(hasEnded(task.state) ? await this.#cleanedUp(taskId) : task);
  }

  async sync(taskId: string, onto: string | undefined, by: string, env?: Environment): Promise<Task> {
    const task = await this.queries.upForReview(taskId, "sync");
    // A wrong name is refused here, before it costs the task its evidence.
    if (onto ?? task.spec.target) await this.core.reader.resolve(task, onto);
    return this.command(taskId, { type: "sync", onto, by, agent: true }, env);
  }

  /** Resolves once the pull request holds the task's result, and else rejects with the reason. */
  async publish(
    taskId: string,
    request: Omit<PublishRequest, "commit">,
    signal: AbortSignal,
    env?: Environment,
  ): Promise<Published> {
    const { seq } = await this.#write(taskId, { ...request, type: "publish" }, env);
    // It may first have to take in, and check, what people have pushed.
    const task = await this.core.feed.until(taskId, (now) => now.seq >= seq && needsSomeone(standingOf(now)), signal);
    let wasReworded = false;
    for await (const entry of this.core.writer.entries(taskId, seq, task.seq)) {
      if (entry.type === "synced") wasReworded = entry.copies !== undefined;
      else if (entry.type === "continued") wasReworded = false;
      if (entry.type === "published")
        return { task: view(task), opened: entry.opened === true, notes: entry.notes ?? [] };
    }
    // The files are still those that the person asked to publish.
    if (wasReworded && task.state === "waiting_review" && !forgeOf(task).due)
      return this.publish(taskId, request, signal, env);
    throw new BatonError(forgeOf(task).due ? "unreachable" : "refused", whyNotPublished(task));
  }

  async reply(taskId: string, ticketName: string, reply: Reply, by: string, env?: Environment): Promise<Ticket> {
    const { writer, rules } = this.core;
    const ticketId = `${taskId}:${ticketName}`;
    const ticketOf = (task: TaskRecord): Ticket | undefined => task.tickets.find(({ id }) => id === ticketId);
    const before = await writer.read(taskId);
    const always = "always" in reply && reply.always ? reply : undefined;
    if (always?.scope === "repository" && before.spec.remoteUrl !== undefined) {
      const fix = 'Add the rule to "permissions.allow" in the configuration, or use --scope task.';
      throw new BatonError("refused", `A fleet keeps no grants for a repository, because they are one user's. ${fix}`);
    }
    const asked = always && ticketOf(before)?.state === "pending" ? ticketOf(before) : undefined;
    // What the person was shown is what they grant.
    const shown = always?.rule === undefined ? asked?.wouldGrant : undefined;
    const grants = asked?.request && (shown ?? rules.grantsFor(before, asked.request, always?.rule));
    await this.supplyEnvironment(taskId, env);
    // Timers stand still while a machine sleeps, so a deadline may have passed unnoticed.
    if (ticketOf(before)?.deadline !== undefined) await writer.write(taskId, { type: "tick" });
    // They are stored first, because the agent's next request may follow the answer at once.
    const kept = new RepositoryGrants(this.core.home, before.spec.repository);
    const added = always?.scope === "repository" ? (grants ?? []).filter((rule) => kept.add(rule)) : [];
    try {
      return ticketOf(await writer.write(taskId, { type: "reply", ticketId, reply, by, grants })) as Ticket;
    } catch (error) {
      for (const rule of added) kept.remove(rule);
      throw error;
    }
  }

  /** What is granted to every task of this task's repository, once `revoked` has been withdrawn. */
  async repositoryGrants(taskId: string, revoked?: string): Promise<string[]> {
    const grants = new RepositoryGrants(this.core.home, (await this.core.writer.read(taskId)).spec.repository);
    if (revoked !== undefined) grants.remove(revoked);
    return grants.list();
  }

  /** After a restart, gives a task its environment back. One that still holds its own keeps it, unless it lacks a key or a token. */
  async supplyEnvironment(taskId: string, env: Environment | undefined): Promise<Task> {
    const { writer, environments } = this.core;
    const task = await writer.read(taskId);
    const lacksKey = task.blocked !== undefined;
    if (!env || (hasEnded(task.state) && forgeWork(task) === undefined)) return view(task);
    const held = environments.of(taskId);
    const tokens = task.forge?.problem?.kind === "token" ? newForgeTokens(task, held, env) : undefined;
    // This comes first, so that `wait` waits for the next try.
    if (tokens) await writer.write(taskId, { type: "forge", report: { type: "forge_problem", retrying: true } });
    if (lacksKey || !environments.has(taskId)) environments.set(taskId, env);
    else if (tokens) environments.set(taskId, { ...held, ...tokens });
    return view(await (lacksKey ? writer.write(taskId, { type: "unblocked" }) : writer.read(taskId)));
  }

  async done(taskId: string, options: DoneRequest, by: string, signal: AbortSignal, env?: Environment): Promise<Task> {
    const errors = await this.#accept([taskId], { options, by, signal, env });
    if (errors.has(taskId)) throw errors.get(taskId);
    return view(await this.#cleanedUp(taskId));
  }

  async doneAll(
    ids: string[],
    options: DoneRequest,
    by: string,
    signal: AbortSignal,
    env?: Environment,
  ): Promise<DoneOutcome[]> {
    const errors = await this.#accept(ids, { options, by, signal, env });
    const outcomeOf = async (id: string): Promise<DoneOutcome> =>
      errors.has(id)
        ? { ...(await this.queries.task(id)), error: errorBody(errors.get(id)) }
        : view(await this.#cleanedUp(id));
    return Promise.all(ids.map(outcomeOf));
  }

  prune(): Promise<PruneReport> {
    return this.#locks.run("prune all", () => prune(this.core));
  }

  /** Gives the error of each task that was not accepted. */
  async #accept(ids: string[], asking: Asking): Promise<Map<string, unknown>> {
    const { options, by, env } = asking;
    checkDoneOptions(options, ids.length);
    if (options.merge) return mergeAll(this.core, this.#locks, ids, asking);
    const errors = new Map<string, unknown>();
    for (const id of ids)
      await this.#write(id, { type: "accept", by }, env).catch((error: unknown) => errors.set(id, error));
    return errors;
  }

  #write(taskId: string, command: Command, env: Environment | undefined): Promise<TaskRecord> {
    return this.#locks.run(taskId, async () => {
      if ((await this.core.writer.read(taskId)).state === "waiting_review") this.core.environments.set(taskId, env);
      return this.core.writer.write(taskId, command);
    });
  }

  async #cleanedUp(taskId: string): Promise<TaskRecord> {
    const patience = new AbortController();
    const cancel = this.core.clock.after(CLEAN_UP_WAIT_MS, () => patience.abort());
    return this.core.feed.until(taskId, (task) => task.cleaned, patience.signal).finally(cancel);
  }

  async #withPredecessor(spec: TaskSpec): Promise<TaskSpec> {
    if (!spec.after) return spec;
    const before = await this.core.writer.read(await this.queries.resolve(spec.after.id));
    if (before.state === "stopped" || before.state === "failed") {
      throw new BatonError("refused", `Task ${before.id} is ${before.state}, so nothing can come after it.`);
    }
    if ((before.spec.remoteUrl ?? before.spec.repository) !== (spec.remoteUrl ?? spec.repository)) {
      throw new BatonError(
        "usage",
        `Task ${before.id} belongs to ${before.spec.repository}. Dispatch from there to come after it.`,
      );
    }
    return { ...spec, target: before.spec.target, after: { ...spec.after, id: before.id } };
  }

  /** A task that has not started has no branch yet, so git cannot tell that the name is taken. */
  async #requireFreeBranch({ branch, repository, remoteUrl = repository }: TaskSpec): Promise<void> {
    const live = await this.core.store.list({ active: true });
    const holder = live.find(
      (task) => task.branch === branch && (task.spec.remoteUrl ?? task.spec.repository) === remoteUrl,
    );
    if (holder)
      throw new BatonError("usage", `Task ${holder.id} already has the branch ${branch}. Choose another --branch.`);
  }
}

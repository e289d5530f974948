// A worker's worktrees: the usual ones, on a cached clone, saved after each step and made again from the last save.

import { existsSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import type { Environment } from "../protocol/environment.js";
import { messageOf } from "../protocol/errors.js";
import type { Executor, ExecutorEvent } from "../protocol/executor.js";
import type { TaskRecord } from "../protocol/record.js";
import type { Turn } from "../protocol/task.js";
import type { PostgresStore } from "../store/postgres.js";
import { refsOf } from "../supervisor/workspaces/git-names.js";
import type { Synced } from "../supervisor/workspaces/sync.js";
import { type Checkout, type Committed, GitWorktrees, type Prepared } from "../supervisor/workspaces/worktrees.js";
import { leftoversMessage } from "../task/commit-message.js";
import { isForPullRequest } from "../task/forge-work.js";
import { deleteRefs, removeWorktree, resetTo, type Worktree } from "../workspace/index.js";
import { namePaths } from "../workspace/workspace-error.js";
import { type Publication, publish, pushedByHand } from "./branch.js";
import { Clone, cloneWithWorktree, tidyClones } from "./clone.js";
import { commitFiles, type Files, readFiles, readSnapshot, restoreFiles, sameFiles } from "./snapshot.js";
import type { TaskLease } from "./task-lease.js";

const stayedBehind = (places: string[]): string =>
  `Work in a submodule or nested repository stayed on an earlier worker, and the task lacks it: ${namePaths(places)}. Get it from there, or have it done again.`;

function notInPullRequest({ forge, saved }: TaskRecord, head: string): string | undefined {
  if (head === forge?.pushed?.commit) return undefined;
  return `Its last work is not in its pull request. That is commit ${head}, which ${saved?.ref} keeps in the remote.`;
}

export class WorkerWorktrees extends GitWorktrees {
  readonly leases = new Map<string, TaskLease>();
  readonly #folder: string;
  readonly #store: PostgresStore;

  constructor(folder: string, store: PostgresStore) {
    // The ports that other machines' tasks hold are free on this one.
    super(folder, { list: async () => [] });
    this.#folder = folder;
    this.#store = store;
  }

  override async prepare(task: TaskRecord, env: Environment, signal: AbortSignal): Promise<Prepared> {
    const lease = this.leaseOf(task);
    await lease.persist(() => this.cloneOf(task).obtainBase(), "brief");
    const place = await super.prepare(task, env, signal);
    if (!signal.aborted) await this.#markSetUp(task);
    lease.worktreeMade = Promise.resolve();
    // A worker that may not push finds out now, before any work is done.
    await this.#save(task, "brief");
    return place;
  }

  /** Makes the worktree as the journal last saw it, unless this lease has. */
  async restore(task: TaskRecord): Promise<void> {
    const lease = this.leaseOf(task);
    lease.worktreeMade ??= this.#restore(task, lease);
    await lease.worktreeMade;
  }

  savingEvents(task: TaskRecord, executor: Executor): AsyncIterable<ExecutorEvent> {
    return this.leaseOf(task).eventsOf(executor, () => this.#save(task));
  }

  #save(task: TaskRecord, patience?: "brief"): Promise<void> {
    return this.leaseOf(task).save(this.cloneOf(task), () => readFiles(this.treeOf(task)), patience);
  }

  override async commit(task: TaskRecord, message: string, turn?: number): Promise<Committed> {
    await this.restore(task);
    const lease = this.leaseOf(task);
    if (turn === undefined && task.conflicts.length === 0) {
      const { files, commit } = await this.#lastSaved(task);
      const tip = await lease.persist(() => pushedByHand(this.cloneOf(task), files.head, commit));
      if (tip !== undefined) await resetTo(this.treeOf(task), tip);
    }
    const committed = await super.commit(task, message, turn);
    await this.#save(task);
    const remark = await this.#publish(task, committed.commit, { turn, keepBranch: isForPullRequest(task) });
    return remark ? { ...committed, notes: [...(committed.notes ?? []), remark] } : committed;
  }

  protected override resolve(task: TaskRecord, ref = task.spec.target ?? ""): Promise<string> {
    return this.leaseOf(task).persist(() => this.cloneOf(task).resolve(ref), "brief");
  }

  override async sync(task: TaskRecord, onto: string | undefined): Promise<Synced> {
    const synced = await super.sync(task, onto);
    await this.#save(task);
    return synced;
  }

  override async checkoutOf(task: TaskRecord): Promise<Checkout> {
    const clone = this.cloneOf(task);
    await clone.obtain();
    return { repository: clone.path, remote: "origin" };
  }

  override async rewind(task: TaskRecord, turn: Turn): Promise<void> {
    await super.rewind(task, turn);
    await this.#save(task);
  }

  override async clean(task: TaskRecord): Promise<{ commit?: string; kept?: string }> {
    const lease = this.leaseOf(task);
    await this.release(task.id);
    if (!lease.driver.task.saved) return { kept: await this.#discard(task) };
    const clone = this.cloneOf(task);
    const saved = await this.#lastSaved(task);
    const files = lease.worktreeMade ? await readFiles(this.treeOf(task)) : saved.files;
    const head = await commitFiles(clone.path, files, leftoversMessage(task));
    await lease.save(clone, async () => ({ head, merging: [], unsaved: files.unsaved }));
    const remark = task.pullRequest ? notInPullRequest(lease.driver.task, head) : await this.#publish(task, head);
    const kept = await this.#discard(task);
    const unsaved = lease.saved?.files.unsaved;
    return { commit: head, kept: remark ?? kept ?? (unsaved && stayedBehind(unsaved)) };
  }

  /** The tasks that have a worktree here. One that waits keeps its own, so that coming back needs no set-up. */
  storedIds(): Promise<string[]> {
    return readdir(join(this.#folder, "worktrees")).catch(() => []);
  }

  /** Removes the worktree of a task that has ended on another worker. Gives the reason if it must stay. */
  async sweep(taskId: string): Promise<string | undefined> {
    const task = await this.#store.load(taskId);
    if (task) return task.cleaned ? this.#discard(task) : undefined;
    await this.release(taskId);
    // The task was pruned, but its submodules may still hold the only copy of some work.
    const path = this.pathFor(taskId);
    const repository = await cloneWithWorktree(join(this.#folder, "clones"), taskId);
    const tree = repository && { repository, path, branch: `baton/${taskId}`, copied: [] };
    const kept = tree && (await removeWorktree(tree, "Save work")).kept;
    if (kept) return kept;
    for (const left of [path, this.#setUpMark(taskId)]) await rm(left, { recursive: true, force: true });
    return undefined;
  }

  tidy(): Promise<void> {
    return tidyClones(join(this.#folder, "clones"));
  }

  async #restore(task: TaskRecord, lease: TaskLease): Promise<void> {
    const { files: saved } = await this.#lastSaved(task);
    // A snapshot does not say which files are in conflict, so a merge that was not reported is made again.
    const files: Files =
      task.stage === "syncing" && saved.merging.length > 0 ? { head: saved.head, merging: [] } : saved;
    const tree = this.treeOf(task);
    const env = lease.driver.core.environments.of(task.id);
    const wasSetUp = existsSync(tree.path) && existsSync(this.#setUpMark(task.id));
    let place = await this.create(task, files.head, env);
    const found = await readFiles(tree);
    const unchanged = sameFiles(files, found);
    lease.stranded = saved.unsaved?.filter((each) => !found.unsaved?.includes(each)) ?? [];
    const notes = [...(place.notes ?? []), ...(lease.stranded.length > 0 ? [stayedBehind(lease.stranded)] : [])];
    for (const text of notes) await lease.report({ type: "notice", text });
    if (!unchanged) await rm(this.#setUpMark(task.id), { force: true }).then(() => restoreFiles(tree, files));
    if (task.spec.settings.workspace.setup && !(wasSetUp && unchanged)) {
      try {
        place = await super.prepare(task, env, lease.signal);
        if (!lease.signal.aborted) await this.#markSetUp(task);
      } catch (error) {
        await lease.report({ type: "notice", text: `On a new worker: ${messageOf(error)}` });
      }
      await restoreFiles(tree, files);
    }
    await lease.report({ type: "prepared", worktree: place.worktree, port: place.port });
  }

  async #lastSaved(task: TaskRecord): Promise<{ commit: string; files: Files }> {
    const lease = this.leaseOf(task);
    if (!lease.saved) {
      const clone = this.cloneOf(task);
      const commit = task.saved?.commit ?? "";
      await lease.persist(() => clone.obtain());
      lease.saved = { commit, files: await readSnapshot(clone.path, commit) };
    }
    return lease.saved;
  }

  /** The work is saved already, so a failure to move the branch is only a note. */
  async #publish(
    task: TaskRecord,
    head: string,
    more: Pick<Publication, "turn" | "keepBranch"> = {},
  ): Promise<string | undefined> {
    const lease = this.leaseOf(task);
    const { commit: snapshot } = await this.#lastSaved(task);
    const isOwner = (): Promise<boolean> => this.#store.isOwner(task.id, lease.driver.epoch);
    const remark = await lease
      .persist(() => publish(this.cloneOf(task), { task, head, snapshot, isOwner, ...more }), "brief")
      .catch((error: unknown) => `The branch ${task.branch} could not be pushed: ${messageOf(error)}`);
    return remark && `${remark} The work is commit ${head}, which ${lease.driver.task.saved?.ref} keeps in the remote.`;
  }

  /** Gives the reason if the worktree must stay. */
  async #discard(task: TaskRecord): Promise<string | undefined> {
    const { path, repository, branch } = this.treeOf(task);
    const { kept } = existsSync(path) ? await super.clean(task) : { kept: undefined };
    if (kept) return `On ${hostname()}: ${kept}`;
    await rm(this.#setUpMark(task.id), { force: true });
    if (existsSync(repository)) await deleteRefs(repository, refsOf(task), `refs/heads/${branch}`);
    return undefined;
  }

  #setUpMark(taskId: string): string {
    return join(this.#folder, `${taskId}.set-up`);
  }

  async #markSetUp({ id, spec }: TaskRecord): Promise<void> {
    if (spec.settings.workspace.setup) await writeFile(this.#setUpMark(id), "");
  }

  /** Two tasks may name the same branch in turn, so the local branch is named for the task. */
  override treeOf(task: TaskRecord): Worktree {
    return { repository: this.cloneOf(task).path, path: this.pathFor(task.id), branch: `baton/${task.id}`, copied: [] };
  }

  cloneOf(task: TaskRecord): Clone {
    return new Clone(join(this.#folder, "clones"), task);
  }

  leaseOf({ id }: TaskRecord): TaskLease {
    const lease = this.leases.get(id);
    if (!lease) throw new Error(`Task ${id} is not this worker's.`);
    return lease;
  }
}

// The life of a task's worktree, and of the processes that run in it.
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { removeFolder } from "../../process/remove-folder.js";
import { copyHardLinks } from "../../process/sandbox/hard-links.js";
import { currentPrivateIndex } from "../../process/sandbox/private-git.js";
import { endRecordedProcesses, ProcessScope } from "../../process/scope.js";
import { runShell } from "../../process/shell.js";
import type { Environment } from "../../protocol/environment.js";
import { messageOf } from "../../protocol/errors.js";
import { whyFrozen } from "../../protocol/frozen.js";
import type { TaskRecord } from "../../protocol/record.js";
import type { Store } from "../../protocol/store.js";
import type { Diff, FileChange, Turn } from "../../protocol/task.js";
import { leftoversMessage } from "../../task/commit-message.js";
import * as git from "../../workspace/index.js";
import { trackIgnoredAsIn } from "../../workspace/staged-elsewhere.js";
import { commandEnvironmentOf } from "../environments.js";
import { privateGitOf } from "../task-folders.js";
import { refsOf, targetOf, treeOf } from "./git-names.js";
import { Ports } from "./ports.js";
import { currentDiff, requireCommit } from "./reader.js";
import { makeInert, type Synced, syncWorktree, takeIn } from "./sync.js";

const SETUP_LIMIT_MS = 30 * 60_000;
const SETUP_OUTPUT_KEPT_BYTES = 4096;
const MAX_LISTED_FILES = 1000;
/** The subfolders of a task's state folder, in each of which processes are recorded. */
const STARTERS = ["agent", "setup", "checks"] as const;

/** Lines for the user about what a step had to leave out or put aside. */
export interface Noted {
  notes?: string[];
}

interface SetUpAgain extends Noted {
  ran?: boolean;
}

export interface Committed extends Noted {
  commit: string;
  /** The change against the task's base. */
  files: FileChange[];
  byHand?: string[];
  unresolved?: string[];
  ignored?: string[];
  /** The base that the commit has, if the merge of a sync was abandoned. */
  backOn?: string;
}

export interface Prepared extends Noted {
  worktree: string;
  port: number;
}

export interface Checkout {
  repository: string;
  /** The name of the task's remote there. */
  remote: string;
}

/** What a task's driver does to its worktree. Each step may be repeated after a crash. */
export interface Worktrees {
  /** The folder in which an executor records its processes. */
  stateDirFor(taskId: string): string | undefined;
  /** Resolves even if `signal` aborts the set-up. */
  prepare(task: TaskRecord, env: Environment, signal: AbortSignal): Promise<Prepared>;
  /** Copies files and runs the set-up, if that was cut short or the worktree was deleted and has come back. */
  setUpAgain(task: TaskRecord, env: Environment, signal: AbortSignal): Promise<SetUpAgain>;
  /** With `turn`, the commit is the agent's and a ref keeps it. Without, it holds what was changed by hand. */
  commit(task: TaskRecord, message: string, turn?: number): Promise<Committed>;
  /** The change against the base, for the reviewer. */
  diff(task: TaskRecord): Promise<Diff>;
  sync(task: TaskRecord, onto: string | undefined): Promise<Synced>;
  rewind(task: TaskRecord, turn: Turn): Promise<void>;
  /** Where this machine has the task's commits, to push them from. It needs no worktree. */
  checkoutOf(task: TaskRecord): Promise<Checkout>;
  /** Ends the task's processes, commits what is left, and removes the worktree unless work would go with it. */
  clean(task: TaskRecord): Promise<{ commit?: string; kept?: string }>;
}

export class GitWorktrees implements Worktrees {
  readonly #folder: string;
  readonly #ports: Ports;

  constructor(folder: string, store: Pick<Store, "list">) {
    this.#folder = folder;
    this.#ports = new Ports(store);
  }

  pathFor(taskId: string): string {
    return join(this.#folder, "worktrees", taskId);
  }

  /** Where this machine has the task's worktree. */
  treeOf(task: TaskRecord): git.Worktree {
    return treeOf(task);
  }

  stateDirFor(taskId: string, starter: (typeof STARTERS)[number] = "agent"): string {
    return join(this.#folder, "tasks", taskId, starter);
  }

  /** Ends what an earlier daemon left running. */
  async endStrayProcesses(): Promise<void> {
    for (const taskId of await readdir(join(this.#folder, "tasks")).catch(() => [])) await this.#endProcesses(taskId);
  }

  async prepare(task: TaskRecord, env: Environment, signal: AbortSignal): Promise<Prepared> {
    const prepared = await this.create(task, task.base, env, signal);
    if (signal.aborted) return prepared;
    await this.#setUp(task, commandEnvironmentOf({ ...task, port: prepared.port }, env), signal);
    return prepared;
  }

  /** Takes ports and checks out `commit`, unless the worktree exists. */
  protected async create(task: TaskRecord, commit: string, env: Environment, signal?: AbortSignal): Promise<Prepared> {
    const tree = this.treeOf(task);
    const port = await this.#ports.take(task.id);
    const { notes } = await git
      .createWorktree(tree, commit, commandEnvironmentOf({ ...task, port }, env), signal)
      // The next step that needs the files checks them out.
      .catch((error: unknown) => (signal?.aborted ? { notes: [] } : Promise.reject(error)));
    return { worktree: tree.path, port, notes };
  }

  async setUpAgain(task: TaskRecord, env: Environment, signal: AbortSignal): Promise<SetUpAgain> {
    if (task.interrupted) return {};
    const lost = await git.wasRestored(this.treeOf(task));
    if (!lost && !(task.setUpCut && task.spec.settings.workspace.setup)) return {};
    const outcome = await this.#setUp(task, commandEnvironmentOf(task, env), signal).then(
      () => "It is set up.",
      messageOf,
    );
    if (signal.aborted) return {};
    const cause = lost
      ? "The worktree had been deleted, so it was made again."
      : "The set-up had been interrupted, so it ran again.";
    return { ran: true, notes: [`${cause} ${outcome}`] };
  }

  async #setUp(task: TaskRecord, commandEnv: Environment, signal: AbortSignal): Promise<void> {
    const tree = this.treeOf(task);
    await git.copyFiles(tree);
    await this.#protectHooks(task);
    const { setup } = task.spec.settings.workspace;
    let failure: string | undefined;
    if (setup) {
      const scope = new ProcessScope(this.stateDirFor(task.id, "setup"));
      const limits = { timeoutMs: SETUP_LIMIT_MS, maxOutputBytes: SETUP_OUTPUT_KEPT_BYTES };
      const { exitCode, timedOut, output } = await runShell(setup, {
        cwd: tree.path,
        env: commandEnv,
        scope,
        signal,
        ...limits,
      });
      await this.#protectHooks(task);
      const outcome = timedOut ? "ran for more than 30 minutes" : `failed with exit code ${exitCode}`;
      const fix = 'Fix "workspace.setup" in the configuration, and dispatch the task again.';
      if (signal.aborted) return;
      if (task.spec.settings.sandbox) await copyHardLinks(tree.path);
      if (exitCode !== 0) failure = `The set-up step "${setup}" ${outcome}. ${fix}\n${output}`.trimEnd();
    }
    await git.markSetUp(tree);
    if (failure) throw new Error(failure);
  }

  async commit(task: TaskRecord, message: string, turn?: number): Promise<Committed> {
    const tree = this.treeOf(task);
    const { repository } = tree;
    const staged = task.spec.settings.sandbox && currentPrivateIndex(tree.path, privateGitOf(task));
    if (staged) await trackIgnoredAsIn(tree, staged);
    // An agent that asks for no permission cannot be held to the rules while it works.
    const ref = `${refsOf(task)}/set-aside-turn-${turn}`;
    const strayed = turn !== undefined && whyFrozen(task) && (await git.setAside(tree, ref));
    const { commit, leftOut } = await git.commitAll(tree, message);
    await this.#protectHooks(task);
    const notes = (leftOut ?? []).map((path) => `${path} is a repository of its own, so it is not in the commit.`);
    if (strayed) notes.push(`Files changed although none may. Those changes are in no commit, and are kept in ${ref}.`);
    if (turn !== undefined) await git.keepRef(repository, `${refsOf(task)}/turn-${turn}`, commit);
    const since = async (from: string) => (from === commit ? [] : git.changedFiles(repository, from, commit));
    const base = (task.conflicts.length > 0 && (await git.mergeBase(repository, task.base, commit))) || task.base;
    const files = (await since(base)).slice(0, MAX_LISTED_FILES);
    const byHand =
      turn === undefined ? (await since(task.head)).slice(0, MAX_LISTED_FILES).map(({ path }) => path) : [];
    const unresolved = task.conflicts.length > 0 ? await git.unresolvedConflicts(tree, task.conflicts) : [];
    const unlessEmpty = (paths: string[]): string[] | undefined => (paths.length > 0 ? paths : undefined);
    const backOn = base === task.base ? undefined : base;
    const ignored = unlessEmpty(await git.ignoredSinceSetUp(tree));
    return { commit, files, notes, backOn, ignored, byHand: unlessEmpty(byHand), unresolved: unlessEmpty(unresolved) };
  }

  async sync(task: TaskRecord, onto: string | undefined): Promise<Synced> {
    const { theirs, reword } = task.purpose.type === "sync" ? task.purpose : {};
    if (reword) return makeInert(task, this.treeOf(task), reword);
    const commit = await this.resolve(task, onto);
    if (theirs) return { ...(await takeIn(task, this.treeOf(task), theirs, commit)), incoming: theirs.commit };
    return syncWorktree(task, this.treeOf(task), commit, onto);
  }

  async checkoutOf({ spec }: TaskRecord): Promise<Checkout> {
    return { repository: spec.repository, remote: spec.settings.remote };
  }

  async rewind(task: TaskRecord, turn: Turn): Promise<void> {
    const tree = this.treeOf(task);
    const kept = task.turns.some(({ commit }) => commit === task.head);
    if (!kept) await git.keepRef(tree.repository, `${refsOf(task)}/before-rewind-${task.head.slice(0, 12)}`, task.head);
    await git.resetTo(tree, turn.commit);
  }

  /** Suspends the task and deletes its state folder. The worktree stays. */
  async release(taskId: string): Promise<void> {
    await this.suspend(taskId);
    await removeFolder(join(this.#folder, "tasks", taskId));
  }

  /** Ends its processes and frees its ports, but keeps the state by which an agent finds its session again. */
  async suspend(taskId: string): Promise<void> {
    await this.#endProcesses(taskId);
    await this.#ports.giveBack(taskId);
  }

  async clean(task: TaskRecord): Promise<{ commit?: string; kept?: string }> {
    await this.release(task.id);
    await this.#protectHooks(task);
    const neverMade = task.port === undefined && !existsSync(this.treeOf(task).path);
    return neverMade ? {} : git.removeWorktree(this.treeOf(task), leftoversMessage(task));
  }

  diff(task: TaskRecord): Promise<Diff> {
    return currentDiff(task, this.treeOf(task));
  }

  status(task: TaskRecord): Promise<{ head: string; dirty: boolean }> {
    return git.worktreeStatus(this.treeOf(task));
  }

  protected resolve(task: TaskRecord, ref = targetOf(task)): Promise<string> {
    return requireCommit(task.spec.repository, ref);
  }

  /** A repository that has gone has no hooks to protect, and the step that needs it says so. */
  async #protectHooks(task: TaskRecord): Promise<void> {
    const { repository, path } = this.treeOf(task);
    if (existsSync(repository)) await git.protectHooks(repository, dirname(path), join(this.#folder, "hooks"));
  }

  async #endProcesses(taskId: string): Promise<void> {
    await Promise.all(STARTERS.map((starter) => endRecordedProcesses(this.stateDirFor(taskId, starter))));
  }
}

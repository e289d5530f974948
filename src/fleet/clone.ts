// A machine's cached clone of a remote. Removing it loses nothing.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename } from "node:fs/promises";
import { join } from "node:path";
import type { TaskRecord } from "../protocol/record.js";
import { KeyedMutex } from "../supervisor/waiting.js";
import { refsOf } from "../supervisor/workspaces/git-names.js";
import { git } from "../workspace/git.js";
import { resolveCommit, WorkspaceError } from "../workspace/index.js";
import { FETCH, hasHistory } from "../workspace/refs.js";

const SHA256_CHARS = 64;
const LOOSE_OBJECTS_BEFORE_PACKING = "6700";
const START_KNOWN_MS = 60_000;
const BRANCHES = "+refs/heads/*:refs/remotes/origin/*";
const TAGS = "+refs/tags/*:refs/tags/*";

const fetches = new KeyedMutex();
/** By clone: the HEAD of the last first snapshot that it pushed, and when. Tasks tend to come many from one base. */
const lastStarts = new Map<string, { head: string; at: number }>();

export class Clone {
  readonly path: string;
  readonly #folder: string;
  readonly #task: TaskRecord;

  /** The clone in `folder` of that task's remote. */
  constructor(folder: string, task: TaskRecord) {
    const name = createHash("sha256").update(task.spec.remoteUrl ?? "");
    this.path = join(folder, `${name.digest("hex").slice(0, 16)}.git`);
    this.#folder = folder;
    this.#task = task;
  }

  /** Fetches the task's files as the journal names them, with all its turns. Before any is saved, its base. */
  async obtain(): Promise<void> {
    const { saved } = this.#task;
    return saved ? this.#obtain(saved.commit, [`+${saved.ref}:${saved.ref}`]) : this.obtainBase();
  }

  async obtainBase(): Promise<void> {
    const { base, spec } = this.#task;
    if (this.#startedLatelyFrom(base)) return;
    const before = spec.after && `${refsOf(spec.after)}/*`;
    return this.#obtain(base, before ? [`+${before}:${before}`] : [TAGS]);
  }

  /** The commit that a branch, a tag or an id names in the remote now. */
  async resolve(ref: string): Promise<string> {
    await this.fetch([TAGS]);
    const branch = ref.replace(
      new RegExp(`^(refs/heads|${this.#task.spec.settings.remote.replaceAll(".", "\\.")})/`),
      "",
    );
    const commit =
      (await resolveCommit(this.path, `refs/remotes/origin/${branch}`)) ?? (await resolveCommit(this.path, ref));
    if (commit !== undefined) return commit;
    throw new WorkspaceError(
      "refused",
      `${ref} names no commit in ${this.#task.spec.remoteUrl}. Push it, then try again.`,
    );
  }

  /** The tip of the task's branch in the remote, fetched. */
  async branchTip(): Promise<string | undefined> {
    const tip = (await this.listRemote(`refs/heads/${this.#task.branch}`)).get(`refs/heads/${this.#task.branch}`);
    if (tip !== undefined) await this.#obtain(tip, []);
    return tip;
  }

  /** Commits by ref. */
  async listRemote(pattern: string): Promise<Map<string, string>> {
    await this.#create();
    const { text } = await git(this.path, ["ls-remote", "--refs", "origin", pattern]);
    return new Map([...text.matchAll(/^(\w+)\t(.+)$/gm)].map(([, commit = "", ref = ""]) => [ref, commit]));
  }

  async push(refspecs: string[], flags: string[] = [], config?: Record<string, string>): Promise<void> {
    const fixed = ["--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
    await git(this.path, ["push", ...fixed, ...flags, "origin", ...refspecs], { config });
  }

  /** `startsFrom` is the HEAD of a task's first snapshot. */
  async pushSnapshot(commit: string, ref: string, startsFrom: string | undefined): Promise<void> {
    // Without negotiation, a push to a remote that has moved on, and has no ref that this clone knows, sends the whole history.
    const negotiate = startsFrom !== undefined && !this.#startedLatelyFrom(startsFrom);
    await this.pushLargeFiles([commit]);
    await this.push([`+${commit}:${ref}`], [], { "push.negotiate": String(negotiate) });
    if (startsFrom !== undefined) lastStarts.set(this.path, { head: startsFrom, at: Date.now() });
  }

  /** Git LFS uploads from a hook, and no hook runs here. Without this, a push would hold pointers to nothing. */
  async pushLargeFiles(commits: string[]): Promise<void> {
    if (existsSync(join(this.path, "lfs", "objects"))) await git(this.path, ["lfs", "push", "origin", ...commits]);
  }

  /** The remote's branches, and these refs. */
  fetch(refspecs: string[] = []): Promise<void> {
    return fetches.run(this.path, () => this.#fetch(refspecs));
  }

  #startedLatelyFrom(commit: string): boolean {
    const last = lastStarts.get(this.path);
    return last?.head === commit && Date.now() - last.at < START_KNOWN_MS && existsSync(this.path);
  }

  async #obtain(commit: string, refspecs: string[]): Promise<void> {
    const missing = async (): Promise<boolean> => !existsSync(this.path) || !(await hasHistory(this.path, commit));
    if (!(await missing())) return;
    await fetches.run(this.path, async () => {
      if (await missing()) await this.#fetch(refspecs);
    });
    if (!(await missing())) return;
    const cause = `The commit ${commit.slice(0, 10)} is not in ${this.#task.spec.remoteUrl}.`;
    throw new WorkspaceError("refused", `${cause} Was its ref deleted or rewritten? Push it again.`);
  }

  async #fetch(refspecs: string[]): Promise<void> {
    await this.#create();
    await git(this.path, [...FETCH, "--prune", "origin", BRANCHES, ...refspecs]);
  }

  /** Built under a temporary name, so that a crash leaves no partial clone. */
  async #create(): Promise<void> {
    if (existsSync(this.path)) return;
    lastStarts.delete(this.path);
    const { base, remoteUrl = "" } = this.#task.spec;
    await mkdir(this.#folder, { recursive: true });
    const draft = await mkdtemp(join(this.#folder, "draft-"));
    await git(draft, [
      "init",
      "--quiet",
      "--bare",
      `--object-format=${base.length === SHA256_CHARS ? "sha256" : "sha1"}`,
    ]);
    // With no refspec of its own, a push writes no ref here, so it cannot race with a fetch.
    await git(draft, ["config", "--", "remote.origin.url", remoteUrl]);
    await rename(draft, this.path).catch((error: unknown) => {
      if (!existsSync(this.path)) throw error;
    });
  }
}

/** The clone in this folder that has a worktree for the task. */
export async function cloneWithWorktree(folder: string, taskId: string): Promise<string | undefined> {
  const clones = (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
  return clones.find((path) => existsSync(join(path, "worktrees", taskId)));
}

/** Packs what has piled up in the clones of this folder, and forgets worktrees that are gone. */
export async function tidyClones(folder: string): Promise<void> {
  const config = { "gc.auto": LOOSE_OBJECTS_BEFORE_PACKING, "gc.autoDetach": "false" };
  for (const name of await readdir(folder).catch(() => [])) {
    const path = join(folder, name);
    if (name.endsWith(".git")) await fetches.run(path, () => git(path, ["gc", "--auto", "--quiet"], { config }));
  }
}

import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { removeFolder } from "../process/remove-folder.js";
import { readChanges, restoreBranch } from "./changes.js";
import { commitChanges } from "./commit.js";
import { stageOf } from "./copy.js";
import { git } from "./git.js";
import { withLock } from "./locks.js";
import { statOf } from "./paths.js";
import { resolveCommit } from "./refs.js";
import { operationInProgress } from "./repository.js";
import { foldersWithOwnWork, submodulesWithCommits } from "./submodules.js";
import { namePaths, WorkspaceError } from "./workspace-error.js";
import {
  clearStaleLocks,
  hasFiles,
  isReady,
  type Located,
  READY,
  repair,
  retire,
  type Worktree,
  withLocated,
} from "./worktree.js";

export interface Removal {
  /** The tip of the task's branch, if there is one. */
  commit?: string;
  /** Why the worktree stays. */
  kept?: string;
}

const leftBranch = (branch: string): string =>
  `HEAD has left the branch ${branch}. Bring the work to that branch and check it out there.`;
const ownWork = (folders: string[]): string =>
  `A submodule or nested repository holds work that may be nowhere else: ${namePaths(folders)}. Push or move it.`;

async function saveWork(found: Located, message: string): Promise<Removal> {
  await clearStaleLocks(found);
  const open = await repair(found);
  const changes = await readChanges(open);
  if (changes.branch !== open.branch) return { kept: leftBranch(open.branch) };
  const { commit } = await commitChanges(open, changes, message);
  const replaced = statOf(join(open.path, ".git"))?.isDirectory() ? [".git"] : [];
  const inner = [...(await foldersWithOwnWork(open)), ...(await submodulesWithCommits(open.gitDir))];
  const folders = [...new Set([...replaced, ...changes.nested, ...inner])];
  if (folders.length > 0) return { commit, kept: ownWork(folders) };
  const operation = operationInProgress(open.gitDir);
  if (operation) return { commit, kept: `A ${operation} is under way in it. Finish or abort that.` };
  if (existsSync(join(open.gitDir, "locked")))
    return { commit, kept: 'It is locked. Run "git worktree unlock" on it.' };
  return { commit };
}

/** The folder is gone, but its git directory may be all that holds some commits. */
async function checkRemains({ branch }: Located, gitDir: string): Promise<Removal> {
  const place = { path: gitDir, gitDir, branch };
  const head = await git(place, ["symbolic-ref", "--quiet", "HEAD"], { allow: "any" });
  if (head.code === 1) return { kept: leftBranch(branch) };
  if (head.text === `refs/heads/${branch}` && !(await resolveCommit(place, "HEAD"))) await restoreBranch(place);
  const folders = await submodulesWithCommits(gitDir);
  return folders.length > 0 ? { kept: ownWork(folders) } : {};
}

async function remove(found: Located, message: string): Promise<Removal> {
  const { path } = found;
  const trash = `${path}.removing`;
  for (const leftover of [trash, stageOf(path)]) await removeFolder(leftover);
  if (!found.gitDir && hasFiles(path)) return remove(await repair(found), message);
  const { gitDir } = found;
  const used = gitDir !== undefined && isReady(gitDir);
  const removal = !used ? {} : await (existsSync(path) ? saveWork(found, message) : checkRemains(found, gitDir));
  if (removal.kept) return removal;
  // Rename it atomically, because a folder that a crash left half deleted would look like work to commit.
  if (existsSync(path)) renameSync(path, trash);
  if (gitDir) {
    await withLock(`worktrees of ${found.commonDir}`, async () => {
      await removeFolder(join(gitDir, READY));
      await removeFolder(gitDir);
    });
  }
  await removeFolder(trash);
  retire(path);
  return removal;
}

/** Commits what is left and removes the worktree, unless that could lose work. The branch stays. */
export async function removeWorktree(tree: Worktree, message: string): Promise<Removal> {
  const removal = await withLocated(tree, (found) => remove(found, message)).catch((error): Removal => {
    if (!(error instanceof WorkspaceError)) throw error;
    return existsSync(tree.path) ? { kept: error.message } : {};
  });
  const commit = removal.commit ?? (await resolveCommit(tree.repository, `refs/heads/${tree.branch}`).catch(() => {}));
  return commit ? { ...removal, commit } : removal;
}

// How a task catches up with a target that has moved.

import { shortCommit } from "../../protocol/describe-entry.js";
import type { TheirPush } from "../../protocol/forge-state.js";
import { inert } from "../../protocol/inert.js";
import type { TaskRecord } from "../../protocol/record.js";
import type { UnmarkedConflict } from "../../protocol/task.js";
import { rebaseMessage } from "../../task/commit-message.js";
import * as git from "../../workspace/index.js";
import { hasHistory, isAncestor } from "../../workspace/refs.js";
import { reword } from "../../workspace/reword.js";
import { landsAlone, refsOf, targetOf } from "./git-names.js";

export interface Synced {
  base: string;
  conflicts: string[];
  unmarked?: UnmarkedConflict[];
  incoming?: string;
  copies?: Record<string, string>;
  notes?: string[];
}

async function wasRewritten(
  task: TaskRecord,
  repository: string,
  base: string,
  onto: string,
  ref: string,
): Promise<boolean> {
  const { after, remoteUrl } = task.spec;
  if (ref === targetOf(task) && landsAlone(task)) return !(await isAncestor(repository, base, onto));
  // In a fleet the worker's clone and the user's checkout have different reflogs, and would disagree.
  if (remoteUrl !== undefined) return false;
  return git.baseWasReplaced(repository, { base, onto, ref, keptUnder: after && refsOf(after) });
}

/** Brings in `commit`, which the user called `onto`, or which is the target's. */
export async function syncWorktree(
  task: TaskRecord,
  tree: git.Worktree,
  commit: string,
  onto: string | undefined,
): Promise<Synced> {
  const { repository } = tree;
  const { head } = task;
  const base = await git.baseOfMove(repository, { base: task.base, included: task.spec.included, onto: commit });
  const byForge = task.purpose.type === "sync" && task.purpose.byForge;
  // "done --merge" and a pull request name the target by the commit that they compared with.
  const isTarget = onto === commit && task.purpose.type === "sync" && (!task.purpose.agent || byForge);
  const named = isTarget ? undefined : onto;
  const name = named ?? task.spec.target;
  const notes: string[] = [];
  let merge: { conflicts: string[] };
  if (await wasRewritten(task, repository, base, commit, named ?? (byForge ? commit : targetOf(task)))) {
    const ref = `${refsOf(task)}/before-sync-${head.slice(0, 12)}`;
    await git.keepRef(repository, ref, head);
    merge = await git.rebaseOnto(tree, { base, head, onto: commit }, rebaseMessage(task));
    notes.push(
      `The task's base is not in the history of ${name}, which was rewritten or squashed, so only its own change moves there. ` +
        `Its former commits are kept in ${ref}. If you had pushed them, the next push needs --force-with-lease.`,
    );
  } else {
    if ((await git.countBehind(repository, head, commit)) === 0) return { base: task.base, conflicts: [] };
    merge = await git.mergeInto(tree, commit, `Merge ${name} into ${tree.branch}`);
  }
  const target = named && task.spec.remoteUrl === undefined && (await git.resolveCommit(repository, targetOf(task)));
  if (target && !(await isAncestor(repository, commit, target))) {
    notes.push(
      `${named} has commits that ${task.spec.target} lacks. They are not in the task's diff, but a merge lands them too.`,
    );
  }
  return withUnmarked(tree, { task: head, incoming: commit }, { base: commit, ...merge, notes });
}

async function withUnmarked(
  tree: git.Worktree,
  sides: { task: string; incoming: string },
  synced: Synced,
): Promise<Synced> {
  const unmarked = await git.unmarkedConflicts(tree, synced.conflicts, sides);
  if (unmarked.length === 0) return synced;
  const paths = unmarked.map(({ path }) => path).join(", ");
  const note = `Git cannot mark the conflict in ${paths}, so see in the diff which side the agent keeps.`;
  return { ...synced, unmarked, notes: [...(synced.notes ?? []), note] };
}

/** Where the work starts that the task has not pushed, if people have dropped commits that came before. */
async function startAfterRewrite(
  repository: string,
  head: string,
  { commit, replaces }: TheirPush,
): Promise<string | undefined> {
  const start =
    replaces && (await hasHistory(repository, replaces)) && (await git.mergeBase(repository, head, replaces));
  return start && !(await isAncestor(repository, start, commit)) ? start : undefined;
}

/** Brings in what people pushed to the task's branch. What they dropped from it stays out. */
export async function takeIn(task: TaskRecord, tree: git.Worktree, theirs: TheirPush, base: string): Promise<Synced> {
  const { head } = task;
  const { commit } = theirs;
  const { repository } = tree;
  const sides = { task: head, incoming: commit };
  const now = await git.worktreeStatus(tree);
  const start = await startAfterRewrite(repository, head, theirs);
  // Edits made since the last commit would not survive a reset. With another head, this is a second try.
  if (start && !(now.dirty && now.head === head)) {
    const ref = `${refsOf(task)}/before-sync-${head.slice(0, 12)}`;
    await git.keepRef(repository, ref, head);
    const moved = start === head ? "" : ", and the task's unpushed work goes on top as one commit";
    const notes = [`Someone rewrote ${task.branch} in the remote${moved}. Its former commits are kept in ${ref}.`];
    if (start === head) return git.resetTo(tree, commit).then(() => ({ base, conflicts: [], notes }));
    const merge = await git.rebaseOnto(tree, { base: start, head, onto: commit }, rebaseMessage(task));
    return withUnmarked(tree, sides, { base, ...merge, notes });
  }
  if (now.dirty || ![head, commit].includes(now.head) || !(await isAncestor(repository, head, commit))) {
    const merge = await git.mergeInto(tree, commit, `Merge what was pushed to ${task.branch}`);
    return withUnmarked(tree, sides, { base, ...merge });
  }
  await git.resetTo(tree, commit);
  return { base, conflicts: [] };
}

/** For turns that were committed before the task was known to be for a forge, or by the agent itself. */
export async function makeInert(task: TaskRecord, tree: git.Worktree, commits: string[]): Promise<Synced> {
  const { base, head } = task;
  const copies = await reword(tree, { base, head, commits }, inert);
  for (const { n, commit } of task.turns)
    if (copies[commit]) await git.keepRef(tree.repository, `${refsOf(task)}/turn-${n}`, copies[commit]);
  const what = "would mention someone, close an issue, skip CI or give a command";
  const notes = commits.map(
    (commit) => `The message of ${shortCommit(commit)} ${what}, so a harmless copy takes its place.`,
  );
  return { base, conflicts: [], copies, notes };
}

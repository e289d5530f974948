// A task's branch and turns in the remote, for people to fetch. They follow the journal, and no worker reads its state from them.

import type { TaskRecord } from "../protocol/record.js";
import { refsOf } from "../supervisor/workspaces/git-names.js";
import { isAncestor } from "../workspace/refs.js";
import type { Clone } from "./clone.js";

export interface Publication {
  task: TaskRecord;
  /** The journal names it already, as the HEAD of `snapshot`. */
  head: string;
  snapshot: string;
  turn?: number;
  /** The branch is a pull request's, which gets only results that may be pushed. */
  keepBranch?: boolean;
  isOwner(): Promise<boolean>;
}

/**
 * Moves the branch only from a commit that this worker has seen it at while it owned the task, so a replaced worker
 * cannot undo its successor's push. Gives a remark when the branch holds someone else's commits, which it never overwrites.
 */
export async function publish(clone: Clone, publication: Publication): Promise<string | undefined> {
  const { task, head, snapshot, turn } = publication;
  const ref = `refs/heads/${task.branch}`;
  const turnRef = turn === undefined ? [] : [`${head}:${refsOf(task)}/turn-${turn}`];
  if (publication.keepBranch) return turnRef.length > 0 ? clone.push(turnRef).then(() => undefined) : undefined;
  const moveFrom = (tip = ""): Promise<void> =>
    clone.push([`${head}:${ref}`, ...turnRef], [`--force-with-lease=${ref}:${tip}`]);
  try {
    await moveFrom(task.turns.length > 0 ? task.head : undefined);
  } catch {
    const tip = await clone.branchTip();
    const holdsTip = (commit: string): Promise<boolean> => isAncestor(clone.path, tip ?? "", commit);
    // A branch at a commit from before the task is someone else's.
    if (tip === undefined || ((await holdsTip(snapshot)) && !(await holdsTip(task.base)))) {
      if (await publication.isOwner()) await moveFrom(tip);
    } else if (!(await isAncestor(clone.path, head, tip))) {
      return `The branch ${task.branch} holds commits that are not the task's, so it was left as it is.`;
    }
  }
  return undefined;
}

/** The tip of the branch, if a person has pushed commits to it on top of the task's. */
export async function pushedByHand(clone: Clone, head: string, snapshot: string): Promise<string | undefined> {
  const tip = await clone.branchTip();
  if (tip === undefined || tip === head || (await isAncestor(clone.path, tip, snapshot))) return undefined;
  return (await isAncestor(clone.path, head, tip)) ? tip : undefined;
}

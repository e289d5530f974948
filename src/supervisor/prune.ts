import type { PruneReport } from "../protocol/api.js";
import { messageOf } from "../protocol/errors.js";
import type { TaskRecord } from "../protocol/record.js";
import { hasEnded } from "../protocol/task.js";
import { keepsDaemon } from "../task/forge-work.js";
import type { CommandCore } from "./core.js";

async function reasonToKeep({ writer, housekeeping }: CommandCore, task: TaskRecord): Promise<string | undefined> {
  if (!task.cleaned || task.alerts.length > 0) return "It is still being cleaned up.";
  if (keepsDaemon(task)) return "Its forge has yet to be told how it ended.";
  for (const id of task.followers) {
    const follower = await writer.find(id);
    if (follower && !follower.released && !hasEnded(follower.state)) return `Task ${id} comes after it.`;
  }
  // What held its worktree back may have been settled since.
  return task.worktreeKept === undefined ? undefined : (await housekeeping.clean?.(task))?.kept;
}

/** Removes the tasks that have ended. Their branches stay. */
export async function prune(core: CommandCore): Promise<PruneReport> {
  const report: PruneReport = { removed: [], kept: [] };
  for (const task of await core.store.list({ states: ["completed", "stopped", "failed"] })) {
    const reason = await reasonToKeep(core, task).catch(messageOf);
    if (reason !== undefined) {
      report.kept.push({ id: task.id, reason });
      continue;
    }
    await core.housekeeping
      .forget(task)
      .catch((error: unknown) => core.log(`Pruning task ${task.id}: ${messageOf(error)}`));
    await core.writer.remove(task.id);
    report.removed.push(task.id);
  }
  return report;
}

// `--after`: a task learns how the one before it stands when it is taken up, and again whenever that one tells it.
import type { TaskRecord } from "../../protocol/record.js";
import type { Report } from "../../task/input.js";
import type { Core } from "../core.js";
import { persistently } from "../waiting.js";
import type { EffectContext } from "./context.js";

function reportOn(before: TaskRecord, commit: string): Report {
  // The commits of a task that was squashed or rebased, here or by a forge, are not in the target.
  const replaced =
    before.mergedBy === "squash" || before.mergedBy === "rebase" || before.pullRequest?.state === "merged";
  return {
    type: "predecessor",
    id: before.id,
    state: before.state,
    ok: before.result?.ok === true,
    commit: (replaced && before.merged) || commit,
    reason: before.reason,
  };
}

export async function follow({ core, task, signal, report }: EffectContext): Promise<void> {
  const id = task.spec.after?.id ?? "";
  const before = await persistently(core.clock, signal, () => core.writer.find(id));
  if (!before) throw new Error(`Task ${id}, which this one comes after, was pruned.`);
  await report(reportOn(before, before.head));
}

/** Telling twice does no harm, so this may be repeated after a crash. */
export async function tellFollowers(core: Core, task: TaskRecord, commit: string): Promise<void> {
  for (const id of task.followers) {
    const follower = await core.writer.find(id);
    if (follower?.spec.after?.id === task.id) await core.writer.write(id, reportOn(task, commit));
  }
}

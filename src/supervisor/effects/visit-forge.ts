import { pause } from "../../protocol/clock.js";
import type { Report } from "../../task/input.js";
import type { EffectContext } from "./context.js";

/** Polls for as long as the task has work at its forge. Only a visit keeps a fleet's worker, and not the wait between two. */
export async function visitForge({ core, owner, task, signal, busy }: EffectContext): Promise<void> {
  // What has happened at the forge is recorded even if the task has moved on meanwhile.
  const report = (input: Report): Promise<void> => owner.report(input, new AbortController().signal);
  while (core.forges && !signal.aborted) {
    const env = core.environments.of(task.id);
    const waitMs = await busy(core.forges.visit({ core, taskId: task.id, env, signal, report }));
    const polled = new AbortController();
    // A new environment may hold the token that was missing.
    const stopListening = core.environments.onChange(task.id, () => polled.abort());
    if (core.environments.of(task.id) === env)
      await pause(core.clock, waitMs, AbortSignal.any([signal, polled.signal]));
    stopListening();
  }
}

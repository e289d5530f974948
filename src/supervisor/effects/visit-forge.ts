import { pause } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/errors.js";
import type { Report } from "../../task/input.js";
import type { EffectContext } from "./context.js";

const PAUSE_AFTER_FAILURE_MS = 5000;

/** Polls for as long as the task has work at its forge. Only a visit keeps a fleet's worker, and not the wait between two. */
export async function visitForge({ core, owner, task, signal, busy }: EffectContext): Promise<void> {
  // What has happened at the forge is recorded even if the task has moved on meanwhile.
  const report = (input: Report): Promise<void> => owner.report(input, new AbortController().signal);
  while (core.forges && !signal.aborted) {
    const env = core.environments.of(task.id);
    const visit = core.forges.visit({ core, taskId: task.id, env, signal, report });
    // Only a failing store gets here, and that must neither end the polling nor fail the task's turn.
    const waitMs = await busy(visit).catch((error: unknown) => {
      core.log(`Task ${task.id}, forge: ${messageOf(error)}`);
      return PAUSE_AFTER_FAILURE_MS;
    });
    const polled = new AbortController();
    // A new environment may hold the token that was missing.
    const stopListening = core.environments.onChange(task.id, () => polled.abort());
    if (core.environments.of(task.id) === env)
      await pause(core.clock, waitMs, AbortSignal.any([signal, polled.signal]));
    stopListening();
  }
}

import type { ComponentChildren } from "preact";
import type { Task } from "../../src/protocol/task.js";
import { troubleOf } from "../data/needs.js";
import { QUEUE_STEPS } from "../parts/status.js";
import { inPageWords } from "../text/advice.js";
import { firstLine } from "../text/format.js";

/** What a person should know of the task as it is now, before acting on it. `said` is on the screen already. */
export function Standing({ task, said }: { task: Task; said?: string }): ComponentChildren {
  const trouble = troubleOf(task) ?? task.problem;
  const forge = task.forgeProblem?.text ?? task.forgeHeld;
  const warnings = [trouble, forge && !trouble?.endsWith(forge) ? forge : undefined];
  return (
    <>
      {warnings.map(
        (text) =>
          text &&
          !(said && text.endsWith(said)) && (
            <p class="banner warn standing">{firstLine(inPageWords(text).replace(/\s+/g, " "))}</p>
          ),
      )}
      {task.waitingSteers?.map((text) => (
        <p class="banner warn standing">
          The agent has not had “{firstLine(text)}”. It goes with the next Continue, and holds a merge until then.
        </p>
      ))}
      {task.publishing && (
        <p class="banner standing" role="status">
          Pushing it to its pull request.
        </p>
      )}
      {task.queued && (
        <p class="banner standing" role="status">
          In the merge queue: {QUEUE_STEPS[task.queued.step]}.
        </p>
      )}
    </>
  );
}

import type { ComponentChildren } from "preact";
import type { Task } from "../../src/protocol/task.js";
import { troubleOf } from "../data/needs.js";
import { QUEUE_STEPS } from "../parts/status.js";
import { inPageWords } from "../text/advice.js";
import { firstLine } from "../text/format.js";

/** What a person should know of the task as it is now, before acting on it. `said` is on the screen already. */
export function Standing({ task, said }: { task: Task; said?: string }): ComponentChildren {
  const trouble = troubleOf(task) ?? task.problem;
  return (
    <>
      {trouble && !(said && trouble.endsWith(said)) && (
        <p class="banner warn standing">{firstLine(inPageWords(trouble))}</p>
      )}
      {task.waitingSteers?.map((text) => (
        <p class="banner warn standing">
          The agent has not had “{firstLine(text)}”. It goes with the next Continue, and holds a merge until then.
        </p>
      ))}
      {task.queued && (
        <p class="banner standing" role="status">
          In the merge queue: {QUEUE_STEPS[task.queued.step]}.
        </p>
      )}
    </>
  );
}

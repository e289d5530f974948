import type { ComponentChildren, VNode } from "preact";
import type { Task } from "../../src/protocol/task.js";
import { needOf, troubleOf } from "../data/needs.js";
import { QUEUE_STEPS } from "../parts/status.js";
import { inPageWords } from "../text/advice.js";
import { Clipped } from "../text/code.js";
import { firstLine } from "../text/format.js";
import { readable } from "../text/visible.js";

const WARNING_CHARS = 320;

/** What a person should know of the task as it is now, before acting on it. `said` is on the screen already. */
export function Standing({ task, said }: { task: Task; said?: string }): ComponentChildren {
  const trouble = troubleOf(task) ?? task.problem;
  const forge = task.forgeProblem?.text ?? task.forgeHeld;
  const warnings = [trouble, forge && !trouble?.endsWith(forge) ? forge : undefined];
  const warning = (text: string): VNode =>
    // The proof has the whole of a doubt.
    text === trouble && needOf(task)?.need === "doubtful" ? (
      <p class="banner warn standing brief">{firstLine(text)}</p>
    ) : (
      <p class="banner warn standing">
        <Clipped text={inPageWords(text, task).replace(/\s+/g, " ")} limit={WARNING_CHARS} show={readable} />
      </p>
    );
  return (
    <>
      {warnings.map((text) => text && !(said && text.endsWith(said)) && warning(text))}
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

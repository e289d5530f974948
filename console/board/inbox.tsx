import type { ComponentChildren, VNode } from "preact";
import type { Task } from "../../src/protocol/task.js";
import { dismiss, type Need } from "../data/needs.js";
import { Icon } from "../parts/status.js";
import { Windowed } from "../parts/windowed.js";
import { firstLine } from "../text/format.js";
import { useTickets } from "./answers.js";
import { canTick, MergeBar, MergeRefusals, Tick, TickAll } from "./merge-several.js";
import { NeedRow } from "./rows.js";
import { Tickets } from "./ticket.js";

export const WHOLE_TASKS = 100;

function controlOf(need: Need): ComponentChildren {
  const { task } = need;
  if (task.state !== "failed") return canTick(need) && <Tick task={task} />;
  return (
    <button type="button" class="quiet" title="Dismiss" data-guarded onClick={() => dismiss(task)}>
      <Icon shape="bad" label={`Dismiss: ${firstLine(task.prompt)}`} />
    </button>
  );
}

/** All that needs the user, worst first. */
export function Inbox({ all, needs }: { all: Task[]; needs: Need[] }): VNode {
  const tickets = useTickets(all);
  const waiting = needs.length + tickets.filter(({ state }) => state === "pending").length;
  return (
    <section class="inbox" aria-labelledby="inbox">
      <div class="section-head">
        <h2 id="inbox">Inbox</h2>
        <span class="dim">{waiting > 0 ? waiting.toLocaleString("en") : "Nothing waits for you."}</span>
        <TickAll needs={needs} />
      </div>
      <MergeRefusals />
      <Tickets tickets={tickets} namesTask />
      {needs.length > 0 && (
        <div class="needs">
          <Windowed
            items={needs}
            size={40}
            height={() => 53}
            whole={needs.length <= WHOLE_TASKS}
            row={(need) => (
              <NeedRow key={need.task.id} {...need}>
                {controlOf(need)}
              </NeedRow>
            )}
          />
        </div>
      )}
      <MergeBar needs={needs} />
    </section>
  );
}

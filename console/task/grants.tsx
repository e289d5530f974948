import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Task } from "../../src/protocol/task.js";
import { get, post } from "../data/api.js";
import { Refusal, useAction } from "../parts/action.js";
import { exact } from "../text/visible.js";

/** The rules that "always" has granted to this task, and to its repository. */
export function Grants({ task }: { task: Task }): ComponentChildren {
  const [shared, setShared] = useState<string[]>([]);
  const { busy, error, run } = useAction();
  const granting = task.tickets.filter(({ grants }) => grants?.length);
  useEffect(() => {
    if (!task.remoteUrl) get<string[]>(`/tasks/${task.id}/grants`).then(setShared, () => {});
  }, [task.id, granting.length]);
  const own = granting.flatMap(({ reply, grants = [] }) =>
    reply && "approve" in reply && reply.scope === "repository" ? [] : grants,
  );
  if (own.length + shared.length === 0) return null;
  const revoke = (rule: string): unknown =>
    run(() => post<string[]>(`/tasks/${task.id}/revoke`, { rule }).then(setShared));
  return (
    <section>
      <h2>Always allowed</h2>
      <ul class="plain-list">
        {own.map((rule) => (
          <li>
            <code>{exact(rule)}</code> <span class="dim">for this task</span>
          </li>
        ))}
        {shared.map((rule) => (
          <li key={rule}>
            <code>{exact(rule)}</code> <span class="dim">for the repository</span>
            <button type="button" class="link" data-guarded disabled={busy} onClick={() => revoke(rule)}>
              Withdraw
            </button>
          </li>
        ))}
      </ul>
      <Refusal error={error} />
    </section>
  );
}

// The controls of a ticket.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Reply, Task, Ticket } from "../../src/protocol/task.js";
import { canGrant, TICKET_KINDS } from "../../src/protocol/ticket-kinds.js";
import { post } from "../data/api.js";
import { tasks } from "../data/board.js";
import { storedObservable, useObservable } from "../data/observable.js";
import { Refusal, useAction } from "../parts/action.js";
import { firstLine } from "../text/format.js";
import { exact, readable } from "../text/visible.js";

function Grants({ rules }: { rules: string[] }): ComponentChildren {
  if (rules.length === 0) return null;
  // A rule that ends in a digest stands for the request that is shown above.
  const whole = rules.length === 1 && / #[0-9a-f]+\)$/.test(rules[0] ?? "");
  return (
    <p class="dim grants">
      “Always” grants this task:{" "}
      {whole ? "this exact request" : rules.flatMap((rule) => [<code>{exact(rule)}</code>, " "])}
    </p>
  );
}

const exactRules = ({ wouldGrant = [] }: Ticket): string => wouldGrant.join(" ");
const isExact = (ticket: Ticket, rule: string): boolean => rule.trim() === exactRules(ticket);

/** A fleet keeps no grants for a repository. */
function scopesOf({ taskId }: Ticket): ("task" | "repository")[] {
  return tasks.value.get(taskId)?.remoteUrl ? ["task"] : ["task", "repository"];
}

/** The tickets that the user has begun to answer. They stay when they close, until they are dismissed. */
const begun = storedObservable<string[]>("begun tickets", []);

/** Open tickets, and those that closed under the user's hands, oldest first. */
export function useTickets(of: Task[]): Ticket[] {
  const ids = useObservable(begun);
  return of
    .flatMap((task) => task.tickets.filter(({ id, state }) => state === "pending" || ids.includes(id)))
    .sort((a, b) => a.openedAt - b.openedAt);
}

function fateOf({ reply, answeredBy, voidReason }: Ticket): string {
  if (!reply) return `This ticket needs no answer any more: ${voidReason}`;
  const [was, words] =
    "approve" in reply ? ["approved"] : "deny" in reply ? ["denied", reply.reason] : ["answered", reply.answer];
  const quoted = words ? `: “${firstLine(words)}”` : "";
  return `This ticket was already ${was} by ${answeredBy}${quoted}. That answer counts, and no later one does.`;
}

export function Answers({ ticket }: { ticket: Ticket }): VNode {
  const { replies } = TICKET_KINDS[ticket.kind];
  const { busy, error, run } = useAction();
  const draft = storedObservable(`reply ${ticket.id}`, "");
  const text = useObservable(draft);
  const [denying, setDenying] = useState(text !== "");
  // Null until the user asks for a wider rule.
  const ruleDraft = storedObservable<string | null>(`rule ${ticket.id}`, null);
  const rule = useObservable(ruleDraft);
  // Other controls take the place of the one that was pressed, so the focus goes to their field or else to the ticket.
  const input = useRef<HTMLInputElement>(null);
  const pressedIn = useRef<HTMLElement | null>(null);
  useLayoutEffect(() => {
    if (pressedIn.current) (input.current ?? pressedIn.current).focus();
    pressedIn.current = null;
  });
  const swap =
    (change: () => void) =>
    ({ currentTarget }: Event): void => {
      pressedIn.current = (currentTarget as Element).closest("article");
      change();
    };

  const closed = ticket.state !== "pending";
  const off = busy || closed;
  const begin = (): void => begun.set([...new Set([...begun.value, ticket.id])]);
  const leave = (): void => {
    draft.set("");
    ruleDraft.set(null);
    begun.set(begun.value.filter((id) => id !== ticket.id));
  };

  const send =
    (reply: Reply) =>
    (event: Event): void => {
      event.preventDefault();
      begin();
      void run(async () => {
        await post(`/tickets/${encodeURIComponent(ticket.id)}/reply`, reply);
        if (draft.value === text) leave();
      });
    };
  const field = {
    value: text,
    onFocus: begin,
    onInput(event: Event): void {
      begin();
      draft.set((event.target as HTMLInputElement).value);
    },
  };

  // It is no form, so that Enter in the rule's field grants nothing.
  const wider = (rule: string): VNode => (
    <div key="wider" class="buttons">
      <input
        ref={input}
        class="rule"
        aria-label="Rule to allow"
        value={rule}
        spellcheck={false}
        autocapitalize="off"
        onInput={(event) => ruleDraft.set(event.currentTarget.value)}
      />
      {scopesOf(ticket).map((scope) => (
        <button
          type="button"
          data-guarded
          disabled={off || !rule.trim()}
          onClick={send({ approve: true, always: true, scope, rule: isExact(ticket, rule) ? undefined : rule.trim() })}
        >
          Allow for this {scope}
        </button>
      ))}
      <button
        type="button"
        data-guarded="clicks"
        disabled={off}
        onClick={swap(() => (text ? ruleDraft.set(null) : leave()))}
      >
        Cancel
      </button>
    </div>
  );
  const widen = (): void => {
    begin();
    ruleDraft.set(ticket.suggestedRule ?? exactRules(ticket));
  };

  const controls = (): VNode => {
    if (rule !== null) return wider(rule);
    if (replies.includes("answer")) {
      return (
        <form class="buttons" onSubmit={send({ answer: text })}>
          <textarea {...field} rows={1} aria-label="Your answer" placeholder="Your answer" data-key="r" />
          <button type="submit" class="primary" disabled={off || !text.trim()}>
            Answer
          </button>
          <button type="button" data-guarded disabled={off} onClick={send({ deny: true })}>
            Let the agent decide
          </button>
        </form>
      );
    }
    if (denying) {
      return (
        <form key="deny" class="buttons" onSubmit={send({ deny: true, reason: text.trim() || undefined })}>
          <input {...field} ref={input} aria-label="Reason" placeholder="Why, or what to do instead (optional)" />
          <button type="submit" class="danger" data-guarded disabled={off}>
            {ticket.kind === "plan" ? "Ask for another plan" : "Deny"}
          </button>
          <button
            type="button"
            disabled={off}
            onClick={swap(() => {
              setDenying(false);
              if (!text) leave();
            })}
          >
            Cancel
          </button>
        </form>
      );
    }
    return (
      <div class="buttons">
        <button
          type="button"
          class="primary"
          data-key="a"
          data-guarded
          disabled={off}
          onClick={send({ approve: true })}
        >
          Approve
        </button>
        <button type="button" data-key="d" data-guarded="clicks" disabled={off} onClick={swap(() => setDenying(true))}>
          {ticket.kind === "plan" ? "Ask for changes…" : "Deny…"}
        </button>
        {canGrant(ticket) && (
          <button
            type="button"
            data-key="A"
            data-guarded
            disabled={off}
            onClick={send({ approve: true, always: true })}
          >
            Always allow
          </button>
        )}
        {(canGrant(ticket) || ticket.suggestedRule) && (
          <button type="button" data-guarded="clicks" disabled={off} onClick={swap(widen)}>
            Allow more…
          </button>
        )}
        <Grants rules={ticket.wouldGrant ?? []} />
      </div>
    );
  };
  return (
    <>
      {controls()}
      {closed && !busy ? (
        <div class="banner warn" role="alert">
          <p>{readable(fateOf(ticket))}</p>
          <button type="button" onClick={leave}>
            Dismiss
          </button>
        </div>
      ) : (
        <Refusal error={error} />
      )}
    </>
  );
}

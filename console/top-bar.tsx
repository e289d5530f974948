import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { TICKET_KINDS } from "../src/protocol/ticket-kinds.js";
import { NewTask } from "./board/new-task.js";
import { addressOf } from "./board/rows.js";
import { connection, tasks } from "./data/board.js";
import { useNeeds } from "./data/needs.js";
import { storedObservable, useObservable } from "./data/observable.js";
import { KEYS } from "./keys.js";
import { type Notice, notifying, toggleNotifications, useNotifications } from "./notifications.js";
import { Dialog } from "./parts/dialog.js";
import { Menu } from "./parts/menu.js";
import { firstLine } from "./text/format.js";

const theme = storedObservable("theme", "system");
const NEXT_THEME: Record<string, string> = { system: "light", light: "dark", dark: "system" };

function Waiting(): VNode {
  const results = useNeeds().map(({ task, kind }) => ({
    tag: `${task.id} ${kind.label} ${task.result?.commit}`,
    title: kind.label,
    body: firstLine(task.prompt),
    address: addressOf(task),
  }));
  const tickets = [...tasks.value.values()].flatMap((task) =>
    task.tickets
      .filter(({ state }) => state === "pending")
      .map(({ id, kind }) => ({
        tag: id,
        title: `${TICKET_KINDS[kind].title} waits`,
        body: firstLine(task.prompt),
        address: addressOf(task),
      })),
  );
  const notices: Notice[] = [...tickets, ...results];
  useNotifications(notices);
  const waiting = notices.length;
  useLayoutEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) baton` : "baton";
  }, [waiting]);
  return (
    <span role="status">
      {waiting > 0 && (
        <span class="badge">
          {waiting}
          <span class="wide-only"> waiting</span>
        </span>
      )}
    </span>
  );
}

function Close({ onClose }: { onClose(): void }): VNode {
  return (
    <div class="buttons end">
      <button type="button" onClick={onClose}>
        Close
      </button>
    </div>
  );
}

function Keys({ onClose }: { onClose(): void }): VNode {
  return (
    <Dialog title="Keys" onClose={onClose}>
      <dl class="facts keys">
        {KEYS.map(([keys, meaning]) => [
          <dt>
            {keys.split(" ").map((key) => (
              <kbd>{key}</kbd>
            ))}
          </dt>,
          <dd>{meaning}</dd>,
        ])}
      </dl>
      <Close onClose={onClose} />
    </Dialog>
  );
}

export function TopBar({ page }: { page: string | undefined }): VNode {
  const state = useObservable(connection);
  const notifies = useObservable(notifying);
  const chosen = useObservable(theme);
  useLayoutEffect(() => document.documentElement.setAttribute("data-theme", chosen), [chosen]);
  const [dialog, setDialog] = useState<"task" | "keys" | "blocked">();
  const close = (): void => setDialog(undefined);
  return (
    <>
      <header class="top">
        <a href="#/" class="home" data-key="g">
          <img src="/assets/icon.svg" alt="" width="20" height="20" />
          baton
          {state !== "opening" && <Waiting />}
        </a>
        <a href="#/spending" class="page-link" aria-current={page === "spending" ? "page" : undefined}>
          Spending
        </a>
        <Menu label="View" quiet>
          <button type="button" onClick={() => theme.set(NEXT_THEME[chosen] ?? "system")}>
            Theme <span class="dim">{chosen}</span>
          </button>
          <button type="button" onClick={async () => (await toggleNotifications()) || setDialog("blocked")}>
            Notifications <span class="dim">{notifies ? "on" : "off"}</span>
          </button>
          <button type="button" data-key="?" onClick={() => setDialog("keys")}>
            Keys <kbd>?</kbd>
          </button>
        </Menu>
        <button type="button" data-key="n" onClick={() => setDialog("task")}>
          New task
        </button>
        {state === "lost" && (
          <p class="lost" role="alert">
            The daemon does not answer. Reconnecting… If it has exited, <code>baton console</code> starts it.
          </p>
        )}
      </header>
      {dialog === "task" && <NewTask onClose={close} />}
      {dialog === "keys" && <Keys onClose={close} />}
      {dialog === "blocked" && (
        <Dialog title="Notifications are blocked" onClose={close}>
          <p>Allow them for this address in the browser's settings. They need loopback or HTTPS.</p>
          <Close onClose={close} />
        </Dialog>
      )}
    </>
  );
}

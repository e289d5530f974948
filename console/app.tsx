import type { VNode } from "preact";
import { Board } from "./board/board.js";
import { connection } from "./data/board.js";
import { Observable, useObservable } from "./data/observable.js";
import { strayText } from "./keys.js";
import { RacePage } from "./race/race-page.js";
import { SpendingPage } from "./spending/spending-page.js";
import { TaskPage } from "./task/task-page.js";
import { TopBar } from "./top-bar.js";

const address = new Observable(location.hash);
window.addEventListener("hashchange", () => {
  window.scrollTo(0, 0);
  address.set(location.hash);
});

function StrayText(): VNode | null {
  const text = useObservable(strayText);
  if (!text) return null;
  return (
    <aside class="banner warn stray" aria-label="Typed outside a field">
      <p>
        Typed outside a field, and not sent. <kbd>Esc</kbd> turns the keys back on.
      </p>
      <pre class="code verbatim">{text}</pre>
      <button type="button" onClick={() => strayText.set("")}>
        Discard
      </button>
    </aside>
  );
}

function SignedOut({ spent }: { spent: boolean }): VNode {
  return (
    <main class="empty">
      <h1>{spent ? "This link is used up" : "This browser is not signed in"}</h1>
      <p>
        {spent && "A link works once, for five minutes. "}Run <code>baton console</code> in a terminal for a new link.
      </p>
    </main>
  );
}

export function App(): VNode {
  const [, page, id, tab] = useObservable(address).split("/");
  const state = useObservable(connection);
  if (state === "signed-out") return <SignedOut spent={page === "spent"} />;
  const content = (): VNode => {
    if (page === "task" && id) return <TaskPage key={id} id={id} tab={tab} />;
    if (page === "race" && id) return <RacePage key={id} group={id} />;
    return page === "spending" ? <SpendingPage /> : <Board />;
  };
  return (
    <>
      <TopBar page={page} />
      {state !== "opening" && content()}
      <StrayText />
    </>
  );
}

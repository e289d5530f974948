// The keyboard. `data-stop` marks what j and k move between, and `data-key` the control that a key presses:
// one inside the focused `data-item`, or else one that is in no item. A key only focuses a control that is
// `data-guarded`, unless it is guarded only against "clicks".
import { Observable } from "./data/observable.js";

export const KEYS = [
  ["j k", "Next and previous ticket, task, tool call or line"],
  ["Enter", "Open it, or comment on the line"],
  ["a A", "Then Enter: approve, or always allow, the focused ticket"],
  ["d r", "Deny the focused ticket, answer the focused question"],
  ["x", "Choose the focused result to merge, or mark the file as seen"],
  ["g", "Go to the inbox and the board"],
  ["n", "New task"],
  ["/", "Filter the board"],
  ["1 2 3", "Transcript, changes, agents"],
  ["c", "Write to the agent"],
  ["m", "Merge the task, or the chosen ones, after a confirmation"],
  ["Ctrl+Enter", "Send what you wrote"],
  ["Esc", "Leave a field or a dialog"],
] as const;

const FIELDS = "input:not([type=checkbox]), textarea, select";
/** Keys that follow each other within this time may be one word. */
const WORD_MS = 1000;

/** What was typed while no field had the focus. */
export const strayText = new Observable("");
/** The user is writing, so keys are text wherever the focus has gone. */
let writing = false;
/** The last keys that were taken as commands. */
let word = { text: "", at: 0 };
let tabbed = false;
/** The stops as they were when one last had the focus. */
let place: { stops: HTMLElement[]; index: number } | undefined;

const allStops = (): HTMLElement[] => [...document.querySelectorAll<HTMLElement>("[data-stop]")];
const focusedStop = (): HTMLElement => document.activeElement?.closest("[data-stop]") as HTMLElement;

function stopWriting(): void {
  writing = false;
  word.text = "";
}

function rememberPlace(): void {
  const stop = focusedStop();
  const stops = stop && allStops();
  place = stop ? { stops, index: stops.indexOf(stop) } : undefined;
}

/** The neighbour of a stop that went away while it had the focus. */
function besideLostStop(stops: HTMLElement[], step: 1 | -1): HTMLElement | undefined {
  if (!place || place.stops[place.index]?.isConnected) return undefined;
  const before = place.stops.slice(0, place.index).findLast((stop) => stop.offsetParent);
  return step > 0 ? stops[before ? stops.indexOf(before) + 1 : 0] : before;
}

/** The first stop on the screen. After a control that is no stop, such as a tick, it is the first that follows that. */
function firstInSight(stops: HTMLElement[]): HTMLElement | undefined {
  const inSight = stops.filter((stop) => stop.getBoundingClientRect().top >= 0);
  const follows = (stop: HTMLElement): unknown =>
    (document.activeElement?.compareDocumentPosition(stop) ?? 0) & Node.DOCUMENT_POSITION_FOLLOWING;
  return inSight.find(follows) ?? inSight[0];
}

function move(step: 1 | -1): void {
  const stops = allStops().filter((stop) => stop.offsetParent);
  const current = stops.indexOf(focusedStop());
  const next = current < 0 ? (besideLostStop(stops, step) ?? firstInSight(stops)) : stops[current + step];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

function controlFor(key: string, focused: Element): HTMLElement | undefined {
  const owner = focused.closest("[data-item]");
  return [...document.querySelectorAll<HTMLElement>("[data-key]")].find(
    (control) => control.dataset.key === key && [owner, null].includes(control.closest("[data-item]")),
  );
}

/** Gives whether the key was a command. */
function obey({ key, repeat }: KeyboardEvent, target: HTMLElement): boolean {
  if (document.querySelector("dialog[open]")) return false;
  if (key === "j" || key === "k") {
    move(key === "j" ? 1 : -1);
    return true;
  }
  const control = controlFor(key, target);
  if (control?.matches(`${FIELDS}, [data-guarded=true]`)) control.focus();
  else if (!repeat) control?.click();
  return control !== undefined;
}

function onKeyInField(event: KeyboardEvent, field: HTMLElement): void {
  if (event.key.length === 1) writing = true;
  if (event.key === "Escape" && !field.closest("dialog")) {
    field.blur();
    field.closest<HTMLElement>("[data-stop]")?.focus();
  }
  const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey || field.matches("input"));
  const submit = sends && field.closest("form")?.querySelector<HTMLButtonElement>("[type=submit]");
  if (!submit) return;
  event.preventDefault();
  if (event.repeat || submit.disabled) return;
  stopWriting();
  submit.click();
}

function onKeyElsewhere(event: KeyboardEvent, target: HTMLElement): void {
  const { key, repeat, timeStamp } = event;
  if (key === "Enter" && (repeat || writing)) event.preventDefault();
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    if (!repeat && !writing) target.closest("form")?.querySelector<HTMLElement>("[type=submit]")?.click();
  }
  if (key.length > 1 || event.ctrlKey || event.metaKey || event.altKey) return;
  // A space presses a button, but one that follows a letter is more likely to end a word.
  if (key === " " && !writing && (tabbed || !target.matches("[data-guarded]"))) return;
  event.preventDefault();
  word = { text: (timeStamp - word.at < WORD_MS ? word.text : "") + key, at: timeStamp };
  if (!writing && obey(event, target)) return;
  strayText.set(strayText.value + (writing ? key : word.text));
  writing = true;
}

function onKey(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.isComposing || event.defaultPrevented) return;
  if (target.matches(FIELDS)) onKeyInField(event, target);
  else onKeyElsewhere(event, target);
  tabbed = event.key === "Tab";
}

export function followKeys(): void {
  document.addEventListener("keydown", onKey);
  document.addEventListener("focusin", rememberPlace);
  document.addEventListener(
    "keydown",
    ({ key, ctrlKey, metaKey, target }) => {
      const leavesComment = key === "Enter" && (ctrlKey || metaKey) && (target as Element).closest(".comment");
      if (key === "Escape" || key === "Tab" || leavesComment) stopWriting();
    },
    { capture: true },
  );
  // Whoever sends with the mouse may well go on typing.
  document.addEventListener("pointerdown", ({ target }) => {
    if (!(target as Element).closest("[type=submit]")) stopWriting();
  });
}

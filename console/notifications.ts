// A notification of the browser's for each new thing that waits, while no tab of the console has the user's eye.
import { useEffect, useRef } from "preact/hooks";
import { storedObservable } from "./data/observable.js";

export interface Notice {
  /** The same in every tab, so that the browser shows it once. */
  tag: string;
  title: string;
  body: string;
  address: string;
}

/** More than this at once become one notification. */
const MAX_NOTICES = 3;

export const notifying = storedObservable("notifications", false);

/** Gives whether the browser allows what was asked. */
export async function toggleNotifications(): Promise<boolean> {
  const wanted = !notifying.value;
  const allowed = !wanted || ("Notification" in window && (await Notification.requestPermission()) === "granted");
  notifying.set(wanted && allowed);
  return allowed;
}

function show({ title, address, ...options }: Notice): void {
  try {
    const notification = new Notification(title, options);
    notification.onclick = () => {
      window.focus();
      location.hash = address;
      notification.close();
    };
  } catch {
    // A phone's browser shows them only from a service worker, so the switch must not claim otherwise.
    notifying.set(false);
  }
}

/** What waits already when the page opens is no news. */
export function useNotifications(notices: Notice[]): void {
  const known = useRef(new Set(notices.map(({ tag }) => tag)));
  useEffect(() => {
    const fresh = notices.filter(({ tag }) => !known.current.has(tag));
    known.current = new Set(notices.map(({ tag }) => tag));
    if (!notifying.value || document.hasFocus()) return;
    const summary = { tag: "several", title: `${fresh.length} things wait for you`, body: "", address: "#/" };
    for (const notice of fresh.length > MAX_NOTICES ? [summary] : fresh) show(notice);
  });
}

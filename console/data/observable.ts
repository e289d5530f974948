import { useLayoutEffect, useReducer } from "preact/hooks";

/** A value that components can follow. Setting it tells them, even if it is the same object. */
export class Observable<T> {
  readonly #listeners = new Set<() => void>();
  #value: T;

  constructor(value: T) {
    this.#value = value;
  }

  get value(): T {
    return this.#value;
  }

  set(value: T): void {
    this.#value = value;
    for (const listener of this.#listeners) listener();
  }

  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useObservable<T>(observable: Observable<T>): T {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => observable.listen(redraw), [observable]);
  return observable.value;
}

const stored = new Map<string, Observable<unknown>>();

/** A value that outlives a reload: in this tab, or with `localStorage` in this browser. */
export function storedObservable<T>(
  key: string,
  initial: T,
  area: "sessionStorage" | "localStorage" = "sessionStorage",
): Observable<T> {
  const known = stored.get(key);
  if (known) return known as Observable<T>;
  const observable = new Observable(initial);
  stored.set(key, observable);
  const read = (): void =>
    unlessDenied(() => observable.set(JSON.parse(window[area].getItem(key) ?? "null") ?? initial));
  read();
  if (area === "localStorage") window.addEventListener("storage", (event) => event.key === key && read());
  observable.listen(() => unlessDenied(() => window[area].setItem(key, JSON.stringify(observable.value))));
  return observable;
}

export function unlessDenied(use: () => void): void {
  try {
    use();
  } catch {
    // Storage can be full or switched off. The value then lasts as long as the page.
  }
}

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

/** A value that outlives its tab, and is the same in all tabs. With `sessionStorage` it only outlives a reload. */
export function storedObservable<T>(
  key: string,
  initial: T,
  area: "sessionStorage" | "localStorage" = "localStorage",
): Observable<T> {
  const known = stored.get(key);
  if (known) return known as Observable<T>;
  const observable = new Observable(initial);
  stored.set(key, observable);
  const empty = JSON.stringify(initial);
  // What was read is never written back, because another tab may have typed on meanwhile.
  let saved = empty;
  const read = (): void => {
    const text = window[area].getItem(key) ?? empty;
    if (text === saved) return;
    saved = text;
    observable.set(JSON.parse(text));
  };
  const write = (): void => {
    const text = JSON.stringify(observable.value);
    if (text === saved) return;
    saved = text;
    if (text === empty) window[area].removeItem(key);
    else window[area].setItem(key, text);
  };
  unlessDenied(read);
  if (area === "localStorage") window.addEventListener("storage", (event) => event.key === key && unlessDenied(read));
  observable.listen(() => unlessDenied(write));
  return observable;
}

export function unlessDenied(use: () => void): void {
  try {
    use();
  } catch {
    // Storage can be full or switched off. The value then lasts as long as the page.
  }
}

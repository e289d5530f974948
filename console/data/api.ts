import { createParser } from "eventsource-parser";
import { BatonError } from "../../src/protocol/errors.js";
import { routesRoot } from "./scope.js";

/** The daemon sends a heartbeat every 15 s. */
const SILENCE_MS = 45_000;
const RETRY_MS = 1000;

async function request(path: string, init: RequestInit): Promise<Response> {
  const response = await fetch(routesRoot() + path, init).catch(() => {
    const doubt = init.method === "POST" ? " Look whether it took effect before you try again." : "";
    throw new BatonError("unreachable", `The daemon did not answer.${doubt}`);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new BatonError(error?.code ?? "internal", error?.message ?? `The daemon answered ${response.status}.`);
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return (await request(path, { signal })).json();
}

export async function post<T>(path: string, body: object = {}, signal?: AbortSignal): Promise<T> {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body), signal })).json();
}

/** The events of one connection, in the batches in which they arrive. */
export async function* events<T>(path: string, signal: AbortSignal): AsyncGenerator<T[]> {
  const connection = new AbortController();
  const response = await request(path, { signal: AbortSignal.any([signal, connection.signal]) });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const batch: T[] = [];
  const parser = createParser({ onEvent: ({ data }) => batch.push(JSON.parse(data)) });
  try {
    while (reader) {
      const silence = setTimeout(() => connection.abort(), SILENCE_MS);
      const { value } = await reader.read().finally(() => clearTimeout(silence));
      if (value === undefined) return;
      parser.feed(value);
      yield batch.splice(0);
    }
  } finally {
    connection.abort();
  }
}

/** Does the work again whenever it ends or fails, until the signal aborts. */
export async function persistently(
  signal: AbortSignal,
  work: () => Promise<void>,
  onEnd?: (error?: unknown) => void,
): Promise<void> {
  while (!signal.aborted) {
    const error = await work().catch((failure: unknown) => failure);
    if (signal.aborted) return;
    onEnd?.(error);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

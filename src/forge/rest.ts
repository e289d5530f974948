// Requests to a forge's REST API: conditional, paged and bounded, with each failure as a `ForgeError`.
import * as z from "zod";
import { fetchIn } from "../http/fetch.js";
import { clip } from "../protocol/clip.js";
import type { Environment } from "../protocol/environment.js";
import { messageOf } from "../protocol/errors.js";
import type { ForgeAccess } from "./forge.js";
import { ForgeError } from "./forge-error.js";

export const REQUEST_TIMEOUT_MS = 30_000;
const MAX_PAGES = 200;
const MAX_REPLY_BYTES = 32 * 1024 * 1024;
const MAX_CACHED_CHARS = 16 * 1024 * 1024;
const MAX_COMPLAINT_CHARS = 500;
const MINUTE_MS = 60_000;
const MAX_OUTAGE_WAIT_MS = 5 * MINUTE_MS;
const MAX_WAIT_MS = 61 * MINUTE_MS;

export interface Dialect {
  /** The address that routes begin with. */
  api: string;
  headers: Record<string, string>;
  /** The query that asks for the largest page. */
  pageSize: string;
  /** Whether another page may follow one of this length. */
  continues(length: number, headers: Headers): boolean;
}

interface Reply {
  text: string;
  headers: Headers;
}

const complaint = z.object({
  message: z.string().optional(),
  errors: z
    .array(z.union([z.string(), z.object({ type: z.string().optional(), message: z.string().optional() })]))
    .nullish(),
});

/** What is not JSON stays a string, so that a proxy's page never passes for an empty list. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** By the forge's own clock, since this machine's may be wrong. */
function askedWaitMs(headers: Headers): number | undefined {
  const now = Date.parse(headers.get("date") ?? "") || Date.now();
  const after = headers.get("retry-after");
  const reset = headers.get("x-ratelimit-remaining") === "0" && headers.get("x-ratelimit-reset");
  const ms = after ? Number(after) * 1000 || Date.parse(after) - now : reset ? Number(reset) * 1000 - now : Number.NaN;
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(ms, 1000), MAX_WAIT_MS);
}

export class Rest {
  readonly access: ForgeAccess;
  readonly #dialect: Dialect;
  readonly #fetch: typeof fetch;
  /** Replies that have an ETag, by address, the least recently used first. */
  readonly #cache = new Map<string, Reply>();
  #cachedChars = 0;
  /** Failures since the last success. Each doubles a wait that the forge leaves open. */
  #failures = 0;
  #limitedUntil = 0;

  constructor(access: ForgeAccess, dialect: Dialect, env: Environment) {
    this.access = access;
    this.#dialect = dialect;
    this.#fetch = fetchIn(env);
  }

  /** `route` is under the repository's own if it begins with a slash, and else relative to the API's address. */
  async call<T>(method: string, route: string, shape: z.ZodType<T>, body?: object): Promise<T> {
    return this.#parse(await this.#exchange(method, route, body), shape);
  }

  async list<T>(route: string, shape: z.ZodType<T[]>): Promise<T[]> {
    const all: T[] = [];
    const first = `${route}${route.includes("?") ? "&" : "?"}${this.#dialect.pageSize}`;
    for (let page = 1; page <= MAX_PAGES; page++) {
      const reply = await this.#exchange("GET", `${first}&page=${page}`);
      const items = this.#parse(reply, shape);
      all.push(...items);
      if (!this.#dialect.continues(items.length, reply.headers)) return all;
    }
    const what = `${this.access.repository}${route.split("?")[0]}`;
    throw new ForgeError("refused", `${what} has over ${MAX_PAGES} pages, which is more than baton reads.`);
  }

  /** The last `maxBytes` of a file. A redirect leads to a signed address, which gets no token. */
  async tail(route: string, maxBytes: number): Promise<string | undefined> {
    return this.#timed(async (signal) => {
      const first = await this.#send("GET", route, {}, signal);
      const location = first.status < 400 && first.headers.get("location");
      if (!first.ok && !location) throw this.#failure(first, await this.#read(first));
      try {
        if (location) await first.body?.cancel();
        const response = location ? await this.#fetch(new URL(location, first.url), { signal }) : first;
        let end = Buffer.alloc(0);
        for await (const chunk of response.body ?? []) end = Buffer.concat([end, chunk]).subarray(-maxBytes);
        // Where it was cut, it starts at a whole line, so that no half of a secret escapes redaction.
        const start = end.length < maxBytes ? 0 : end.indexOf("\n") + 1;
        return response.ok ? this.#redacted(new TextDecoder().decode(end.subarray(start))) : undefined;
      } catch {
        // A firewall may block the storage for good, and one can do without the file.
        return undefined;
      }
    });
  }

  #redacted(text: string): string {
    return text.replaceAll(this.access.token, "[REDACTED]");
  }

  #parse<T>({ text }: Reply, shape: z.ZodType<T>): T {
    const parsed = shape.safeParse(parseJson(text));
    if (parsed.success) return parsed.data;
    const { url, kind } = this.access;
    throw new ForgeError("refused", `${url} did not answer as ${kind} does. Check forge.kind and forge.url.`);
  }

  async #exchange(method: string, route: string, body?: object): Promise<Reply> {
    const known = method === "GET" ? this.#cache.get(route) : undefined;
    const etag = known?.headers.get("etag");
    const headers = { ...(etag && { "if-none-match": etag }), ...(body && { "content-type": "application/json" }) };
    return this.#timed(async (signal) => {
      const response = await this.#send(method, route, { headers, body: body && JSON.stringify(body) }, signal);
      const text = await this.#read(response);
      const unchanged = response.status === 304 ? known : undefined;
      // GraphQL reports its failures with the status 200.
      const failed = route.endsWith("graphql") && complaint.safeParse(parseJson(text)).data?.errors?.length;
      if (failed || !(response.ok || unchanged)) throw this.#failure(response, text);
      this.#failures = 0;
      const reply = unchanged ?? { text, headers: response.headers };
      if (method === "GET") this.#remember(route, reply);
      return reply;
    });
  }

  #remember(route: string, reply: Reply): void {
    const forget = (key: string): void => {
      const old = this.#cache.get(key);
      if (old) this.#cachedChars -= cost(old);
      this.#cache.delete(key);
    };
    const cost = ({ text }: Reply): number => text.length + 2000;
    forget(route);
    if (!reply.headers.has("etag")) return;
    this.#cache.set(route, reply);
    this.#cachedChars += cost(reply);
    for (const oldest of this.#cache.keys()) {
      if (this.#cachedChars <= MAX_CACHED_CHARS) break;
      forget(oldest);
    }
  }

  async #timed<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    // GitHub bans those who keep asking.
    if (Date.now() < this.#limitedUntil) throw this.#limit(this.#limitedUntil - Date.now(), "");
    try {
      return await work(AbortSignal.timeout(REQUEST_TIMEOUT_MS));
    } catch (error) {
      if (error instanceof ForgeError) throw error;
      const why = this.#redacted(messageOf((error as Error).cause ?? error));
      const message = `${this.access.url} did not answer (${why}). It is safe to try again.`;
      throw new ForgeError("outage", message, { waitMs: this.#backOff(1000, MAX_OUTAGE_WAIT_MS) });
    }
  }

  /** It follows no redirect, which would turn a write into a read. */
  #send(method: string, route: string, init: { headers?: object; body?: string }, signal: AbortSignal) {
    const { api, headers } = this.#dialect;
    const path = route.startsWith("/") ? `repos/${this.access.repository}${route}` : route;
    return this.#fetch(new URL(path, `${api}/`), {
      method,
      headers: { ...headers, ...init.headers, authorization: `Bearer ${this.access.token}` },
      body: init.body,
      redirect: "manual",
      signal,
    });
  }

  async #read({ body }: Response): Promise<string> {
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of body ?? []) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES)
        throw new ForgeError("refused", `${this.access.url} sent a reply of over ${MAX_REPLY_BYTES >> 20} MB.`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  }

  #backOff(firstMs: number, maxMs: number): number {
    return Math.min(firstMs * 2 ** this.#failures++, maxMs);
  }

  #limit(waitMs: number, said: string): ForgeError {
    const fix = `Try again in ${Math.ceil(waitMs / MINUTE_MS)} min.`;
    return new ForgeError("rate_limit", `${this.access.url} limits the rate of requests${said}. ${fix}`, { waitMs });
  }

  #failure({ status, headers }: Response, text: string): ForgeError {
    const { url, repository } = this.access;
    const { message, errors } = complaint.safeParse(parseJson(text)).data ?? {};
    const details = errors?.map((each) => (typeof each === "string" ? each : each.message)) ?? [];
    const reason = clip(this.#redacted([message, ...details].filter(Boolean).join(": ")), MAX_COMPLAINT_CHARS);
    const said = ` (${[status, reason].filter(Boolean).join(": ")})`;
    const asked = askedWaitMs(headers);
    if (status === 429 || ([200, 403].includes(status) && (asked || /rate limit/i.test(reason)))) {
      const waitMs = asked ?? this.#backOff(MINUTE_MS, MAX_WAIT_MS);
      this.#limitedUntil = Date.now() + waitMs;
      return this.#limit(waitMs, said);
    }
    const error = (problem: ForgeError["problem"], cause: string, fix: string, waitMs?: number): ForgeError =>
      new ForgeError(problem, `${url} ${cause}${said}. ${fix}`.trim(), { status, reason, waitMs });
    if (status >= 500 || status === 408)
      return error("outage", "is out of order", "Try again later.", asked ?? this.#backOff(1000, MAX_OUTAGE_WAIT_MS));
    if (status === 401) return error("token", "refuses the token", "It may have expired: make a new one.");
    if (status >= 300 && status < 400)
      return error("refused", "redirects", "Update the remote, or the forge settings.");
    const fix = [403, 404].includes(status)
      ? `Check that ${repository} exists, and that the token may write to it.`
      : "";
    return error([404, 410].includes(status) ? "missing" : "refused", "refused the request", fix);
  }
}

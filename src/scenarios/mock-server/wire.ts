import { createHash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import type { KnownApi } from "../../protocol/messages.js";
import type { HistoryItem } from "../history.js";
import type { Answer } from "../script.js";

const SEED_BYTES = 9;

export interface WireRequest {
  body: unknown;
  headers: IncomingHttpHeaders;
  url: URL;
  /** A real service has taken the request, so it is only read. */
  unchecked?: boolean;
}

/** One server-sent event. */
export interface Frame {
  event?: string;
  data: object | string;
}

/** An answer in one API's shape, whole and as a stream. */
export interface Rendering {
  whole: object;
  /** The frames in which a fault may strike. */
  content: Frame[];
  /** The frames that tell a client that the reply is complete. */
  ending: Frame[];
}

/** A request that its API accepts. */
export interface Exchange {
  history: HistoryItem[];
  stream: boolean;
  render(answer: Answer): Rendering;
}

export interface Wire {
  api: KnownApi;
  /** Throws a `Refusal` where the real service would refuse the request. */
  read(request: WireRequest): Exchange;
  errorBody(refusal: Refusal): object;
  /** The service's own words for a prompt that is too long. */
  overflow(): Refusal;
  /** A passing failure inside a stream that began well. */
  streamError: Frame;
}

/** An error answer, in no API's shape yet. */
export class Refusal extends Error {
  readonly status: number;
  readonly param: string | undefined;
  readonly code: string | undefined;
  /** Seconds. */
  readonly retryAfter: number | undefined;

  constructor(message: string, details: { status?: number; param?: string; code?: string; retryAfter?: number } = {}) {
    super(message);
    this.status = details.status ?? 400;
    this.param = details.param;
    this.code = details.code;
    this.retryAfter = details.retryAfter;
  }
}

/** Checks the parts of a request that the server reads. Other fields pass, because the services keep adding them. */
export function shaped<T>(schema: z.ZodType<T>, value: unknown, path: PropertyKey[] = []): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const param = toDotPath([...path, ...(issue?.path ?? [])]);
  throw new Refusal(`${param || "body"}: ${issue?.message}`, { param });
}

/** A signature that carries all that is needed to verify it, so it outlives the server. It is no secret. */
export function sign(api: KnownApi, answerId: string, signedText = ""): string {
  return seal(api, createHash("sha256").update(answerId).digest().subarray(0, SEED_BYTES), signedText);
}

export function verify(api: KnownApi, signature: string, signedText = ""): boolean {
  return signature === seal(api, Buffer.from(signature, "base64").subarray(0, SEED_BYTES), signedText);
}

function seal(api: KnownApi, seed: Buffer, signedText: string): string {
  const digest = createHash("sha256").update(api).update(seed).update(signedText).digest();
  return Buffer.concat([seed, digest.subarray(0, 24)]).toString("base64");
}

/** A frame whose event is named after its type. */
export function typedFrame(type: string, fields: object = {}): Frame {
  return { event: type, data: { type, ...fields } };
}

/** Content that is a string or a list of parts, read as the latter. */
export function partsOf<T>(part: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((value) => (typeof value === "string" ? [{ type: "text", text: value }] : value), z.array(part));
}

export function textsOf(parts: { text?: string | undefined }[] | null | undefined): string[] {
  return parts?.flatMap(({ text }) => text ?? []) ?? [];
}

/** For the APIs that count cached tokens inside the prompt. */
export function promptTokens({ usage }: Answer): number {
  return usage.input + usage.cacheRead + usage.cacheWrite;
}

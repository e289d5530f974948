import * as z from "zod";
import { Refusal } from "./wire.js";

const CODES: Record<number, string> = { 401: "invalid_api_key", 402: "insufficient_quota", 429: "rate_limit_exceeded" };

export const toolName = z.string().regex(/^[a-zA-Z0-9_-]+$/);

export function openAiError({ status, message, param, code }: Refusal): { error: object } {
  const type = status >= 500 ? "server_error" : status === 429 ? "requests" : "invalid_request_error";
  return { error: { message, type, param: param ?? null, code: code ?? CODES[status] ?? null } };
}

export function checkIdLength(id: string, maximum: number, param: string): void {
  if (id.length <= maximum) return;
  throw new Refusal(
    `Invalid '${param}': string too long. Expected a string with maximum length ${maximum}, but got a string with length ${id.length} instead.`,
    { param, code: "string_above_max_length" },
  );
}

// Forms follow the tables of the command line's flags, so a new flag gets its field with no change here.
import { parseDuration } from "../../src/protocol/duration.js";
import { BatonError, messageOf } from "../../src/protocol/errors.js";
import { CONTINUE_FLAGS, type RequestFlag, TASK_FLAGS } from "../../src/protocol/flags.js";

export type Option = Pick<RequestFlag, "type" | "help" | "group" | "max">;
export type Options = Record<string, Option>;
/** What stands in each field. */
export type Draft = Record<string, string | undefined>;

/** Where a field's name, or a switch's help, would not do. */
const LABELS: Record<string, string> = {
  baseUrl: "Base URL",
  base: "Start from",
  after: "After task",
  stack: "Start once that task is up for review and ok",
  key: "Task key",
  allow: "Allow rules",
  deny: "Deny rules",
  maxCost: "Budget in US dollars",
  maxTokens: "Tokens",
  maxTimeMs: "Working time",
  fromTurn: "Go back to turn",
  with: "Contestants",
  message: "Commit message",
};

const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** A short name, for summaries and messages. */
export const nameOf = (key: string, { type }: Option): string =>
  (key === "pr" && "Pull request") ||
  (type !== "boolean" && LABELS[key]) ||
  capital(key.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`));

export const labelOf = (key: string, option: Option): string =>
  option.type === "boolean" ? (LABELS[key] ?? capital(option.help)) : nameOf(key, option);

export const isList = ({ type }: Option): boolean => type === "names" || type === "texts";

export function without(options: Options, keys: string[]): Options {
  return Object.fromEntries(Object.entries(options).filter(([key]) => !keys.includes(key)));
}

/** A fleet's API server sees none of the user's files. */
export function offeredFor({ remoteUrl }: { remoteUrl?: string }, options: Options): Options {
  return remoteUrl ? without(options, ["scenario", "repository"]) : options;
}

function parsed(option: Option, text: string): unknown {
  const { type, max = Number.MAX_SAFE_INTEGER } = option;
  if (type === "boolean") return true;
  if (type === "duration") return parseDuration(text);
  if (isList(option)) return text.split("\n").flatMap((line) => line.trim() || []);
  if (type !== "count" && type !== "dollars") return text;
  const amount = Number(text.replace(/^\$|,(?=\d{3}\b)/g, ""));
  if (type === "dollars" ? amount > 0 : Number.isInteger(amount) && amount > 0 && amount <= max) return amount;
  const wanted = type === "dollars" ? "an amount above 0" : `a whole number from 1${option.max ? ` to ${max}` : ""}`;
  throw new Error(`Give ${wanted}, or leave it empty.`);
}

/** The fields of a request. An empty field is left out, so that the configuration applies. */
export function requestOf(options: Options, draft: Draft): Record<string, unknown> {
  const request: Record<string, unknown> = {};
  for (const [key, option] of Object.entries(options)) {
    const text = draft[key]?.trim();
    try {
      if (text) request[key] = parsed(option, text);
    } catch (error) {
      throw new BatonError("usage", `${nameOf(key, option)}: ${messageOf(error)}`);
    }
  }
  return request;
}

const FLAGS = Object.entries({ ...TASK_FLAGS, ...CONTINUE_FLAGS });

/** A form's refusal, with the fields' names in the place of flags and of the request's keys. */
export function inFormWords(message: string): string {
  const named = (whole: string, matches: (key: string, usage: string) => boolean): string => {
    const found = FLAGS.find(([key, { usage }]) => matches(key, usage));
    return found ? `“${nameOf(...found)}”` : whole;
  };
  return message
    .replace(/"[^"\n]*"|(--[a-z-]+)(?: [A-Z]{2,}\b)?/g, (whole, flag) =>
      named(whole, (_, usage) => usage.split(/,? /).includes(flag)),
    )
    .replace(/^The request is not valid\. images\[(\d+)\]/, (_, index) => `Image ${Number(index) + 1} cannot be sent`)
    .replace(/^The request is not valid\. (\w+)/, (whole, field) => named(whole, (key) => key === field));
}

// The types of the command table, and the parsers of flag values.
import { parseDuration } from "../protocol/duration.js";
import { type FlagTable, type FlagValues, TASK_FLAGS } from "../protocol/flags.js";

export interface Flag {
  /** Such as "-y, --yes" or "--port <n>". */
  usage: string;
  help: string;
  /** Its name among the options, if not its long name in camel case. */
  key?: string;
  /** Throws an error that says what it expected. */
  read?(text: string, earlier: never): unknown;
  /** The flags that it cannot be given with, by their camel-case names. */
  conflicts?: string[];
  /** The heading that it stands under in the help. */
  group?: string;
  /** Its values, if they are few. */
  choices?: readonly string[];
  hidden?: boolean;
}

export interface CommandEntry {
  /** Such as "diff <id>". Of "policy check <command>", `run` gets "check" as its first argument. */
  usage: string;
  help: string;
  flags?: Flag[];
  /** `run` gets the flags by their camel-case names, and resolves with the exit code unless that is 0. */
  load?(): Promise<{ run(args: string[], options: never, commands: CommandEntry[]): Promise<unknown> }>;
}

/** The commands under their headings. */
export type CommandTable = Record<string, CommandEntry[]>;

export function command(usage: string, help: string, load?: CommandEntry["load"], flags?: Flag[]): CommandEntry {
  return { usage, help, load, flags };
}

export function flag(usage: string, help: string, read?: Flag["read"], more?: Partial<Flag>): Flag {
  return { usage, help, read, ...more };
}

function expected(what: string): never {
  throw new Error(`Expected ${what}.`);
}

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return (text) => {
    const value = /^(\d+|\d{1,3}([,_]\d{3})+)$/.test(text) ? Number(text.replace(/[,_]/g, "")) : Number.NaN;
    return value >= least && value <= most ? value : expected(`a whole number ${range}`);
  };
}

export function nonEmpty(text: string): string {
  return text.trim() === "" ? expected("a value that is not empty") : text;
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, nonEmpty(text)];
}

function dollars(text: string): number {
  const value = /^\$?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text.replace("$", "")) : 0;
  return value > 0 ? value : expected("an amount of US dollars above zero, such as 2.50");
}

export function durationMs(text: string): number {
  try {
    return parseDuration(text);
  } catch {
    return expected("a time from 1ms to 24d with its unit, such as 90s, 30m or 2h");
  }
}

/** A bare number is seconds. */
export function secondsAsMs(text: string): number {
  return /^(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) * 1000 : durationMs(text);
}

function httpUrl(text: string): string {
  return /^https?:\/\//i.test(text) && URL.canParse(text) ? text : expected("a URL, such as http://127.0.0.1:8080/v1");
}

const READERS: Record<Exclude<keyof FlagValues, "count">, Flag["read"]> = {
  boolean: undefined,
  name: nonEmpty,
  names: repeated,
  text: nonEmpty,
  texts: repeated,
  textOrEmpty: undefined,
  url: httpUrl,
  dollars,
  duration: durationMs,
  scenario: nonEmpty,
};

function oneOf(words: readonly string[]): Flag["read"] {
  return (text) => (words.includes(text) ? text : expected(`one of ${words.join(", ")}`));
}

export function choice(usage: string, help: string, choices: readonly string[]): Flag {
  return { usage, help: `${help}: ${choices.join(", ")}`, read: oneOf(choices), choices };
}

/** The command-line form of a request's flags. */
export function flagsOf(table: FlagTable): Flag[] {
  return Object.entries(table).map(([key, { usage, type, help, max, group }]) => {
    const read = type === "count" ? wholeNumber(1, max) : typeof type === "string" ? READERS[type] : oneOf(type);
    return {
      key,
      usage,
      help: read === repeated ? `${help} (repeatable)` : help,
      read,
      group,
      choices: typeof type === "string" ? undefined : type,
    };
  });
}

/** Some of a task's flags, without their headings. */
export function taskFlags(...keys: (keyof typeof TASK_FLAGS)[]): Flag[] {
  return flagsOf(Object.fromEntries(keys.map((key) => [key, { ...TASK_FLAGS[key], group: undefined }])));
}

export const JSON_FLAG = flag("--json", "print the result as JSON");
export const FILE = flag("--file <file>", "read the text from a file", nonEmpty);
export const IMAGE = flag("--image <file>", "send this picture with the text (repeatable)", repeated);
export const ATTACH = flag("--attach", "then watch it work");
export const PORT = flag("--port <n>", "listen on this port (default: any free one)", wholeNumber(0, 65_535));

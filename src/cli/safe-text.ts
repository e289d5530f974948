// Text from agents and commands, made harmless for a terminal.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding them is this file's job

import { CONTROLS } from "../protocol/safe-text.js";

export { exactText } from "../protocol/exact-text.js";
export { safeText } from "../protocol/safe-text.js";

const COLOURS = /\x1b\[[0-9;]*m/g;

/** The end of a piece of streamed text, if a control sequence begins there. */
export function unfinishedSequence(text: string): string {
  return /\x1b(\[[0-?]{0,32})?$/.exec(text)?.[0] ?? "";
}

/** JSON escapes the first 32 control characters only. */
export function safeJson(value: unknown, indent?: number): string {
  return (JSON.stringify(value, undefined, indent) ?? "null").replace(
    CONTROLS,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function withoutColours(text: string): string {
  return text.replace(COLOURS, "");
}

/** The last guard on a line that is about to be written: only colours may remain. */
export function onlyColours(text: string): string {
  return text.replace(CONTROLS, (character, at: number) =>
    /^\x1b\[[0-9;]*m/.test(text.slice(at, at + 16)) ? character : "",
  );
}

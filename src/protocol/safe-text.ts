// Text from agents and commands, without what would steer a terminal or a reader.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding them is this file's job

const SEQUENCES = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][0-~]/g;
export const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** For reading: without control sequences, control characters and overrides of the writing direction. */
export function safeText(text: string): string {
  return text
    .replace(SEQUENCES, "")
    .replace(/\r+\n?/g, "\n")
    .replace(CONTROLS, "");
}

export const flatText = (text: string): string => safeText(text).replace(/\s+/g, " ").trim();

/** Outside text as lines. */
export function linesOf(text: string): string[] {
  const safe = safeText(text)
    .replace(/^\s*\n/, "")
    .trimEnd();
  return safe === "" ? [] : safe.split("\n");
}

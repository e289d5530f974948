// Keeps a forge from acting on text that an agent wrote.

const ZERO_WIDTH_SPACE = "\u200b";
const CLOSING_WORD = /close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?/.source;
/** An issue's number or address, or a link, which may lead to one. */
const ISSUE = /[#!]\d|GH-\d|https?:|[\w.-]{1,100}\/[\w.-]{1,100}[#!]\d|\[[^\]\n]{0,200}\][([]|<a\s/.source;
/** Each matches up to the point at which a break stops a forge from acting on it. */
const ACTIVE = [
  // An entity can spell any of the others.
  /&(?=#\d+;|#x[\da-f]+;|(?:commat|num|excl|sol|colon|nbsp|Tab|NewLine);)/gi,
  /(?<![a-z\d])@(?=[\w-]|\\[_-]|&\w+;)/gi,
  new RegExp(`(?<![a-z])(?=(?:${CLOSING_WORD})(?:[\\W_]{0,9}|:?\\s+)(?:${ISSUE}))\\w`, "gi"),
  // Other bots take "/approve" and the like from the token's owner too.
  /^[ \t>]*\/(?=baton\b|[a-z][\w-]*(?!\S))/gim,
  /\[(?=(?:(?:skip|no) ci|ci skip|skip actions|actions skip)\])|^skip(?=-checks:)/gim,
  /<!-- (?=baton:)/g,
];

/** The text looks the same, but mentions nobody, closes no issue, skips no CI and is no command. */
export function inert(text: string): string {
  return ACTIVE.reduce((rest, pattern) => rest.replace(pattern, `$&${ZERO_WIDTH_SPACE}`), text);
}

export const isInert = (text: string): boolean => inert(text) === text;

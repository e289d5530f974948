const UNSEEN = /(?![\n\t ])[\p{Cc}\p{Cf}\p{Z}]/gu;

/** For approvals: invisible characters are escaped, never dropped. A dropped sequence could hide a command. */
export function exactText(text: string): string {
  return text.replace(UNSEEN, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u{${code.toString(16)}}`;
  });
}

// An agent answers the comments on its pull request at the end of its closing reply, each by its number.

const REPLY = /^[ \t>*_#-]*Reply (\d+)[*_]*:[*_]*/gim;

export function replyIn(summary: string, n: number): string | undefined {
  const parts = summary.split(REPLY);
  const at = parts.findLastIndex((part, index) => index % 2 === 1 && Number(part) === n);
  return at < 0 ? undefined : parts[at + 1]?.trim() || undefined;
}

export const withoutReplies = (summary: string): string => summary.split(REPLY, 1)[0]?.trim() ?? "";

// baton's own comments. Each carries a hidden key, so that the forge itself records what has been said.
import { clipCounted } from "../protocol/clip.js";
import { inert } from "../protocol/inert.js";
import type { Forge, ForgeComment, ReviewComment } from "./forge.js";
import { sameName } from "./trust.js";

const MAX_COMMENT_CHARS = 30_000;
/** At the very start, where a quotation of the comment does not have it. */
const MARKER = /^<!-- baton:comment ([\w-]+) -->/;

const encoded = (key: string): string => Buffer.from(key).toString("base64url");

/** Whether some baton wrote it, or it claims so. The token's owner may be a person too, so the author does not tell. */
export function byBaton({ body }: Pick<ForgeComment, "body">): boolean {
  return MARKER.test(body);
}

/** The key that it was posted with. Anyone can copy a marker, so only those of `me` count. */
export function keyOf({ author, body }: Pick<ForgeComment, "author" | "body">, me: string): string | undefined {
  const key = sameName(author, me) ? MARKER.exec(body)?.[1] : undefined;
  return key && Buffer.from(key, "base64url").toString();
}

/**
 * Posts the text, made inert, unless a comment with this key is there, and says whether it did. It can be repeated after
 * any failure, but two processes must not run it at the same moment.
 */
export async function commentOnce(
  forge: Forge,
  number: number,
  { key, text, to }: { key: string; text: string; to?: ReviewComment },
): Promise<boolean> {
  const me = await forge.me();
  const said = [...(await forge.comments(number)), ...(to ? await forge.reviews(number) : [])];
  if (said.some((comment) => keyOf(comment, me) === key)) return false;
  const body = `<!-- baton:comment ${encoded(key)} -->\n\n${inert(clipCounted(text, MAX_COMMENT_CHARS))}`;
  await forge.comment(number, body, to);
  return true;
}

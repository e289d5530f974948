// A pull request's text. baton owns one marked section of it, and only until a person edits that.
import { createHash } from "node:crypto";
import { clipCounted } from "../protocol/clip.js";
import { inert } from "../protocol/inert.js";

const MAX_SECTION_CHARS = 50_000;
const SECTION = /<!-- baton:begin (\w+) -->([\s\S]*?)<!-- baton:end -->/;
const SUMMARY_HEADING = /^#+ .*\b(summary|description|what|changes)\b.*$/im;

/** A forge's editor changes line ends. */
function digest(text: string): string {
  return createHash("sha256").update(text.replaceAll("\r", "").trim()).digest("hex").slice(0, 12);
}

function section(report: string): string {
  const text = inert(clipCounted(report, MAX_SECTION_CHARS));
  return `<!-- baton:begin ${digest(text)} -->\n\n${text}\n\n<!-- baton:end -->`;
}

/** The report goes under the template's heading for a summary, or else before the template. Merging closes `issue`. */
export function firstBody(report: string, template: string, issue?: number): string {
  const heading = SUMMARY_HEADING.exec(template.replace(/<!--[\s\S]*?-->/g, (comment) => " ".repeat(comment.length)));
  const at = heading ? template.indexOf("\n", heading.index) : 0;
  const [before, after] = at < 0 ? [template, ""] : [template.slice(0, at), template.slice(at)];
  // First, where no code block that the report leaves open can swallow it.
  const closes = issue === undefined ? "" : `Closes #${issue}`;
  return [closes, before.trim(), section(report), after.trim()].filter(Boolean).join("\n\n");
}

/** Undefined if a person has edited baton's section. */
export function updatedBody(report: string, body: string): string | undefined {
  const [whole, written, text = ""] = SECTION.exec(body) ?? [];
  if (whole === undefined)
    return body.includes("<!-- baton:begin") ? undefined : `${body}\n\n${section(report)}`.trimStart();
  return written === digest(text) ? body.replace(whole, () => section(report)) : undefined;
}

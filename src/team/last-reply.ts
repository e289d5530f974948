// A reply with no call ends a task's turn, and is taken for its summary. Some are no summary, but a model's slip.
import { textOf } from "../protocol/messages.js";
import { failure } from "./failures.js";
import type { TraceState } from "./trace-state.js";

const TIMES_ASKED_AGAIN = 2;
/** How the usual chat templates begin a call. */
const CALL_MARKUP =
  /<function(?:=|_calls?>)|<(?:\w+:)?(?:tool_(?:calls?|use|code)>|invoke name=)|\[TOOL_(?:CALLS|REQUEST)\]|<[|｜](?:tool[_▁]call|python_tag)|\bto=functions\./;
const JSON_NAME = /^[\s[{]*(?:"[\w"\s:,{-]{0,80})?"(?:name|tool|tool_name|function)"\s*:\s*"([\w.-]+)"/;

function holdsCall(text: string, toolNames: string[]): boolean {
  // A summary may quote such markup as code. A block at its very end, though, is a call that the model meant to make.
  const pieces = text.split(/^```.*$/m);
  const lastBlock = pieces.length > 1 && pieces.at(-1)?.trim() === "" ? (pieces.at(-2) ?? "") : "";
  const prose = pieces
    .filter((_, index) => index % 2 === 0)
    .join("\n")
    .replace(/`[^`\n]*`/g, "");
  return [prose, lastBlock].some((part) => {
    const starts = [...part.matchAll(/^[[{<\w]/gm)].map(({ index }) => part.slice(index, index + 200));
    const names = starts.map(
      (start) => JSON_NAME.exec(start)?.[1] ?? /^<(\w+)>|^\[?(\w+)\((?:\{|\w+=)/.exec(start)?.slice(1).join(""),
    );
    return CALL_MARKUP.test(part) || names.some((name) => name && toolNames.includes(name));
  });
}

/** What to tell the model if its last reply cannot end the turn. Throws once it has been told often enough. */
export function objectionToReply({ lastReply, bareReplies }: TraceState, toolNames: string[]): string | undefined {
  const text = lastReply ? textOf(lastReply).trim() : "";
  if (text !== "" && !holdsCall(text, toolNames)) return undefined;
  if (bareReplies > TIMES_ASKED_AGAIN) {
    const what = text === "" ? "gave an empty reply" : "wrote a tool call as text, which does not run";
    const fix = "Use a model that can call tools, and check that its server has tool calling turned on.";
    throw failure("StuckError", `The model ${what}, also after being asked again ${TIMES_ASKED_AGAIN} times. ${fix}`);
  }
  return text === ""
    ? "Your reply was empty. Go on with the task, or if it is done, write your summary."
    : "Your reply holds a tool call written as text, so nothing ran. Make it a real tool call, or if the task is done, write your summary.";
}

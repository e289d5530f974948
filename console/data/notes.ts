// The journal entries that read as one line of the transcript.
import { noteText, type Note as SharedNote } from "../../src/protocol/describe-entry.js";
import type { EntryOf } from "../../src/protocol/journal.js";
import type { Ticket } from "../../src/protocol/task.js";
import type { Signal, Verdict } from "../../src/protocol/team.js";
import { count, shortCommit } from "../text/format.js";
import { exact } from "../text/visible.js";

type Tone = "plain" | "good" | "warn" | "bad";

export interface Note {
  tone: Tone;
  text: string;
}

const plain = (text: string): Note => ({ tone: "plain", text });
const good = (text: string): Note => ({ tone: "good", text });
const warn = (text: string): Note => ({ tone: "warn", text });
const bad = (text: string): Note => ({ tone: "bad", text });
const because = (reason: string | undefined): string => (reason ? `: ${reason}` : "");

export function verdictNote(what: string, { passed, reasons }: Verdict): Note {
  return (passed ? good : bad)(
    `${what} ${passed ? "passed" : "did not pass"}${because(reasons.map((reason) => reason.replace(/\.$/, "")).join("; "))}`,
  );
}

export function assignment({ data }: Signal): string {
  return data.goalId ? `goal ${data.goalId}` : (data.task ?? "");
}

/** What a sub-agent's last signal says. */
export function outcome({ type, data }: Signal): Note {
  if (type === "subagent.error") return bad(`Failed${because(data.error?.message)}`);
  const result = data.result as Verdict | string | undefined;
  if (typeof result === "object" && Array.isArray(result?.reasons)) return verdictNote("The evaluation", result);
  return good(`Finished${because(typeof result === "string" ? result : undefined)}`);
}

export function signalNote(signal: Signal): Note {
  if (signal.type === "subagent.start") return plain(`Started to ${signal.data.mode}${because(assignment(signal))}`);
  const ends = signal.type === "subagent.complete" || signal.type === "subagent.error";
  return ends ? outcome(signal) : plain(`Sent ${signal.type}`);
}

/** `before` is the commit that the task's branch was at. */
export function commitNote(
  { turn, commit, files }: EntryOf<"committed">,
  before: string | undefined,
): Note | undefined {
  if (commit === before) return turn ? plain(`Turn ${turn} changed no file`) : undefined;
  const what = turn ? `Turn ${turn} committed` : "Committed";
  return plain(`${what} as ${shortCommit(commit)}. The task now changes ${count(files.length, "file")} in all`);
}

export function ticketNote({ request, summary }: Ticket, worktree: string): Note {
  if (!request) return warn(`Asked: ${summary}`);
  return warn(`Asked: ${exact("paths" in request ? summary.replaceAll(` ${worktree}/`, " ") : summary)}`);
}

/** A note of the shared description, as a sentence. */
export function sentence(note: SharedNote): Note {
  const label = note.sentence ?? note.label.charAt(0).toUpperCase() + note.label.slice(1);
  return { tone: note.tone === "denied" ? "bad" : note.tone, text: noteText({ ...note, label }) };
}

// A journal as the rows of a transcript and the lanes of a timeline.

import { isPerson } from "../../src/protocol/actors.js";
import type { TaskEvent } from "../../src/protocol/api.js";
import { type Block, describeEntry, replyNote } from "../../src/protocol/describe-entry.js";
import type { Entry, EntryOf } from "../../src/protocol/journal.js";
import { type ImageContent, type ToolResultMessage, textOf } from "../../src/protocol/messages.js";
import type { CheckResult } from "../../src/protocol/task.js";
import type { Signal } from "../../src/protocol/team.js";
import { inPageWords } from "../text/advice.js";
import { exact } from "../text/visible.js";
import { commitNote, type Note, sentence, signalNote, ticketNote, verdictNote } from "./notes.js";

/** On the timeline a longer pause counts as this long, or one night's wait would squeeze all the work into a line. */
const MAX_PAUSE_MS = 30_000;

/** Entries whose text is baton's own advice. What a model or a person wrote is never reworded. */
const ADVISING = new Set<Entry["type"]>(["blocked", "not_merged", "forge_problem", "forge_held"]);

export interface Call {
  kind: "call";
  name: string;
  args: unknown;
  /** Its agent or its turn ended before it reported. */
  abandoned?: boolean;
  startedAt?: number;
  tookMs?: number;
  result?: ToolResultMessage;
}

type RowBody =
  | Call
  | ({ kind: "note" } & Note)
  | { kind: "said" | "thought"; text: string }
  | { kind: "told"; label: string; text: string; byBaton?: boolean; images?: ImageContent[] }
  | { kind: "checks"; checks: CheckResult[] };

interface Place {
  at: number;
  traceId?: string;
  /** The reader has unfolded it. A row far off the screen has no element to remember that. */
  open?: boolean;
}

export type Row = RowBody & Place;

/** Its times are on the transcript's clock. */
export interface Lane {
  start: Signal;
  from: number;
  end?: Signal;
  to?: number;
}

/** The steers that a continue begins with have their own rows. */
function withoutSteers(text: string, steers: string[]): string {
  const carried = steers.map((steer) => `${steer}\n\n`).join("");
  return carried && text.startsWith(carried) ? `(With the steer above.)\n\n${text.slice(carried.length)}` : text;
}

export class TranscriptModel {
  seq = 0;
  /** Milliseconds since the first entry, with long pauses shortened. */
  clock = 0;
  readonly rows: Row[] = [];
  readonly lanes = new Map<string, Lane>();
  readonly signals: { signal: Signal; clock: number }[] = [];
  /** What the task's own agent is writing now. */
  draft = { text: "", thinking: "" };
  readonly #running = new Map<string, Row & Call>();
  #lastAt: number | undefined;
  #worktree = "";
  #remoteUrl: string | undefined;
  /** Those of a continue, whose text comes in the next entry. */
  #images: ImageContent[] | undefined;
  #head: string | undefined;
  #interrupted = false;
  /** Those that were not delivered, and that the next continue repeats. */
  readonly #steers: string[] = [];

  /** Takes the next entry, and ignores any other. */
  add(entry: Entry): void {
    if (entry.seq !== this.seq + 1) return;
    this.seq = entry.seq;
    this.clock += Math.min(Math.max(0, entry.at - (this.#lastAt ?? entry.at)), MAX_PAUSE_MS);
    this.#lastAt = entry.at;
    if (entry.type === "finish" || entry.type === "stopped" || entry.type === "failed") {
      this.#abandon(() => true);
      this.write({ type: "delta", text: "", reset: true });
    }
    // An interrupt has its own row, and is no failure.
    const parts = entry.type === "finish" && this.#interrupted ? [] : describeEntry(entry);
    if (entry.type === "finish" || entry.type === "up_for_review") this.#interrupted = false;
    if (entry.type === "delivered" && entry.delivery.kind === "steer") this.#steers.shift();
    if (entry.type === "continued") this.#images = entry.images;
    if (entry.type === "committed") {
      // In place of the shared first note, which counts the whole task's files as this commit's.
      parts.shift();
      const note = commitNote(entry, this.#head);
      if (note) this.#note(entry, note);
      this.#head = entry.commit;
    }
    for (const part of parts) {
      if ("type" in part) this.#block(part);
      else this.#note(entry, this.#advising(entry, sentence(part)));
    }
  }

  write({ text, thinking, reset, traceId }: Extract<TaskEvent, { type: "delta" }>): void {
    if (traceId !== undefined) return;
    if (reset) this.draft = { text: "", thinking: "" };
    this.draft[thinking ? "thinking" : "text"] += text;
  }

  #advising({ type }: Entry, note: Note): Note {
    return ADVISING.has(type) ? { ...note, text: inPageWords(note.text, { remoteUrl: this.#remoteUrl }) } : note;
  }

  #block(entry: Block): void {
    switch (entry.type) {
      case "created":
        this.#head = entry.spec.base;
        this.#remoteUrl = entry.spec.remoteUrl;
        this.#push(entry, { kind: "told", label: "Task", text: entry.spec.prompt, images: entry.spec.images });
        break;
      case "prepared":
        this.#worktree = entry.worktree;
        break;
      case "instructed": {
        const { kind, by } = entry;
        if (kind === "interrupt") this.#interrupted = true;
        if (kind === "steer") this.#steers.push(entry.text);
        const text = kind === "continue" ? withoutSteers(entry.text, this.#steers.splice(0)) : entry.text;
        const images = kind === "continue" && isPerson(by) ? this.#images : undefined;
        this.#push(entry, { kind: "told", label: `${kind} from ${by}`, text, byBaton: !isPerson(by), images });
        break;
      }
      case "message":
        this.#message(entry);
        break;
      case "tool_start":
        this.#call(entry, entry.toolCallId, entry.toolName, entry.args).startedAt = entry.at;
        break;
      case "signal":
        if (entry.received) break;
        this.#signal(entry.signal);
        this.#note(entry, signalNote(entry.signal));
        break;
      case "checked":
        if (entry.checks.length > 0) this.#push(entry, { kind: "checks", checks: entry.checks });
        break;
      case "ticket_opened":
        this.#note(entry, ticketNote(entry.ticket, this.#worktree));
        break;
      case "ticket_answered":
        this.#note(entry, sentence(replyNote(entry.reply, entry.by, entry.grants?.map(exact))));
        break;
      case "reviewed":
        this.#note(entry, verdictNote("The review", entry.review));
        break;
      default:
        // The overview shows the goals.
        entry.type satisfies "goals";
    }
  }

  #note(entry: Entry, note: Note): void {
    this.#push(entry, { kind: "note", ...note });
  }

  #push<T extends RowBody>(entry: Entry, body: T): T & Place {
    const row = { ...body, at: entry.at, traceId: "traceId" in entry ? entry.traceId : undefined };
    this.rows.push(row);
    return row;
  }

  #call(entry: EntryOf<"message" | "tool_start">, id: string, name: string, args: unknown): Call {
    const key = `${entry.traceId} ${id}`;
    const call = this.#running.get(key) ?? this.#push<Call>(entry, { kind: "call", name, args });
    this.#running.set(key, call);
    return call;
  }

  #message(entry: EntryOf<"message">): void {
    const { message, traceId } = entry;
    if (message.role === "toolResult") {
      const call = this.#call(entry, message.toolCallId, message.toolName, {});
      call.result = message;
      call.tookMs = entry.at - (call.startedAt ?? entry.at);
      this.#running.delete(`${traceId} ${message.toolCallId}`);
    }
    if (message.role !== "assistant") return;
    this.write({ type: "delta", text: "", reset: true, traceId });
    const thought = message.content.flatMap((part) => (part.type === "thinking" ? part.thinking : [])).join("\n");
    if (thought.trim()) this.#push(entry, { kind: "thought", text: thought });
    const text = textOf(message);
    if (text.trim()) this.#push(entry, { kind: "said", text });
    for (const part of message.content) {
      if (part.type === "toolCall") this.#call(entry, part.id, part.name, part.arguments);
    }
  }

  #signal(signal: Signal): void {
    const { type, traceId } = signal;
    this.signals.push({ signal, clock: this.clock });
    if (type === "subagent.start") this.lanes.set(traceId, { start: signal, from: this.clock });
    const lane = this.lanes.get(traceId);
    if (!lane || (type !== "subagent.complete" && type !== "subagent.error")) return;
    Object.assign(lane, { end: signal, to: this.clock });
    this.#abandon((call) => call.traceId === traceId);
  }

  #abandon(which: (call: Row) => boolean): void {
    for (const [key, call] of this.#running) {
      if (!which(call)) continue;
      call.abandoned = true;
      this.#running.delete(key);
    }
  }
}

// The journal and its projections, on SQLite and on Postgres. A store decides nothing.
// A task is stored in three parts, so that a commit writes only what changed: its spec, its tickets, and the rest.
import { BatonError } from "../protocol/errors.js";
import type { Entry } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import { upgradeSettings } from "../protocol/settings.js";
import type { Change } from "../protocol/store.js";
import type { TaskSpec, Ticket } from "../protocol/task.js";

export function encodeRecord(record: TaskRecord): string {
  return JSON.stringify({ ...record, spec: undefined, tickets: undefined });
}

export function decodeRecord(row: { record: string; spec: string }, tickets: string[]): TaskRecord {
  const record: TaskRecord = JSON.parse(row.record);
  const spec = { ...upgradeSpec(JSON.parse(row.spec)), ...record.retargeted };
  if (record.forge?.settings) spec.settings = { ...spec.settings, ...record.forge.settings };
  return { ...record, spec, tickets: tickets.map(decodeTicket) };
}

export function decodeEntry(json: string): Entry {
  const entry: Entry = JSON.parse(json);
  return entry.type === "created" ? { ...entry, spec: upgradeSpec(entry.spec) } : entry;
}

function upgradeSpec(spec: TaskSpec): TaskSpec {
  return { ...spec, settings: upgradeSettings(spec.settings) };
}

export function decodeTicket(json: string): Ticket {
  return JSON.parse(json);
}

/** The tickets that a change adds or alters, each with its place among the task's tickets. */
export function changedTickets({ previous, record }: Change): { position: number; ticket: Ticket }[] {
  if (previous?.tickets === record.tickets) return [];
  return record.tickets.flatMap((ticket, position) =>
    ticket === previous?.tickets[position] ? [] : [{ position, ticket }],
  );
}

export function newerFormat(where: string, found: number, known: number): BatonError {
  return new BatonError(
    "config",
    `${where} has format ${found}, and this version of baton knows formats up to ${known}. It was left untouched. Upgrade baton.`,
  );
}

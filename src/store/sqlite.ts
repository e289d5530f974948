import type Database from "better-sqlite3";
import type { Entry } from "../protocol/journal.js";
import type { TaskRecord } from "../protocol/record.js";
import type { Change, CommitOutcome, Selection, Store } from "../protocol/store.js";
import type { TaskState, Ticket } from "../protocol/task.js";
import { changedTickets, decodeEntry, decodeRecord, decodeTicket, encodeRecord } from "./rows.js";
import { openDatabase } from "./sqlite-schema.js";

interface Write {
  run(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

interface Row {
  position: number;
  id: string;
  record: string;
  spec: string;
}

const LONG_PAGE_ENTRIES = 500;
const SELECT_TASKS = "SELECT position, id, record, spec FROM tasks JOIN specs ON task_id = id";

/** One daemon's store. The writes that arrive in one turn of the event loop share a transaction, and so one sync. */
export class SqliteStore implements Store {
  readonly #database: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();
  readonly #transact: (writes: Write[]) => unknown[];
  #queue: Write[] = [];

  /** `file` may be ":memory:". */
  constructor(file: string) {
    this.#database = openDatabase(file);
    this.#transact = this.#database.transaction((writes: Write[]) => writes.map((write) => write.run()));
  }

  commit(change: Change): Promise<CommitOutcome> {
    return this.#write(() => this.#apply(change));
  }

  claim(taskId: string): Promise<number | undefined> {
    const claim = this.#sql("UPDATE tasks SET epoch = epoch + 1 WHERE id = ? RETURNING epoch").pluck();
    return this.#write(() => claim.get(taskId) as number | undefined);
  }

  async remove(taskId: string): Promise<void> {
    await this.#write(() => this.#sql("DELETE FROM tasks WHERE id = ?").run(taskId));
  }

  async load(taskId: string): Promise<TaskRecord | undefined> {
    const row = this.#sql(`${SELECT_TASKS} WHERE id = ?`).get(taskId) as Row | undefined;
    return row && this.#decode(row);
  }

  async list({ states, active, limit = -1 }: Selection): Promise<TaskRecord[]> {
    const only = active ? "active = 1" : "TRUE";
    const newest = (condition: string, ...values: string[]): Row[] =>
      this.#sql(`${SELECT_TASKS} WHERE ${condition} ORDER BY position DESC LIMIT ?`).all(...values, limit) as Row[];
    // A query for each state reads its index in order and stops at the limit, however many tasks are stored.
    const rows = states ? states.flatMap((state) => newest(`state = ? AND ${only}`, state)) : newest(only);
    rows.sort((a, b) => a.position - b.position);
    return rows.slice(limit < 0 ? 0 : Math.max(0, rows.length - limit)).map((row) => this.#decode(row));
  }

  async count(states: readonly TaskState[]): Promise<number> {
    const count = this.#sql("SELECT count(*) FROM tasks WHERE state = ?").pluck();
    return states.reduce((sum, state) => sum + (count.get(state) as number), 0);
  }

  async idsStartingWith(prefix: string, limit: number): Promise<string[]> {
    const ids = this.#sql("SELECT id FROM tasks WHERE id >= ? ORDER BY id LIMIT ?").pluck().all(prefix, limit);
    return (ids as string[]).filter((id) => id.startsWith(prefix));
  }

  async entries(taskId: string, afterSeq: number, limit: number): Promise<Entry[]> {
    const select = this.#sql("SELECT entry FROM entries WHERE task_id = ? AND seq > ? ORDER BY seq LIMIT ?").pluck();
    const page = select.all(taskId, afterSeq, limit) as string[];
    // Reads are synchronous, so whoever pages through a long journal would otherwise keep every request waiting.
    if (page.length >= LONG_PAGE_ENTRIES) await new Promise((resolve) => setImmediate(resolve));
    return page.map(decodeEntry);
  }

  async openTickets(): Promise<Ticket[]> {
    const select = this.#sql("SELECT ticket FROM tickets WHERE state = 'pending' ORDER BY opened_at, rowid").pluck();
    return (select.all() as string[]).map(decodeTicket);
  }

  /** The daemon's lock keeps other writers out, so there is never anything to report. */
  watch(): () => void {
    return () => {};
  }

  async close(): Promise<void> {
    this.#flush();
    this.#database.close();
  }

  #sql(text: string): Database.Statement {
    let statement = this.#statements.get(text);
    if (!statement) {
      statement = this.#database.prepare(text);
      this.#statements.set(text, statement);
    }
    return statement;
  }

  #decode(row: Row): TaskRecord {
    const tickets = this.#sql("SELECT ticket FROM tickets WHERE task_id = ? ORDER BY position").pluck().all(row.id);
    return decodeRecord(row, tickets as string[]);
  }

  #write<T>(run: () => T): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      if (this.#queue.push({ run, resolve, reject }) === 1) setImmediate(() => this.#flush());
    });
  }

  #flush(writes: Write[] = this.#queue.splice(0)): void {
    if (writes.length === 0) return;
    try {
      const results = this.#transact(writes);
      for (const [index, write] of writes.entries()) write.resolve(results[index]);
    } catch (error) {
      if (writes.length === 1) writes[0]?.reject(error);
      // One task's bad write must not fail the others'.
      else for (const write of writes) this.#flush([write]);
    }
  }

  #apply(change: Change): CommitOutcome {
    const { previous, record, entries, epoch } = change;
    const { id } = record;
    const [state, active, json] = [record.state, Number(change.active), encodeRecord(record)];
    if (previous) {
      const stored = this.#sql("SELECT seq, epoch, state, active FROM tasks WHERE id = ?").get(id) as
        | { seq: number; epoch: number; state: string; active: number }
        | undefined;
      if (epoch !== undefined && stored?.epoch !== epoch) return "fenced";
      if (stored?.seq !== previous.seq) return "conflict";
      this.#sql("UPDATE tasks SET seq = ?, record = ? WHERE id = ?").run(record.seq, json, id);
      // Setting these rewrites a page of each index, even if they stay the same.
      if (stored.state !== state || stored.active !== active)
        this.#sql("UPDATE tasks SET state = ?, active = ? WHERE id = ?").run(state, active, id);
    } else {
      const insert = "INSERT INTO tasks (state, active, seq, record, id) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
      if (this.#sql(insert).run(state, active, record.seq, json, id).changes === 0) return "conflict";
      this.#sql("INSERT INTO specs VALUES (?, ?)").run(id, JSON.stringify(record.spec));
    }
    for (const entry of entries)
      this.#sql("INSERT INTO entries VALUES (?, ?, ?)").run(id, entry.seq, JSON.stringify(entry));
    for (const { position, ticket } of changedTickets(change)) {
      const upsert = `INSERT INTO tickets VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET state = excluded.state, ticket = excluded.ticket`;
      this.#sql(upsert).run(id, position, ticket.state, ticket.openedAt, JSON.stringify(ticket));
    }
    return "committed";
  }
}

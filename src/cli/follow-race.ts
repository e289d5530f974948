// Waits for a race's tasks. On a terminal it asks their tickets, one at a time.
import type { Client } from "../client/connect.js";
import { messageOf } from "../protocol/errors.js";
import { mayStillFinish, type Task, type Ticket } from "../protocol/task.js";
import { askTicket, canAsk, isInForeground } from "./ask.js";
import { colors, note } from "./output.js";
import { warn } from "./report-task.js";
import { openTickets, stateLabel } from "./view/task-lines.js";
import { joined, oneLine } from "./view/text.js";
import { ticketLines } from "./view/tickets.js";

const nameOf = ({ id, contestant = id }: Task): string => oneLine(contestant);
const isOpen = (task: Task, ticket: Ticket): boolean => openTickets(task).some(({ id }) => id === ticket.id);

/** False if the person left. The prompt goes when the ticket is answered elsewhere. */
async function ask(client: Client, id: string, ticket: Ticket): Promise<boolean> {
  // It may have waited for the terminal.
  const task = await client.task(id);
  if (!isOpen(task, ticket)) return true;
  const over = new AbortController();
  const watchTicket = async (): Promise<void> => {
    for await (const event of client.events(id, { after: task.seq, signal: over.signal })) {
      if (event.type === "task" && !isOpen(event.task, ticket)) over.abort();
    }
  };
  // If the daemon is lost, the reply will say so.
  watchTicket().catch(() => {});
  note(["", colors.bold(nameOf(task)), ...ticketLines(ticket)].join("\n"));
  const reply = await askTicket(ticket, over.signal);
  const hasLeft = !reply && !over.signal.aborted;
  over.abort();
  if (reply) await client.reply(ticket.id, reply).catch((error: unknown) => warn(messageOf(error)));
  return !hasLeft;
}

/** The tasks once each has finished, or waits for what cannot be asked here. Undefined if the person left. */
export async function followRace(
  client: Client,
  ids: string[],
  wait: (id: string, signal: AbortSignal) => Promise<Task>,
  { quiet = false } = {},
): Promise<Task[] | undefined> {
  const leave = new AbortController();
  let terminal: Promise<unknown> = Promise.resolve();
  const inTurn = (use: () => unknown): Promise<unknown> =>
    (terminal = terminal.then(() => leave.signal.aborted || use()));

  async function follow(id: string): Promise<Task> {
    for (;;) {
      const task = await wait(id, leave.signal);
      const [ticket] = mayStillFinish(task) && canAsk() && isInForeground() ? openTickets(task) : [];
      if (!ticket) {
        if (!quiet) await inTurn(() => note(joined(nameOf(task), stateLabel(task))));
        return task;
      }
      await inTurn(async () => (await ask(client, id, ticket)) || leave.abort());
      leave.signal.throwIfAborted();
    }
  }
  try {
    return await Promise.all(ids.map(follow));
  } catch (error) {
    if (!leave.signal.aborted) throw error;
    return undefined;
  } finally {
    leave.abort();
  }
}

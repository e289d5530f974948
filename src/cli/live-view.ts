// Shows a task live, and asks its tickets, until it is up for review or has ended.
import { setTimeout as pause } from "node:timers/promises";
import type { Client } from "../client/connect.js";
import { messageOf } from "../protocol/errors.js";
import { hasEnded, type Task, type Ticket } from "../protocol/task.js";
import { askTicket, canAsk } from "./ask.js";
import type { Composer } from "./composer.js";
import { colors, note } from "./output.js";
import { commandIn } from "./turn-end.js";
import { warning } from "./view/entry-lines.js";
import { Screen } from "./view/screen.js";
import { agentLabel, openTickets, statusLine } from "./view/task-lines.js";
import { columns, DOT, joined, oneLine, widthOf } from "./view/text.js";
import { ticketLines } from "./view/tickets.js";
import { Transcript } from "./view/transcript.js";

/** `settled`: up for review or ended. `unasked`: a ticket is open and there is no terminal. */
export type Ending = "settled" | "unasked" | "keyless" | "detached";

const SILENT_WAIT_MS = 1000;
/** Keys that come this soon after a ticket were not meant for it, and begin a message. */
const REACTION_MS = 300;

interface WatchOptions {
  /** Show the entries after this sequence number. */
  after: number;
  /** What Ctrl-C does, if not detach. */
  hint?: string;
  /** Takes what is typed, to steer the task. */
  composer?: Composer;
}

interface Watched {
  task: Task;
  ending: Ending;
  /** The summary or the reason that the view has shown. */
  told: string;
}

export function headerLines(task: Task): string[] {
  const place = task.target ? `${task.branch} from ${task.target}` : task.branch;
  return [
    `${colors.bold(task.id)} ${oneLine(task.prompt, columns(process.stderr) - task.id.length - 2)}`,
    colors.dim(joined(agentLabel(task), oneLine(place))),
    ...task.notes.flatMap(warning),
  ];
}

export function watch(client: Client, task: Task, options: WatchOptions): Promise<Watched> {
  return new Watch(client, task, options).run();
}

class Watch {
  readonly #client: Client;
  readonly #options: WatchOptions;
  readonly #screen = new Screen((spinner) => this.#live(colors.cyan(spinner)));
  readonly #transcript = new Transcript(() => columns(process.stderr), this.#screen.isLive);
  readonly #leave = new AbortController();
  /** Tickets that this view has shown in full. */
  readonly #shown = new Set<string>();
  /** Tickets opened in the current batch of entries. Only its end shows which are still open. */
  readonly #opened = new Map<string, Ticket>();
  #task: Task;
  #asking: { id: string; cancel: AbortController; over: Promise<void> } | undefined;
  #failure: unknown;
  #connected = true;
  /** Messages go out in the order typed. */
  #sent = Promise.resolve();

  constructor(client: Client, task: Task, options: WatchOptions) {
    this.#client = client;
    this.#task = task;
    this.#options = options;
  }

  async run(): Promise<Watched> {
    const detach = (): void => this.#leave.abort();
    process.once("SIGINT", detach).once("SIGTERM", detach);
    this.#listen();
    // With no live line, a task that waits to start would look like a hang.
    const tellOfWait = setTimeout(() => {
      if (this.#task.state === "pending" && !this.#screen.isLive)
        this.#screen.write([colors.dim(this.#task.activity ?? "")]);
    }, SILENT_WAIT_MS);
    try {
      const ending = await this.#read();
      await this.#sent;
      if (this.#failure) throw this.#failure;
      return { task: this.#task, ending, told: this.#transcript.outcome };
    } finally {
      clearTimeout(tellOfWait);
      process.off("SIGINT", detach).off("SIGTERM", detach);
      this.#leave.abort();
      await this.#endPrompt();
      this.#options.composer?.release();
      this.#screen.write([""]);
      this.#screen.close();
    }
  }

  #listen(): void {
    if (this.#leave.signal.aborted) return;
    this.#options.composer?.listen({
      onInterrupt: () => this.#leave.abort(),
      onCleared: () => this.#askNext(),
      onSend: (text) => {
        void this.#send(text);
        this.#askNext();
      },
    });
  }

  #send(text: string): Promise<void> {
    const command = commandIn(text);
    if (command) this.#screen.write(warning(`/${command.name} was not run: commands work when the turn has ended.`));
    else if (text) this.#sent = this.#sent.then(() => this.#steer(text));
    return this.#sent;
  }

  async #steer(text: string): Promise<void> {
    await this.#client.steer(this.#task.id, text).catch((error: unknown) => {
      this.#options.composer?.restore(text);
      this.#screen.write(warning(messageOf(error)));
    });
  }

  /** A message that is being typed comes first, or its end would answer the ticket. */
  #askNext(): void {
    const [ticket] = openTickets(this.#task);
    if (!ticket || this.#asking) return;
    this.#show(ticket);
    if (this.#options.composer?.text) return;
    const cancel = new AbortController();
    const over = this.#ask(ticket, cancel.signal).catch((error) => {
      this.#failure = error;
      this.#leave.abort();
    });
    this.#asking = { id: ticket.id, cancel, over };
  }

  async #read(): Promise<Ending> {
    const onDisconnect = (): void => {
      if (this.#connected) this.#screen.write(warning("lost the daemon; reconnecting"));
      this.#connected = false;
      this.#transcript.dropStream();
    };
    const options = { after: this.#options.after, signal: this.#leave.signal, onDisconnect };
    for await (const event of this.#client.events(this.#task.id, options)) {
      this.#connected = true;
      if (event.type === "delta") {
        if (this.#screen.isLive) this.#screen.write(this.#transcript.delta(event));
      } else if (event.type === "task") {
        const ending = await this.#onTask(event.task);
        if (ending) return ending;
      } else if (event.entry.type === "ticket_opened") {
        this.#opened.set(event.entry.ticket.id, event.entry.ticket);
      } else {
        if ("ticketId" in event.entry && event.entry.type !== "ticket_reasked")
          this.#show(this.#opened.get(event.entry.ticketId ?? ""));
        this.#screen.write(this.#transcript.entry(event.entry));
      }
    }
    return this.#leave.signal.aborted ? "detached" : "settled";
  }

  async #onTask(task: Task): Promise<Ending | undefined> {
    if (task.seq < this.#task.seq) return undefined;
    this.#task = task;
    if ((task.state === "waiting_review" && !task.queued && !task.publishing) || hasEnded(task.state)) return "settled";
    const open = openTickets(task);
    if (!open.some((ticket) => ticket.id === this.#asking?.id)) await this.#endPrompt();
    if (open[0] && !canAsk()) {
      for (const ticket of open) this.#show(ticket);
      return "unasked";
    }
    this.#askNext();
    return task.needsKey && !open[0] ? "keyless" : undefined;
  }

  #show(ticket: Ticket | undefined): void {
    if (!ticket || this.#shown.has(ticket.id)) return;
    this.#shown.add(ticket.id);
    this.#screen.write(["", ...ticketLines(ticket)]);
  }

  async #ask(ticket: Ticket, cancelled: AbortSignal): Promise<void> {
    this.#show(ticket);
    const { composer } = this.#options;
    if (composer) await pause(REACTION_MS);
    if (cancelled.aborted) return;
    if (composer?.text) {
      this.#asking = undefined;
      return;
    }
    this.#screen.hold();
    composer?.release();
    const say = async (text: string): Promise<void> => {
      await this.#send(text);
      note(colors.dim("That is no answer, so it was taken as a message. The ticket still waits."));
    };
    const reply = await askTicket(ticket, cancelled, composer && say).finally(() => this.#screen.release());
    this.#listen();
    if (!reply) return cancelled.aborted ? undefined : this.#leave.abort();
    try {
      await this.#client.reply(ticket.id, reply);
    } catch (error) {
      // Someone else answered first, or the daemon stopped.
      this.#screen.write(warning(messageOf(error)));
      const stillOpen = openTickets(await this.#client.task(this.#task.id)).some(({ id }) => id === ticket.id);
      if (stillOpen) await this.#ask(ticket, cancelled);
    }
  }

  async #endPrompt(): Promise<void> {
    const asking = this.#asking;
    this.#asking = undefined;
    asking?.cancel.abort();
    await asking?.over;
  }

  #live(spinner: string): string[] {
    const now = Date.now();
    const status = `${spinner} ${this.#connected ? statusLine(this.#task, now) : colors.yellow("reconnecting")}`;
    const hint = DOT + (this.#options.hint ?? "Ctrl-C detaches");
    const { composer } = this.#options;
    const typed = composer ? [composer.line(columns(process.stderr), "Type to steer it")] : [];
    if (composer?.text && openTickets(this.#task).length > 0)
      typed.unshift(colors.yellow("To answer, first send this message, or clear it with Ctrl-U."));
    const fits = widthOf(status + hint) < columns(process.stderr);
    return [...this.#transcript.live(spinner, now), "", fits ? status + colors.dim(hint) : status, ...typed];
  }
}

// Tickets as comments. It keeps no state: the keys of baton's own comments say what has been asked and dealt with.
import { isDeepStrictEqual } from "node:util";
import { startOf } from "../protocol/clip.js";
import { BatonError } from "../protocol/errors.js";
import { exactText } from "../protocol/exact-text.js";
import type { Reply, Ticket } from "../protocol/task.js";
import { TICKET_KINDS } from "../protocol/ticket-kinds.js";
import { byBaton, commentOnce } from "./comments.js";
import type { Forge, ForgeComment } from "./forge.js";
import { fenced } from "./markdown.js";
import { type Speaker, spokenFor, taskKey } from "./task-comments.js";
import { isCommand, ticketCommand } from "./ticket-command.js";

const MAX_SHOWN_CHARS = 9000;

export interface TicketChannel {
  forge: Forge;
  task: Speaker;
  trusts(login: string): Promise<boolean>;
  /** The issue and the pull request, as far as it has them. Tickets go to the last. */
  places: number[];
  /** As they are now. */
  tickets(): Promise<Ticket[]>;
  reply(ticketId: string, reply: Reply, by: string): Promise<unknown>;
  redact(text: string): string;
}

/** The summary of a request is cut short, and a person approves what they read. */
function asked({ request, summary, why }: Ticket): string {
  if (request?.kind === "bash")
    return [request.command, request.cwd && `# in ${request.cwd}`, why && `# ${why}`].filter(Boolean).join("\n");
  if (request?.kind === "mcp")
    return `${request.server}/${request.tool}\n${JSON.stringify(request.args, undefined, 2) ?? ""}`;
  if (request && "paths" in request)
    return [
      ...request.paths.map((path) => `${request.kind} ${path}`),
      request.preview?.replaceAll("\r\n", "\n") ?? "",
    ].join("\n");
  return summary;
}

export function ticketText(ticket: Ticket, redact: TicketChannel["redact"]): string {
  const { id, kind, deadline } = ticket;
  const { title, replies } = TICKET_KINDS[kind];
  const redacted = redact(asked(ticket)).trimEnd();
  const whole = ticket.request ? exactText(redacted) : redacted;
  const shown = startOf(whole, MAX_SHOWN_CHARS);
  const partial = shown !== whole || shown.includes("[REDACTED]");
  const commands = [replies.includes("answer") ? `answer ${id} TEXT` : `approve ${id}`, `deny ${id} REASON`];
  return [
    `**${title}:** task \`${ticket.taskId}\` waits for an answer${deadline ? `, until ${new Date(deadline).toUTCString()}` : ""}.`,
    fenced(shown),
    ...(partial ? ["**Part of it is not shown here.** `baton inbox` has all of it."] : []),
    `Reply in a new comment with ${commands.map((each) => `\`/baton ${each}\``).join(" or ")}.`,
  ].join("\n\n");
}

interface Heard {
  comment: ForgeComment;
  /** The tickets that had been posted before it was written. */
  posted: Set<string>;
}

/** The commands that this task must deal with. Several tasks may share an issue, and only one of them may respond. */
function commandsFor(taskId: string, comments: ForgeComment[], me: string): Heard[] {
  const said = comments.map((comment) => spokenFor(comment, me));
  const handled = new Set(said.flatMap((each) => (each?.subject[0] === "heard" ? [each.subject[1]] : [])));
  const speakers = new Set(said.map((each) => each?.id));
  const heard: Heard[] = [];
  let posted = new Set<string>();
  let latest: string | undefined;
  for (const [index, comment] of comments.entries()) {
    const own = said[index];
    if (own && own.subject[0] !== "heard") latest = own.id;
    if (own?.subject[0] === "ticket") posted = new Set([...posted, own.subject[1] ?? ""]);
    if (byBaton(comment) || handled.has(comment.id) || !isCommand(comment.body)) continue;
    const named = ticketCommand(comment.body).ticketId?.split(":")[0];
    if ((named === taskId || (named && speakers.has(named)) ? named : latest) === taskId)
      heard.push({ comment, posted });
  }
  return heard;
}

/** Gives the ticket that it answered, or why it does not count. */
async function apply(
  channel: TicketChannel,
  { comment, posted }: Heard,
  acknowledged: Set<string>,
): Promise<Ticket | string> {
  if (comment.edited) return "It was edited. Write a new comment.";
  const command = ticketCommand(comment.body);
  if ("problem" in command) return command.problem;
  const { ticketId, reply } = command;
  const ticket = (await channel.tickets()).find(({ id }) => id === ticketId);
  if (!ticket) return `Task \`${channel.task.id}\` has no ticket \`${ticketId}\`.`;
  // Ids can be foreseen, and nobody can approve what they have not seen.
  if (!posted.has(ticketId)) return `It must come after the comment that asks \`${ticketId}\`, on the same page.`;
  const by = `${comment.author} (by comment)`;
  // The answer may have been stored just before a crash.
  if (ticket.answeredBy === by && isDeepStrictEqual(ticket.reply, reply) && !acknowledged.has(ticketId)) return ticket;
  const takesText = TICKET_KINDS[ticket.kind].replies.includes("answer");
  if (ticket.state === "pending" && !("deny" in reply) && takesText !== "answer" in reply)
    return `That ticket takes \`/baton ${takesText ? `answer ${ticketId} TEXT` : `approve ${ticketId}`}\`, or a denial.`;
  try {
    await channel.reply(ticketId, reply, by);
    return ticket;
  } catch (error) {
    if (error instanceof BatonError && error.status < 500) return channel.redact(error.message);
    throw error;
  }
}

/** Posts the open tickets, and takes the answers of trusted people. Each of their commands hears whether it counted. */
export async function exchangeTickets(channel: TicketChannel): Promise<void> {
  const { forge, task, places } = channel;
  const me = await forge.me();
  for (const place of places) {
    const comments = await forge.comments(place);
    const subjects = comments.flatMap((comment) => [spokenFor(comment, me)?.subject ?? []]);
    const acknowledged = new Set(
      subjects.flatMap(([word, , ticketId]) => (word === "heard" && ticketId ? [ticketId] : [])),
    );
    for (const heard of commandsFor(task.id, comments, me)) {
      const { id, author, url } = heard.comment;
      if (!(await channel.trusts(author))) continue;
      const outcome = await apply(channel, heard, acknowledged);
      const counted = typeof outcome === "string" ? [] : [outcome.id];
      for (const each of counted) acknowledged.add(each);
      const text = `[The answer of ${author}](${url}) ${typeof outcome === "string" ? `did not count. ${outcome}` : `counts for \`${outcome.id}\`.`}`;
      await commentOnce(forge, place, { key: taskKey(task, "heard", id, ...counted), text });
    }
    if (place !== places.at(-1)) continue;
    for (const ticket of await channel.tickets()) {
      if (ticket.state !== "pending" || subjects.some(([word, id]) => word === "ticket" && id === ticket.id)) continue;
      await commentOnce(forge, place, {
        key: taskKey(task, "ticket", ticket.id),
        text: ticketText(ticket, channel.redact),
      });
    }
  }
}

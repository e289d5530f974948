// Reads "/baton approve TICKET" and its like in a comment.
import type { Reply } from "../protocol/task.js";

export type TicketCommand = { ticketId: string; reply: Reply } | { ticketId?: string; problem: string };

const COMMAND_LINE = /^ {0,3}\/baton(?!\S)/gim;
/** A quotation takes in the lines that follow it, up to an empty one. */
const QUOTATION = /^ {0,3}>.*(?:\n.*\S.*)*/gm;
const LEADING_QUOTATIONS = /^(?:\s*>.*(?:\n.*\S.*)*)*/;
const FENCED = /^ {0,3}(`{3,}|~{3,})[\s\S]*?(?:^ {0,3}\1|$(?![\s\S]))/gm;
const COMMAND = /^\/baton[ \t]+(approve|deny|answer)[ \t]+`?([\w-]+:[a-z]+-\d+)`?(?!\S)([\s\S]*)$/i;
const USAGE = "Write `/baton approve TICKET`, `/baton deny TICKET REASON` or `/baton answer TICKET TEXT`.";

const lineFeeds = (body: string): string => body.replace(/\r\n?/g, "\n");
const ownWords = (body: string): string => lineFeeds(body).replace(LEADING_QUOTATIONS, "").trim();
const commandsIn = (body: string): number =>
  lineFeeds(body).replace(FENCED, "").replace(QUOTATION, "").match(COMMAND_LINE)?.length ?? 0;

/** Whether it speaks to baton in its author's own words, however well. */
export function isCommand(body: string): boolean {
  return commandsIn(body) > 0;
}

/** Such a comment is for baton alone. One with other words before a command may also ask something of the agent. */
export function opensWithCommand(body: string): boolean {
  return ownWords(body).search(COMMAND_LINE) === 0;
}

/** A command comes first in its comment, or after a quotation, as "Quote reply" leaves it. */
export function ticketCommand(body: string): TicketCommand {
  const [, verb = "", named, rest = ""] = COMMAND.exec(ownWords(body)) ?? [];
  const ticketId = named?.toLowerCase();
  if (commandsIn(body) > 1) return { ticketId, problem: "A comment can hold only one command." };
  if (ticketId === undefined)
    return { problem: `A command must start its comment, and name its ticket in full. ${USAGE}` };
  const said = rest.replaceAll("\0", "").trim();
  switch (verb.toLowerCase()) {
    case "approve":
      // Later lines may be a mail's signature.
      if (/^.*\S/.test(rest))
        return { ticketId, problem: "An approval takes no conditions. Deny it with a reason instead." };
      return { ticketId, reply: { approve: true } };
    case "deny":
      return { ticketId, reply: said ? { deny: true, reason: said } : { deny: true } };
    default:
      return said ? { ticketId, reply: { answer: said } } : { ticketId, problem: "The answer's text is missing." };
  }
}

import type { ComponentChildren, VNode } from "preact";
import type { PermissionRequest } from "../../src/protocol/executor.js";
import { hostPort } from "../../src/protocol/host-port.js";
import type { Ticket } from "../../src/protocol/task.js";
import { TICKET_KINDS } from "../../src/protocol/ticket-kinds.js";
import { tasks } from "../data/board.js";
import { Age } from "../parts/status.js";
import { Windowed } from "../parts/windowed.js";
import { Preview } from "../review/lines.js";
import { Exact } from "../text/code.js";
import { firstLine, lastPart } from "../text/format.js";
import { Markdown } from "../text/markdown.js";
import { exact, readable } from "../text/visible.js";
import { Answers } from "./answers.js";

/** Within a block, a ticket keeps its focus when an earlier one is answered. */
const BLOCK_TICKETS = 30;
const WANTS = {
  bash: "run a command",
  read: "read",
  edit: "edit",
  mcp: "call a tool",
  net: "connect to a host",
  other: "go ahead",
};

/** Never cut or scrolled: the end of a command counts as much as its start. */
function Subject({ text }: { text: string }): VNode {
  return (
    <pre class="code subject">
      <Exact text={text} />
    </pre>
  );
}

function Request({ request, worktree }: { request: PermissionRequest; worktree?: string }): ComponentChildren {
  const short = (path: string): string =>
    worktree && path.startsWith(`${worktree}/`) ? path.slice(worktree.length + 1) : path;
  switch (request.kind) {
    case "bash":
      return [<Subject text={request.command} />, request.cwd && <p class="dim">in {exact(short(request.cwd))}</p>];
    case "mcp":
      return <Subject text={`${request.server}/${request.tool} ${JSON.stringify(request.args, null, 2) ?? ""}`} />;
    case "net":
      return [<Subject text={hostPort(request)} />, request.url && <Subject text={request.url} />];
    case "other":
      return <Subject text={request.title} />;
    default:
      return [
        <Subject text={request.paths.map(short).join("\n")} />,
        request.preview && <Preview patch={request.preview} path={request.paths[0] ?? ""} />,
      ];
  }
}

function headline({ kind, request, traceId }: Ticket): string {
  const who = traceId ? `Sub-agent ${readable(traceId)}` : "The agent";
  return TICKET_KINDS[kind].headline ?? (request ? `${who} wants to ${WANTS[request.kind]}` : `${who} asks`);
}

function TicketCard({ ticket, namesTask }: { ticket: Ticket; namesTask?: boolean }): VNode {
  const task = tasks.value.get(ticket.taskId);
  return (
    <article class="ticket" aria-label={`Ticket ${ticket.id}`} tabIndex={-1} data-stop data-item>
      <div class="ticket-head">
        <strong>{headline(ticket)}</strong>
        {namesTask && <a href={`#/task/${ticket.taskId}`}>{firstLine(task?.prompt ?? ticket.taskId)}</a>}
        {namesTask && task && <span class="tag">{lastPart(task.repository)}</span>}
        <span class="id">{ticket.id}</span>
        <Age since={ticket.openedAt} />
      </div>
      {ticket.request ? (
        <Request request={ticket.request} worktree={task?.worktree} />
      ) : (
        <Markdown text={ticket.summary} />
      )}
      {ticket.why && (
        <p class="dim why">
          {exact(ticket.why)
            .split(/`([^`]+)`/)
            .map((part, index) => (index % 2 ? <code>{part}</code> : part))}
        </p>
      )}
      {ticket.deadline && <p class="dim">Its deadline is {new Date(ticket.deadline).toLocaleString()}.</p>}
      <Answers ticket={ticket} />
    </article>
  );
}

export function Tickets({ tickets, namesTask }: { tickets: Ticket[]; namesTask?: boolean }): VNode {
  return (
    <Windowed
      items={tickets}
      size={BLOCK_TICKETS}
      height={() => 160}
      keep={0}
      row={(ticket) => <TicketCard key={ticket.id} ticket={ticket} namesTask={namesTask} />}
    />
  );
}

// A task's comments on its issue, and its tickets as comments.
import { commentOnce } from "../forge/comments.js";
import { refusedWith } from "../forge/forge-error.js";
import { fenced } from "../forge/markdown.js";
import { type Speaker, taskKey } from "../forge/task-comments.js";
import { exchangeTickets } from "../forge/ticket-comments.js";
import { clipCounted } from "../protocol/clip.js";
import type { TaskRecord } from "../protocol/record.js";
import { CLOSED, issueKey, issueNews, lastLookKey, owesClosing, ticketPlaces, ticketWork } from "../task/issue-work.js";
import type { Visit } from "./visit.js";

const MAX_DETAIL_CHARS = 4000;

const speakerOf = ({ id, spec }: TaskRecord): Speaker => ({ id, labelledAt: spec.issue?.labelledAt });

/** An issue that is gone hears nothing. A token that has lost the whole repository gets the same reply, so that is asked too. */
async function unlessDeleted({ forge, task }: Visit, error: unknown): Promise<void> {
  refusedWith(404, 410)(error);
  await forge.findPull(task.branch);
}

export async function tellIssue(visit: Visit): Promise<void> {
  await visit.refresh();
  const { forge, task } = visit;
  if (!task.spec.issue) return;
  for (const { subject, text, detail } of issueNews(task)) {
    const said = detail ? `${text}\n\n${fenced(clipCounted(visit.forReaders(detail), MAX_DETAIL_CHARS))}` : text;
    await commentOnce(forge, task.spec.issue.number, { key: taskKey(speakerOf(task), subject), text: said }).catch(
      (error: unknown) => unlessDeleted(visit, error),
    );
    await visit.markDone(issueKey(subject));
  }
}

export async function closeIssue(visit: Visit): Promise<void> {
  const { forge, task } = visit;
  const { spec, pullRequest } = task;
  if (!spec.issue || !pullRequest || !owesClosing(task)) return;
  const { number } = spec.issue;
  // A person may have taken the words out, to keep the issue open.
  if (forge.finishClosing && new RegExp(`^Closes #${number}\\b`, "m").test((await forge.pull(pullRequest.number)).body))
    await forge.finishClosing(number, task.createdAt).catch((error: unknown) => unlessDeleted(visit, error));
  await visit.markDone(CLOSED);
}

export async function askByComment(visit: Visit): Promise<void> {
  await visit.refresh();
  const { forge, task } = visit;
  if (ticketWork(task) === undefined) return;
  await exchangeTickets({
    forge,
    task: speakerOf(task),
    places: ticketPlaces(task),
    tickets: () => visit.refresh().then(() => visit.task.tickets),
    trusts: (login) => visit.trusts(login),
    reply: (ticketId, reply, by) => visit.reply(ticketId, reply, by),
    redact: (text) => visit.forReaders(text),
  }).catch((error: unknown) => unlessDeleted(visit, error));
  const last = lastLookKey(task);
  if (last) await visit.markDone(last);
}

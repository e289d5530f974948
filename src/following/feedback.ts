// Reads what a pull request has for the agent: jobs that fail, and the comments of trusted people.
import { byBaton } from "../forge/comments.js";
import type { CiJob, ReviewComment } from "../forge/forge.js";
import { opensWithCommand } from "../forge/ticket-command.js";
import { failsTheSameWay, jobName, usefulEnd } from "../task/ci-log.js";
import { type FailedJob, jobKey, type Remark, remarkKey } from "../task/forge-feedback.js";
import { forgeOf, isDone } from "../task/forge-progress.js";
import type { Visit } from "./visit.js";

const MAX_JOBS_IN_ROUND = 20;
const MAX_LOGS_IN_ROUND = 5;
const MAX_REMARKS_IN_ROUND = 100;
const MAX_STRANGERS_NOTED = 20;

export async function allComments({ forge }: Visit, number: number): Promise<ReviewComment[]> {
  return [...(await forge.reviews(number)), ...(await forge.comments(number))];
}

/** A colleague whom the forge does not vouch for would otherwise go unheard with no trace. */
async function noteStranger(visit: Visit, login: string): Promise<void> {
  const { task } = visit;
  const noted = forgeOf(task).done.filter((key) => key.startsWith("stranger "));
  if (!login || noted.includes(`stranger ${login}`) || noted.length >= MAX_STRANGERS_NOTED) return;
  const fix = `To change that, add them to forge.trusted and run "baton pr ${task.id}".`;
  await visit.markDone(
    `stranger ${login}`,
    `${login} is not trusted, so their comments do not reach the agent. ${fix}`,
  );
}

/** A trusted person's request for changes that they have not taken back. */
export async function openRequest(visit: Visit, comments: ReviewComment[]): Promise<ReviewComment | undefined> {
  const verdicts = comments.filter(({ verdict }) => verdict && verdict !== "commented");
  for (const last of new Map(verdicts.map((review) => [review.author, review])).values())
    if (last.verdict === "changes_requested" && !last.dismissed && (await visit.trusts(last.author))) return last;
  return undefined;
}

export async function newRemarks(visit: Visit, comments: ReviewComment[]): Promise<Remark[]> {
  const { task, redact } = visit;
  const remarks: Remark[] = [];
  for (const comment of [...comments].sort((a, b) => a.createdAt - b.createdAt)) {
    const { id, author, body, path, line, diff, verdict } = comment;
    const asksNothing = body.trim() === "" || verdict === "approved" || byBaton(comment) || opensWithCommand(body);
    if (asksNothing || isDone(task, remarkKey(comment))) continue;
    if (await visit.trusts(author))
      remarks.push({ id, author, path, line, body: redact(body), diff: diff && redact(diff) });
    else await noteStranger(visit, author);
    if (remarks.length === MAX_REMARKS_IN_ROUND) break;
  }
  return remarks;
}

async function described({ forge, redact }: Visit, job: CiJob, withLog: boolean): Promise<FailedJob> {
  const log = withLog ? await forge.jobLog(job) : undefined;
  const { name, description, url } = job;
  // It is redacted before it is cut, which could leave half of a secret.
  return {
    name: redact(name),
    description: redact(description),
    url: url && redact(url),
    log: log && usefulEnd(redact(log)),
  };
}

/** The failures of the task's last commit that nobody has been told of: its own, and those that the target has too. */
export async function newFailures(
  visit: Visit,
  jobs: CiJob[],
  withLogs: boolean,
): Promise<{ own: FailedJob[]; inherited: FailedJob[] }> {
  const { task, forge } = visit;
  const isNew = ({ name }: CiJob): boolean => !isDone(task, jobKey(task.head, { name: visit.redact(name) }));
  const failed = jobs.filter((job) => job.state === "failure" && isNew(job)).slice(0, MAX_JOBS_IN_ROUND);
  const [own, inherited]: [FailedJob[], FailedJob[]] = [[], []];
  const [target] = failed.length > 0 && withLogs ? await (await visit.remote()).tips(task.spec.target ?? "") : [];
  const ofTarget = target ? await forge.ci(target) : [];
  for (const job of failed) {
    const ours = await described(visit, job, withLogs && own.length < MAX_LOGS_IN_ROUND);
    const twin = ofTarget.find(({ name, state }) => state === "failure" && jobName(name) === jobName(job.name));
    const theirs = twin && (await described(visit, twin, ours.log !== undefined));
    const part = ours.log && theirs?.log ? "log" : "description";
    (theirs && failsTheSameWay(ours[part] ?? "", theirs[part] ?? "") ? inherited : own).push(ours);
  }
  return { own, inherited };
}

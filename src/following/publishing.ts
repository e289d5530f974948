// Pushes a task's result, and opens or updates its one pull request.
import { firstBody, updatedBody } from "../forge/description.js";
import type { ForgePull } from "../forge/forge.js";
import { ForgeError } from "../forge/forge-error.js";
import { markdownLines } from "../forge/markdown.js";
import { proofStatus } from "../forge/proof-status.js";
import { activeCommits, droppedCommit, objectionToPush, objectionToRewording, planPush } from "../forge/publish.js";
import { PushRefused, templateAt } from "../forge/remote.js";
import { shortCommit } from "../protocol/describe-entry.js";
import type { PublishRequest } from "../protocol/forge-state.js";
import { inert } from "../protocol/inert.js";
import { whyPersonMustSee } from "../supervisor/workspaces/unattended-change.js";
import { notPushed } from "../task/decide-publish.js";
import { forgeOf, isDone } from "../task/forge-progress.js";
import { OPENING } from "../task/forge-work.js";
import { view } from "../task/view.js";
import { changedFiles } from "../workspace/index.js";
import type { Visit } from "./visit.js";

export function record(visit: Visit, pull: ForgePull, ci = visit.task.pullRequest?.ci ?? "none"): Promise<void> {
  const { number, url, state, head, merged } = pull;
  return visit.report({ type: "pull_seen", pullRequest: { number, url, state, ci }, head, merged });
}

/** The one that the task opened just before a crash, or whose reply was lost. It may have been closed since. */
export async function findOpened({ task, forge }: Visit): Promise<ForgePull | undefined> {
  const pull = isDone(task, OPENING) ? await forge.findPull(task.branch, { any: true }) : undefined;
  return pull?.state === "open" || pull?.body.includes(`baton task ${task.id}`) ? pull : undefined;
}

async function open(visit: Visit, report: string, template: string, draft: boolean): Promise<ForgePull> {
  await visit.markDone(OPENING);
  const { task, forge } = visit;
  const { target = "", issue } = task.spec;
  const title = inert(visit.forReaders(view(task).title));
  return forge
    .openPull({ branch: task.branch, target, title, draft, body: firstBody(report, template, issue?.number) })
    .catch(async (error: unknown) => (await findOpened(visit).catch(() => undefined)) ?? Promise.reject(error));
}

async function update({ task, forge }: Visit, number: number, report: string, notes: string[]): Promise<ForgePull> {
  // Read again, because a person may have written in it during the push.
  const pull = await forge.pull(number);
  const body = updatedBody(report, pull.body);
  const { due, drafted } = forgeOf(task);
  if (body === undefined)
    notes.push("Someone edited baton's part of the description, so it stays. Delete it to get a new one.");
  const updated = body === undefined || body === pull.body ? pull : await forge.setBody(number, body);
  if (!(pull.draft && drafted && due?.auto && !due.draft)) return updated;
  await forge.markReady(number);
  return { ...updated, draft: false };
}

async function pushAndDescribe(
  visit: Visit,
  { commit, auto, draft = false }: PublishRequest,
  known: ForgePull | undefined,
): Promise<ForgePull | string | undefined> {
  const { task, forge } = visit;
  const remote = await visit.remote();
  const { repository } = remote;
  const existing = known ?? (await forge.findPull(task.branch));
  const plan = await planPush(task, remote);
  if (existing && plan.theirs) {
    await record(visit, existing);
    await visit.report({ type: "forge_feedback", head: commit, feedback: { kind: "pushed", ...plan.theirs } });
    return undefined;
  }
  const objection = await objectionToPush(task, remote, plan);
  if (objection) return objection;
  const commits = await activeCommits(task, remote, plan);
  const notOurs = await objectionToRewording(task, remote, plan, commits);
  if (notOurs) return notOurs;
  const { onto = "", tip } = plan;
  // In a fleet, a branch without a pull request may have been pushed with nobody looking.
  const range = { repository, onto, head: commit, published: existing && tip };
  const unseen = auto && (await whyPersonMustSee(task, range, visit.env));
  if (unseen) return notPushed(task, unseen);
  const dropped = auto && (await droppedCommit(task, remote, plan));
  if (dropped) return notPushed(task, `it holds ${shortCommit(dropped)}, which someone took off the branch`);
  if (commits.length > 0) return visit.report({ type: "forge_reword", head: commit, commits }).then(() => undefined);

  await visit.refresh();
  if (forgeOf(visit.task).due?.commit !== commit) return undefined;
  if (tip !== commit) await remote.push(commit, task.branch, tip);
  const report = visit.forReaders(
    markdownLines(view(task), await changedFiles(repository, task.base, commit)).join("\n"),
  );
  const notes: string[] = [];
  const pull = existing
    ? await update(visit, existing.number, report, notes)
    : await open(visit, report, await templateAt(repository, onto), draft);
  await record(visit, pull, tip === commit ? undefined : "none");
  if (draft && !pull.draft)
    notes.push(auto ? "It is doubtful, but not a draft." : "It is not a draft. Make it one on its page.");
  if (pull.target !== task.spec.target)
    notes.push(`It merges into ${pull.target}, and the task's target is ${task.spec.target}.`);
  const status = proofStatus(task);
  if (status) await forge.setStatus(commit, { ...status, description: visit.redact(status.description) });
  await visit.report({
    type: "published",
    commit,
    opened: !existing || undefined,
    notes: notes.length > 0 ? notes : undefined,
  });
  return pull;
}

/** Gives the pull request if it now holds the result. What trying again would not fix is left to a person. */
export async function publish(visit: Visit, due: PublishRequest, known?: ForgePull): Promise<ForgePull | undefined> {
  const outcome = await pushAndDescribe(visit, due, known).catch((error: unknown) => {
    const isFinal = error instanceof PushRefused || (error instanceof ForgeError && error.problem === "refused");
    if (!isFinal) throw error;
    return `${error.message}\nFix that, then run "baton pr ${visit.task.id}".`;
  });
  if (typeof outcome !== "string") return outcome;
  await visit.report({ type: "forge_held", head: due.commit, reason: visit.redact(outcome) });
  return undefined;
}

// One poll of a task's pull request: publish what is due, see how it stands, answer, and start the next round.
import type { CiJob, ForgePull } from "../forge/forge.js";
import { ciState, PROOF_CONTEXT } from "../forge/proof-status.js";
import { planPush } from "../forge/publish.js";
import { BatonError } from "../protocol/errors.js";
import { whyNoRound } from "../task/decide-forge.js";
import { answerText, type Feedback, jobKey } from "../task/forge-feedback.js";
import { forgeOf } from "../task/forge-progress.js";
import { LEFT, pullRequestWork } from "../task/forge-work.js";
import { conflictsBetween } from "../workspace/index.js";
import { allComments, newFailures, newRemarks } from "./feedback.js";
import { mergeByItself } from "./merging.js";
import { findOpened, publish, record } from "./publishing.js";
import type { Visit } from "./visit.js";

async function currentPull(visit: Visit): Promise<ForgePull | undefined> {
  const { task, forge } = visit;
  if (!task.pullRequest) return findOpened(visit);
  const { number, url } = task.pullRequest;
  const pull = await forge.pull(number);
  if (pull.url === url) return pull;
  // The same number in another repository is someone else's.
  throw new BatonError("config", `Task ${task.id} has the pull request ${url}, which is not in ${forge.repository}.`);
}

async function recordEnd(visit: Visit, pull: ForgePull): Promise<void> {
  // A task that comes after this one starts from the merge. Nothing else needs it here.
  if (pull.merged)
    await visit
      .remote()
      .then((remote) => remote.tips(pull.target))
      .catch(() => {});
  await record(visit, pull);
}

/** The pull request of a task that has ended stays as it is, and is told so. */
async function leave(visit: Visit): Promise<void> {
  const { id, state, pullRequest, mergeNotes } = visit.task;
  const pull = pullRequest && pullRequest.state !== "open" ? undefined : await currentPull(visit);
  if (pull) await record(visit, pull);
  if (pull?.state === "open") {
    const text = `Task ${id} was ${state === "completed" ? "accepted" : "stopped"} in baton, which no longer follows this pull request.`;
    await visit.say(pull.number, LEFT, text);
  } else if (pullRequest?.state === "merged" && mergeNotes) {
    await visit.say(pullRequest.number, LEFT, mergeNotes.join("\n\n"));
  }
  await visit.markDone(LEFT);
}

async function answer(visit: Visit, number: number): Promise<void> {
  const { unanswered } = forgeOf(visit.task);
  if (!unanswered) return;
  const comments = await allComments(visit, number);
  for (const [index, id] of unanswered.ids.entries()) {
    const asked = comments.find((comment) => comment.id === id);
    if (!asked) continue;
    // It is posted under the name of the token's owner, who did not write it.
    const text = `From baton, in answer to ${asked.url}:\n\n${answerText(visit.task, index + 1)}`;
    await visit.say(number, `answer ${id}`, text, asked.path ? asked : undefined);
  }
  await visit.report({ type: "forge_answered" });
}

async function catchingUp(visit: Visit, pull: ForgePull, tip: string): Promise<Feedback | undefined> {
  const { task } = visit;
  const isPushed = tip === task.head;
  if (isPushed ? pull.mergeable !== false : tip === forgeOf(task).pushed?.commit) return undefined;
  const remote = await visit.remote();
  const { onto, theirs } = await planPush(task, remote);
  if (theirs) return { kind: "pushed", ...theirs };
  const conflicts = onto && isPushed ? await conflictsBetween(remote.repository, task.head, onto) : [];
  return onto && conflicts.length > 0 ? { kind: "conflict", onto } : undefined;
}

/** Says whether anything is left for the agent, or for a person. */
async function startRound(visit: Visit, pull: ForgePull, tip: string, jobs: CiJob[]): Promise<boolean> {
  const { id, head, spec } = visit.task;
  const give = (feedback: Feedback): Promise<void> => visit.report({ type: "forge_feedback", head, feedback });
  const behind = await catchingUp(visit, pull, tip);
  if (behind) await give(behind);
  if (visit.task.stage !== "idle") return true;

  // CI says nothing of work that is not pushed.
  const failed = tip === head ? jobs.filter(({ state }) => state === "failure") : [];
  const { own, inherited } = await newFailures(visit, failed, whyNoRound(visit.task) === undefined);
  const remarks = await newRemarks(visit, await allComments(visit, pull.number));
  if (own.length > 0 || remarks.length > 0) {
    await give({ kind: "fix", jobs: own, remarks });
    return true;
  }
  const names = visit.redact(failed.map(({ name }) => name).join(", "));
  const why = inherited.length > 0 ? `${spec.target} fails the same way` : "its agent changed nothing";
  const reason = `Task ${id} waits for a person: CI fails (${names}), and ${why}.`;
  const keys = [`ci told ${head}`, ...inherited.map((job) => jobKey(head, job))];
  if (failed.length > 0) await visit.report({ type: "forge_held", head, reason, byCi: true, keys });
  return behind !== undefined || failed.length > 0;
}

export async function followPullRequest(visit: Visit): Promise<void> {
  if (pullRequestWork(visit.task) === undefined) return;
  if (visit.task.stage === "ended") return leave(visit);
  let pull = await currentPull(visit);
  if (pull && pull.state !== "open") return recordEnd(visit, pull);
  const { due } = forgeOf(visit.task);
  if (due) pull = (await publish(visit, due, pull)) ?? pull;
  if (!pull) return;

  const { branch } = visit.task;
  // The forge's word can lag behind a push.
  const isKnown = pull.head === forgeOf(visit.task).pushed?.commit;
  const [tip = pull.head] = isKnown ? [] : await (await visit.remote()).tips(branch);
  const jobs = (await visit.forge.ci(tip)).filter(({ name }) => name !== PROOF_CONTEXT);
  await record(visit, pull, ciState(jobs));
  if (visit.task.stage !== "idle" || visit.task.queued || forgeOf(visit.task).due) return;

  await answer(visit, pull.number);
  const isBusy = await startRound(visit, pull, tip, jobs);
  if (!isBusy && tip === visit.task.head && (await mergeByItself(visit, pull))) {
    const merged = await visit.forge.pull(pull.number);
    if (merged.state !== "open") await recordEnd(visit, merged);
  }
  const { held } = forgeOf(visit.task);
  if (held?.seq) await visit.say(pull.number, `held ${held.seq}`, held.reason);
}

// With `merge.auto`, asks the forge to merge. The forge's own rules decide whether it does.
import type { ForgePull } from "../forge/forge.js";
import { refusedWith } from "../forge/forge-error.js";
import { clip } from "../protocol/clip.js";
import { pollMs } from "../protocol/forge-setting.js";
import { mergeableKey } from "../protocol/forge-state.js";
import { whyPersonMustSee } from "../supervisor/workspaces/unattended-change.js";
import { rebaseMessage } from "../task/commit-message.js";
import { objectionToAutomatic } from "../task/decide-merge.js";
import { forgeOf, isDone } from "../task/forge-progress.js";
import { isAncestor } from "../workspace/refs.js";
import { allComments, newRemarks, openRequest } from "./feedback.js";
import type { Visit } from "./visit.js";

/** A commit on which no job has reported may simply be new to CI. */
const POLLS_FOR_CI_TO_START = 2;
const MAX_REFUSAL_CHARS = 300;
const BEHIND = /\bbehind\b|out.of.date|not up.to.date/i;

async function waits(visit: Visit, key: string, why: string): Promise<false> {
  await visit.markDone(key, why);
  return false;
}

/** Says whether it was merged. */
export async function mergeByItself(visit: Visit, pull: ForgePull): Promise<boolean> {
  const { task, forge } = visit;
  const { id, head, spec } = task;
  const { merge, forge: settings } = spec.settings;
  const ci = task.pullRequest?.ci;
  const hasWaited = visit.now - (forgeOf(task).pushed?.at ?? 0) >= POLLS_FOR_CI_TO_START * pollMs(settings);
  const key = `no merge ${head}`;
  if (merge.auto === "never" || isDone(task, key) || forgeOf(task).held) return false;
  if (pull.draft || !(ci === "success" || (ci === "none" && hasWaited))) return false;
  if (ci === "none" && forgeOf(task).hasCi)
    return waits(
      visit,
      `silent ${head}`,
      "CI reported on an earlier commit, so it does not merge by itself until CI passes this one.",
    );

  const remote = await visit.remote();
  const { repository } = remote;
  const checked = mergeableKey(head);
  if (!isDone(task, checked) || !task.result?.ok || pull.target !== spec.target || objectionToAutomatic(task)) {
    const [onto = task.base] = await remote.tips(pull.target);
    const why =
      (task.result?.ok ? objectionToAutomatic(task) : "its result is not ok") ??
      (pull.target === spec.target ? undefined : `its pull request is not for ${spec.target}`) ??
      (await whyPersonMustSee(task, { repository, onto, head }, visit.env));
    if (why) {
      const reason = `Task ${id} does not merge by itself, because ${why}. Review its pull request, and merge that.`;
      await visit.report({ type: "forge_held", head, reason, keys: [key] });
      return false;
    }
    await visit.markDone(checked);
  }

  // Read last, because the checks above take time.
  const comments = await allComments(visit, pull.number);
  if ((await newRemarks(visit, comments)).length > 0) return false;
  // Closing it is how people call work off.
  if (spec.issue && (await forge.issue(spec.issue.number).catch(refusedWith(404, 410)))?.state !== "open")
    return waits(visit, "issue not open", "Its issue is not open, so it does not merge by itself.");
  const request = await openRequest(visit, comments);
  if (request)
    return waits(
      visit,
      `request ${request.id}`,
      `${request.author} requested changes, so it does not merge by itself until they approve, or that review is dismissed.`,
    );

  await visit.refresh();
  if (visit.task.stage !== "idle" || visit.task.head !== head) return false;
  const [title = "", ...body] = visit.redact(rebaseMessage(task)).split("\n");
  const order = {
    head,
    strategy: merge.strategy,
    title: `${title} (#${pull.number})`,
    message: body.join("\n").trim(),
  };
  const outcome = await forge.merge(pull.number, order);
  if (outcome.merged) return true;
  const [onto] = BEHIND.test(outcome.why) ? await remote.tips(pull.target) : [];
  const why = clip(visit.redact(outcome.why), MAX_REFUSAL_CHARS);
  if (onto && !(await isAncestor(repository, onto, head)))
    await visit.report({ type: "forge_feedback", head, feedback: { kind: "conflict", onto } });
  else await visit.markDone(`unmerged ${head}`, `The forge does not merge it yet, and is asked at each poll: ${why}`);
  return false;
}

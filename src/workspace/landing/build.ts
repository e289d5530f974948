// Makes the commit that a target is to move to. It moves no ref and touches no file of the user's.
import { changedFiles } from "../diff.js";
import { git } from "../git.js";
import { withLock } from "../locks.js";
import { mergeTrees } from "../merge.js";
import { baseOfMove, baseWasReplaced, rebasedTree, startOfOwnWork } from "../rebase-onto.js";
import { commitId, isAncestor, mergeBase, treeOfCommit, writeCommit } from "../refs.js";
import { preferLaterEdits } from "../uncommitted.js";
import { namePaths, WorkspaceError } from "../workspace-error.js";
import { type HookOptions, Hooks } from "./hooks.js";
import { replay, type Step } from "./replay.js";
import { HookRefusal, Scratch } from "./scratch.js";

interface BuildRequest extends HookOptions {
  /** The user's checkout, whose hooks, identity and signing settings apply. */
  repository: string;
  /** A path of baton's own for a temporary worktree. Whatever is there is removed. */
  folder: string;
  target: string;
  /** The target's commit, or an earlier result that is to land with this one. */
  onto: string;
  base: string;
  /** The commit of the user's uncommitted edits from which the task began. */
  included?: string;
  head: string;
  strategy: "merge" | "squash" | "rebase";
  message: string;
  /** In place of `message` for what is no merge commit: a squash, or what a rebase cannot keep apart. */
  squashMessage?: string;
  /** Changes the message of each commit of a rebase. */
  reword?: (message: string) => string;
  /** The base's work is in `onto`, or is to stay out of it, even if the base is not in its history. */
  ownChangeOnly?: boolean;
  /** The refs of the task that this one is stacked on. */
  keptUnder?: string;
}

interface Built {
  ok: true;
  /** `onto` itself if that holds the work already. */
  commit: string;
  tree: string;
  /** The tree is that of `head`. */
  sameTree: boolean;
  changedByHooks: string[];
  notes: string[];
}

interface NotBuilt {
  ok: false;
  cause: "conflict" | "message" | "hook" | "signing";
  reason: string;
  conflicts: string[];
  refusedMessage?: string;
}

/** A request whose merged tree is known. */
interface Job extends BuildRequest {
  start: string;
  tree: string;
  hooks: Hooks;
  scratch: Scratch;
  notes: string[];
  sign: boolean;
  mayFastForward: boolean;
}

class SigningFailure extends Error {}

async function readGitSettings({ repository, env }: BuildRequest): Promise<Pick<Job, "sign" | "mayFastForward">> {
  const args = ["config", "--type=bool-or-str", "--get-regexp", "^(commit\\.gpgsign|merge\\.ff)$"];
  const lines = (await git(repository, args, { env, allow: [1] })).text.split("\n");
  const settings = new Map(lines.map((line) => line.split(" ", 2) as [string, string]));
  return { sign: settings.get("commit.gpgsign") === "true", mayFastForward: settings.get("merge.ff") !== "false" };
}

/** A fast-forward to a merge of the target into the task would take the target's own commits off its first-parent line. */
async function canFastForward(job: Job): Promise<boolean> {
  const { repository, onto, head } = job;
  if (!job.mayFastForward) return false;
  const { text } = await git(repository, ["rev-list", "--first-parent", "--parents", head, `^${onto}`, "--"]);
  return text.split("\n").at(-1)?.split(" ")[1] === onto;
}

async function merge(job: Job): Promise<string> {
  const { repository, onto, head, tree, message, env, hooks } = job;
  const fastForward = await canFastForward(job);
  const skipped = ["pre-commit", "commit-msg"].filter((name) => hooks.has(name));
  const leftOut = [
    ...(job.sign ? ["signs none of its commits"] : []),
    ...(skipped.length > 0 ? [`does not run ${skipped.join(" or ")} on the task's commits`] : []),
  ];
  if (leftOut.length > 0)
    job.notes.push(`In a plain merge baton ${leftOut.join(", and ")}. With --squash or --rebase it does.`);
  if (fastForward) return head;
  return writeCommit(repository, {
    ...(await job.scratch.throughHooks({ tree, parents: [onto, head], message })),
    env,
  });
}

async function stepsOfRebase(job: Job): Promise<Step[]> {
  const { repository, tree, message, reword = (same) => same } = job;
  const steps = (await replay(repository, job))?.map((step) => ({ ...step, message: reword(step.message) }));
  if (!steps) job.notes.push(`The task's commits do not apply to ${job.target} one by one, so they land as one.`);
  // A merge inside the task can hold changes of its own.
  return steps?.at(-1)?.tree === tree ? steps : [...(steps ?? []), { tree, message }];
}

async function commitInLine(job: Job, steps: Step[]): Promise<string> {
  const { repository, env, signal, sign } = job;
  let tip = job.onto;
  for (const { tree, message, author } of steps) {
    const draft = await job.scratch.throughHooks({ tree, message, parents: [tip] });
    tip = await writeCommit(repository, { ...draft, author, sign, env, signal }).catch((error: unknown) => {
      if (!sign || !(error instanceof WorkspaceError)) throw error;
      throw new SigningFailure(
        `commit.gpgSign is set, but signing failed. Unlock your key, then try again. ${error.message}`,
      );
    });
  }
  return tip;
}

async function build(request: BuildRequest): Promise<Built | NotBuilt> {
  const { repository, target, onto, head, included, strategy, env, keptUnder } = request;
  const [ontoTree, headTree] = (await git(repository, ["rev-parse", `${onto}^{tree}`, `${head}^{tree}`])).text.split(
    "\n",
  ) as [string, string];
  const nothing: Built = {
    ok: true,
    commit: onto,
    tree: ontoTree,
    sameTree: ontoTree === headTree,
    changedByHooks: [],
    notes: [],
  };
  const fork = await mergeBase(repository, onto, head);
  if (fork === head) return nothing;

  const ref = `refs/heads/${target}`;
  const base = await baseOfMove(repository, request);
  const start = await startOfOwnWork(repository, { base, head, ref });
  const lacksStart = start !== fork && !(await isAncestor(repository, start, onto));
  const replaced =
    lacksStart && (request.ownChangeOnly || (await baseWasReplaced(repository, { base: start, onto, ref, keptUnder })));
  const merged = await (replaced
    ? rebasedTree(repository, { base: start, head, onto }, env)
    : mergeTrees(repository, onto, head, env));
  const { conflicts } = merged;
  const tree = merged.clean
    ? merged.tree
    : included && (await preferLaterEdits(repository, { ...merged, included, head, onto }));
  if (!tree) {
    const where = conflicts.length > 0 ? ` in ${namePaths(conflicts)}` : "";
    return { ok: false, cause: "conflict", reason: `The task conflicts with ${target}${where}.`, conflicts };
  }
  const isMerge = strategy === "merge" && !replaced;
  if (tree === ontoTree && !isMerge) return nothing;

  const hooks = await Hooks.of(repository, request);
  const scratch = new Scratch(repository, request.folder, hooks, request);
  const notes =
    replaced && strategy === "merge"
      ? [`The task's base is not in the history of ${target}, so only its own change lands, as one commit.`]
      : [];
  if (lacksStart && !replaced && base !== included) {
    notes.push(
      `The task was built on ${base.slice(0, 8)}, which ${target} lacked. Its changes land too, beside the task's diff.`,
    );
  }
  if (!merged.clean) {
    notes.push(
      `${target} has a later version of ${namePaths(conflicts)} than your edits that the task started from. It stays.`,
    );
  }
  if (replaced && start !== base) {
    notes.push(`The task had taken in ${start.slice(0, 8)}, which ${target} has dropped since. That stays out.`);
  }
  const message = (!isMerge && request.squashMessage) || request.message;
  const job: Job = {
    ...request,
    ...(await readGitSettings(request)),
    message,
    start: replaced ? start : onto,
    tree,
    hooks,
    scratch,
    notes,
  };
  try {
    const commit = isMerge
      ? await merge(job)
      : await commitInLine(job, strategy === "rebase" ? await stepsOfRebase(job) : [{ tree, message }]);
    const result = await treeOfCommit(repository, commit);
    const changedByHooks = result === tree ? [] : await pathsBetween(repository, tree, result);
    if (changedByHooks.length > 0) notes.push(`Your hooks changed ${namePaths(changedByHooks)} in what landed.`);
    return { ok: true, commit, tree: result, sameTree: result === headTree, changedByHooks, notes };
  } catch (error) {
    if (error instanceof SigningFailure) return { ok: false, cause: "signing", reason: error.message, conflicts: [] };
    if (!(error instanceof HookRefusal)) throw error;
    const refusal = { ok: false as const, reason: error.message, conflicts: [] };
    return error.hook === "commit-msg"
      ? { ...refusal, cause: "message", refusedMessage: error.commitMessage }
      : { ...refusal, cause: "hook" };
  } finally {
    await scratch.remove();
  }
}

async function pathsBetween(repository: string, from: string, to: string): Promise<string[]> {
  return (await changedFiles(repository, from, to)).map(({ path }) => path);
}

export function buildLanding(request: BuildRequest): Promise<Built | NotBuilt> {
  return withLock(`building in ${request.folder}`, async () => {
    const id = (ref: string): Promise<string> => commitId(request.repository, ref);
    return build({
      ...request,
      onto: await id(request.onto),
      base: await id(request.base),
      head: await id(request.head),
    });
  });
}

// What a push of a task's branch would do. It publishes only the task's own commits, and replaces only its own turns.
import { shortCommit } from "../protocol/describe-entry.js";
import { isInert } from "../protocol/inert.js";
import type { TaskRecord } from "../protocol/record.js";
import { git } from "../workspace/git.js";
import { pathsTouched } from "../workspace/history.js";
import { isAncestor, mergeBase } from "../workspace/refs.js";
import { commitsOnlyIn, type Remote } from "./remote.js";

export interface PushPlan {
  /** The target's commit in the remote. */
  onto?: string;
  /** The branch's. */
  tip?: string;
  /** Set if people have moved the branch in a way that the task lacks. `onto` is the base that their commit has. */
  theirs?: { commit: string; onto: string };
}

async function isTheirs(task: TaskRecord, repository: string, tip: string, onto: string): Promise<boolean> {
  const isTurn = (commit: string): boolean => task.turns.some((turn) => turn.commit === commit);
  const pushed = task.forge?.pushed?.commit;
  if (tip === task.head) return false;
  if (!(await commitsOnlyIn(repository, tip, task.head, onto)).every(isTurn)) return true;
  // Someone took commits off, which a push would put back.
  return pushed !== undefined && pushed !== tip && (await isAncestor(repository, tip, pushed));
}

export async function planPush(task: TaskRecord, remote: Remote): Promise<PushPlan> {
  const { repository } = remote;
  const [onto, tip] = await remote.tips(task.spec.target ?? "", task.branch);
  if (!onto || !tip || !(await isTheirs(task, repository, tip, onto))) return { onto, tip };
  // They may have merged the target in, whose changes are not the task's.
  const fork = await mergeBase(repository, onto, tip);
  const base = fork && (await isAncestor(repository, task.base, fork)) ? fork : task.base;
  return { onto, tip, theirs: { commit: tip, onto: base } };
}

/** The first of the commits whose message a forge would act on. */
async function activeCommit(repository: string, commits: string[]): Promise<string | undefined> {
  if (commits.length === 0) return undefined;
  const args = ["log", "--no-walk", "--stdin", "--no-show-signature", "-z", "--format=%H%n%B"];
  const { text } = await git(repository, args, { input: commits.join("\n") });
  return text
    .split("\0")
    .find((commit) => !isInert(commit))
    ?.split("\n")[0];
}

/** Why nobody may push the task's last commit, with the fix. */
export async function objectionToPush(
  task: TaskRecord,
  { repository }: Remote,
  { onto, tip, theirs }: PushPlan,
): Promise<string | undefined> {
  const { id, head, base, branch, spec } = task;
  const { remote, workspace } = spec.settings;
  const there = `${remote}/${spec.target}`;
  if (!onto) return `There is no ${there}. Push it, or use "baton retarget ${id}".`;
  const known = task.pullRequest && tip ? [onto, tip] : [onto];
  if ((await commitsOnlyIn(repository, base, ...known)).length > 0)
    return `Task ${id} builds on commits that ${there} lacks, and would publish them. Push or merge those first.`;
  if (!task.pullRequest && (await isAncestor(repository, head, onto)))
    return `Task ${id} has no commit that ${there} lacks.`;
  if (theirs) {
    const fix = `Run "baton exec ${id} -- git pull --no-rebase --no-edit ${remote} ${branch}" and "baton verify ${id}".`;
    return `${remote}/${branch} has commits that task ${id} lacks, and baton never overwrites them. ${fix}`;
  }
  const range = { repository, onto, head };
  const [secret] = workspace.copy.length > 0 ? await pathsTouched(range, workspace.copy) : [];
  if (secret) return `A commit of task ${id} holds ${secret}, which workspace.copy names. Take it out of the history.`;
  const active = await activeCommit(repository, await commitsOnlyIn(repository, head, onto, tip ?? onto));
  if (!active) return undefined;
  const from = shortCommit(tip && (await isAncestor(repository, base, tip)) ? tip : base);
  const fix = `To commit its work afresh, run "baton exec ${id} -- git reset --soft ${from}" and "baton verify ${id}".`;
  return `The message of commit ${shortCommit(active)} of task ${id} would mention someone, close an issue, skip CI or give a command. ${fix}`;
}

// What a push of a task's branch would do. It publishes only the task's own commits, and replaces only its own turns.
import { shortCommit } from "../protocol/describe-entry.js";
import { pushedKey } from "../protocol/forge-state.js";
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

/** A turn that changed nothing ends on the commit that it began with, which a person may have pushed. */
function isTurn({ turns, forge }: TaskRecord, commit: string): boolean {
  return turns.some((turn) => turn.commit === commit) && !forge?.done.includes(pushedKey(commit));
}

async function isTheirs(task: TaskRecord, repository: string, tip: string, onto: string): Promise<boolean> {
  const pushed = task.forge?.pushed?.commit;
  if (tip === task.head) return false;
  if (!(await commitsOnlyIn(repository, tip, task.head, onto)).every((commit) => isTurn(task, commit))) return true;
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

const unpushed = (
  { head }: TaskRecord,
  { repository }: Remote,
  { onto = head, tip = onto }: PushPlan,
): Promise<string[]> => commitsOnlyIn(repository, head, onto, tip);

/** The commits of the push whose messages a forge would act on. */
export async function activeCommits(task: TaskRecord, remote: Remote, plan: PushPlan): Promise<string[]> {
  const commits = await unpushed(task, remote, plan);
  if (commits.length === 0) return [];
  const args = ["log", "--no-walk", "--stdin", "--no-show-signature", "-z", "--format=%H%n%B"];
  const { text } = await git(remote.repository, args, { input: commits.join("\n") });
  return text.split("\0").flatMap((commit) => (isInert(commit) ? [] : commit.split("\n", 1)));
}

/** A commit of the push that the branch once held, and that someone took off it. */
export async function droppedCommit(task: TaskRecord, remote: Remote, plan: PushPlan): Promise<string | undefined> {
  const { replaced = [] } = task.forge ?? {};
  if (replaced.length === 0) return undefined;
  // A worker's clone may never have had them.
  const args = ["rev-list", "--ignore-missing", ...replaced, "--not", plan.onto ?? task.base, "--"];
  const { text: former } = await git(remote.repository, args);
  return (await unpushed(task, remote, plan)).find((commit) => former.includes(commit));
}

function lackingBase({ id, spec }: TaskRecord, there: string): string {
  const fix =
    spec.after === undefined
      ? `Push or merge those first, then run "baton pr ${id}".`
      : `Once task ${spec.after} is merged there, run "baton sync ${id} --onto ${there}" and "baton pr ${id}".`;
  return `Task ${id} builds on commits that ${there} lacks, and would publish them. ${fix}`;
}

/** Why nobody may push the task's last commit, with the fix. */
export async function objectionToPush(
  task: TaskRecord,
  { repository }: Remote,
  plan: PushPlan,
): Promise<string | undefined> {
  const { onto, tip, theirs } = plan;
  const { id, head, base, branch, spec } = task;
  const { remote, workspace } = spec.settings;
  const there = `${remote}/${spec.target}`;
  if (!onto) return `There is no ${there}. Push it, or use "baton retarget ${id}".`;
  const known = task.pullRequest && tip ? [onto, tip] : [onto];
  if ((await commitsOnlyIn(repository, base, ...known)).length > 0) return lackingBase(task, there);
  if (!task.pullRequest && (await isAncestor(repository, head, onto)))
    return `Task ${id} has no commit that ${there} lacks.`;
  if (theirs) {
    const fix = `Run "baton exec ${id} -- git pull --no-rebase --no-edit ${remote} ${branch}" and "baton verify ${id}".`;
    return `${remote}/${branch} has commits that task ${id} lacks, and baton never overwrites them. ${fix}`;
  }
  const range = { repository, onto, head };
  const [secret] = workspace.copy.length > 0 ? await pathsTouched(range, workspace.copy) : [];
  if (secret) return `A commit of task ${id} holds ${secret}, which workspace.copy names. Take it out of the history.`;
  return undefined;
}

/** Of the `activeCommits`, a turn is reworded. Any other may hold a person's own words, so that person must act. */
export async function objectionToRewording(
  task: TaskRecord,
  { repository }: Remote,
  { tip }: PushPlan,
  commits: string[],
): Promise<string | undefined> {
  const { id, base } = task;
  const active = commits.find((commit) => !isTurn(task, commit));
  if (!active) return undefined;
  const from = shortCommit(tip && (await isAncestor(repository, base, tip)) ? tip : base);
  const fix = `To commit its work afresh, run "baton exec ${id} -- git reset --soft ${from}" and "baton verify ${id}".`;
  return `The message of commit ${shortCommit(active)} of task ${id} would mention someone, close an issue, skip CI or give a command. ${fix}`;
}

// Moves a branch to a finished commit, with the files and index of the checkout that has it.
//   1. Examine the checkout, and stage the new files in baton's folder. Nothing of the user's has changed.
//   2. Lock the index, HEAD and the branch, so that the user's git can neither commit nor switch.
//   3. Swap the files.
//   4. Commit the ref. Before this instant a failure is undone, and after it the landing is finished.
import { mkdirSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { realPath } from "../../process/real-path.js";
import { removeFolder } from "../../process/remove-folder.js";
import { messageOf } from "../../protocol/errors.js";
import { checkoutOf } from "../checkout.js";
import { type Environment, git, type Pinned } from "../git.js";
import { gitPointer, type RawPath, readable } from "../paths.js";
import { holds, tipOf } from "../refs.js";
import { checkBranchName, commonDirOf, operationInProgress } from "../repository.js";
import { editsLeftBehind } from "../uncommitted.js";
import { namePaths } from "../workspace-error.js";
import { examine, readIndexAround, stagedInTheWay } from "./examine.js";
import { type HookOptions, Hooks } from "./hooks.js";
import { draftIndex, withIndex } from "./index-file.js";
import { Busy, type LandingRecord, withRecord } from "./record.js";
import { settle } from "./recover.js";
import { updateRefs } from "./ref-transaction.js";
import { editedMeanwhile, type Swap, stageFiles, swapFiles } from "./swap.js";

/** git does not always say why it could not write. */
const CANNOT_WRITE = /ENOSPC|EDQUOT|No space left|quota exceeded|unable to write/i;

/** The user may switch branch between two steps, and then the target is somewhere else. */
const MAX_TRIES = 3;

interface TargetMove {
  repository: string;
  target: string;
  /** Full ids. The target moves only if it is at `from`. */
  from: string;
  to: string;
  included?: string[];
  env?: Environment;
}

interface PublishRequest extends TargetMove, Pick<HookOptions, "sandbox"> {
  /** For the argument of `post-merge`. */
  squash?: boolean;
  /** Awaited between steps, so that a test can interfere at each. */
  onStep?: (step: string) => unknown;
}

interface NotPublished {
  ok: false;
  cause: "moved" | "in_the_way" | "busy" | "failed";
  reason: string;
  paths: string[];
}

class InTheWay extends Error {
  readonly paths: string[];

  constructor(checkout: Pinned, rawPaths: RawPath[]) {
    const paths = rawPaths.map(readable);
    super(
      `Uncommitted files in ${checkout.path} are in the way: ${namePaths(paths)}. Commit, stash or move them, then try again.`,
    );
    this.paths = paths;
  }
}

class Switched extends Busy {
  constructor() {
    super("The checkout keeps changing. Try again.");
  }
}

async function findCheckout({ repository, target }: TargetMove): Promise<Pinned | undefined> {
  const path = await checkoutOf(repository, await commonDirOf(repository), target);
  return path === undefined ? undefined : { path, gitDir: gitPointer(path) ?? realPath(join(path, ".git")) };
}

function requireNoOperation({ path, gitDir }: Pinned): void {
  const operation = operationInProgress(gitDir);
  if (operation) throw new Busy(`A ${operation} is under way in ${path}. Finish or abort it, then try again.`);
}

async function isOnTarget(checkout: Pinned, target: string): Promise<boolean> {
  return (await git(checkout, ["symbolic-ref", "--quiet", "HEAD"], { allow: [1] })).text === `refs/heads/${target}`;
}

async function swapUnderLock(record: LandingRecord, request: PublishRequest, swap: Swap): Promise<void> {
  const { target, env, onStep } = request;
  const { checkout, moves } = swap;
  if (!(await isOnTarget(checkout, target))) throw new Switched();
  await onStep?.("locked");
  await record.mark("swapping");
  const changed = await swapFiles(swap, onStep);
  if (changed !== undefined) throw new InTheWay(checkout, [changed]);
  // Without this, the new entries lack their files' times, and plumbing commands take them for edited.
  await git(checkout, ["update-index", "-q", "--ignore-submodules", "--refresh"], {
    ...withIndex(record.nextIndex),
    env,
    allow: "any",
  });
  await onStep?.("swapped");
  const edited = moves.some(({ old }) => old) ? await editedMeanwhile(swap) : [];
  if (edited.length > 0) throw new InTheWay(checkout, edited);
  await record.mark("swapped");
  await onStep?.("verified");
}

async function moveCheckout(record: LandingRecord, request: PublishRequest, checkout: Pinned): Promise<void> {
  const { target, from, to, env, onStep } = request;
  requireNoOperation(checkout);
  const { moves, inTheWay } = await examine(checkout, { ...request, scratch: record.folder });
  if (inTheWay.length > 0)
    throw (await isOnTarget(checkout, target)) ? new InTheWay(checkout, inTheWay) : new Switched();
  await onStep?.("examined");
  const swap = await stageFiles(checkout, record.makeStore(checkout.path), to, moves, env);
  await record.write({ target, from, to, swap });
  await onStep?.("staged");

  await record.lockIndex(checkout);
  requireNoOperation(checkout);
  const index = await readIndexAround(checkout, moves);
  const restaged = moves.some(({ path, from }) => index.get(path)?.entry !== from);
  if (restaged || stagedInTheWay(index, moves).length > 0 || !(await isOnTarget(checkout, target)))
    throw new Switched();
  await draftIndex(checkout, record.nextIndex, moves);
  await onStep?.("index locked");
  // Through HEAD, so that git locks both it and the branch that it names.
  const updates = [`HEAD ${to} ${from}`, `ORIG_HEAD ${from}`];
  await updateRefs(record, { cwd: checkout.path, updates, env }, () => swapUnderLock(record, request, swap)).catch(
    async (error) => {
      throw (await isOnTarget(checkout, target)) ? error : new Switched();
    },
  );
}

async function moveRefAlone(record: LandingRecord, request: PublishRequest): Promise<void> {
  const { repository, target, from, to, env, onStep } = request;
  await record.write({ target, from, to });
  await onStep?.("staged");
  await updateRefs(record, { cwd: repository, updates: [`refs/heads/${target} ${to} ${from}`], env }, async () => {
    await onStep?.("locked");
    if (await findCheckout(request)) throw new Switched();
  });
}

async function runPostMerge({ path }: Pinned, request: PublishRequest): Promise<string[]> {
  const hooks = await Hooks.of(path, request);
  const failure = await hooks.run("post-merge", [request.squash ? "1" : "0"], path);
  return failure === undefined ? [] : [`Your post-merge hook failed:\n${failure}`];
}

async function tellOfUndoneEdits(checkout: Pinned, { included = [], to }: PublishRequest): Promise<string[]> {
  const paths = await editsLeftBehind(checkout, included, to);
  if (paths.length === 0) return [];
  return [`The task undid your edits to ${namePaths(paths)}, so they did not land. Your checkout still has them.`];
}

interface Attempt {
  checkout?: Pinned;
  failure?: unknown;
}

async function attemptMove(record: LandingRecord, request: PublishRequest): Promise<Attempt> {
  let checkout: Pinned | undefined;
  try {
    mkdirSync(record.folder, { recursive: true });
    checkout = await findCheckout(request);
    await request.onStep?.("found");
    await (checkout ? moveCheckout(record, request, checkout) : moveRefAlone(record, request));
    await request.onStep?.("moved");
    return { checkout };
  } catch (failure) {
    return { checkout, failure };
  }
}

function refusal(failure: unknown, notes: string[]): NotPublished {
  const advice = CANNOT_WRITE.test(messageOf(failure))
    ? ["The disk may be full. Free some space, then try again."]
    : [];
  const reason = ["Nothing was merged.", ...advice, messageOf(failure), ...notes].join(" ");
  if (failure instanceof InTheWay) return { ok: false, cause: "in_the_way", reason, paths: failure.paths };
  return { ok: false, cause: failure instanceof Busy ? "busy" : "failed", reason, paths: [] };
}

/** Either the target holds `to` afterwards, or nothing has changed. If it throws, `recoverLanding` says which. */
export async function publish(request: PublishRequest): Promise<{ ok: true; notes: string[] } | NotPublished> {
  const { repository, target, from, to } = request;
  checkBranchName(target);
  const notes: string[] = [];
  const outcome = await withRecord(await commonDirOf(repository), async (record): Promise<Attempt | NotPublished> => {
    // A second try covers a git that is killed just then, which would leave the user's index locked.
    const end = () => settle(record, repository).catch(() => settle(record, repository));
    notes.push(...((await end())?.notes ?? []));
    for (let tries = 0, last: Attempt = {}; ; tries++) {
      const tip = await tipOf(repository, target);
      if (tip !== from) {
        if (await holds(repository, target, to)) return {};
        const gone = `The branch ${target} no longer exists. Make it again, then try again.`;
        return tip
          ? { ...refusal(`${target} has moved since the task was checked. Try again.`, notes), cause: "moved" }
          : refusal(gone, notes);
      }
      if (from === to) return {};
      if (tries === MAX_TRIES || (tries > 0 && !(last.failure instanceof Switched)))
        return refusal(last.failure, notes);
      last = await attemptMove(record, request);
      const settled = await end();
      notes.push(...(settled?.notes ?? []));
      if (settled?.landed || !last.failure) return last;
    }
  });
  if ("ok" in outcome) return outcome;
  if (outcome.checkout) {
    for (const step of [tellOfUndoneEdits, runPostMerge])
      notes.push(...(await step(outcome.checkout, request).catch((error) => [messageOf(error)])));
  }
  return { ok: true, notes };
}

/** The user's files that `publish` would refuse for. It changes nothing. */
export async function obstacles(move: TargetMove): Promise<string[]> {
  const checkout = await findCheckout(move);
  if (!checkout) return [];
  const scratch = await mkdtemp(join(tmpdir(), "baton-merge-"));
  const { inTheWay } = await examine(checkout, { ...move, scratch }).finally(() => removeFolder(scratch));
  return inTheWay.map(readable);
}

// What can be done to a task, and in which of its states.
import { RETRY_FLAGS } from "../../src/protocol/flags.js";
import { hasEnded, type Task } from "../../src/protocol/task.js";
import { type Draft, type Options, requestOf } from "../options/values.js";

export interface Command {
  route: string;
  /** It joins the merge queue, with these. */
  merges?: { acceptDoubts?: true; force?: true };
  options?: Options;
  danger?: true;
  /** What it says before it does anything. Without this, it acts at once. */
  confirm?(branch: string, target: string): string;
}

export const MERGE_OPTIONS: Options = {
  strategy: { type: ["squash", "rebase"], help: "squash makes one commit; rebase keeps the task's own" },
  message: { type: "text", help: "for the squash or merge commit; baton writes one if this is empty" },
};

export function mergeRequestOf(draft: Draft): object {
  const { strategy, message } = requestOf(MERGE_OPTIONS, draft);
  return { merge: true, message, ...(strategy ? { [`${strategy}`]: true } : {}) };
}

const MERGE = { route: "done", options: MERGE_OPTIONS, merges: {} };

const TABLE = {
  Interrupt: { route: "interrupt" },
  "Take off the queue": { route: "interrupt" },
  Verify: { route: "verify" },
  Sync: { route: "sync" },
  "Look for the key again": { route: "env" },
  "Open a pull request": {
    route: "pull-request",
    options: { draft: { type: "boolean", help: "as a draft" } },
    confirm: (branch, target) => `This pushes ${branch} to the remote, and opens a pull request into ${target}.`,
  },
  "Update the pull request": {
    route: "pull-request",
    confirm: (branch) => `This pushes ${branch} to the remote, and updates its pull request.`,
  },
  "Sync onto": {
    route: "sync",
    options: { onto: { type: "name", help: "a branch, tag or commit; the target if this is empty" } },
    confirm: (branch, target) =>
      `This brings other commits into ${branch}, and runs the checks again. They are not shown as its changes` +
      (target ? `, but a merge takes them along into ${target}.` : "."),
  },
  Retarget: {
    route: "retarget",
    options: {
      target: { type: "name", help: "the branch to merge it into" },
      repository: { type: "name", help: "only if the checkout has moved" },
    },
    confirm: (_, target) => `This changes where the task will be merged${target && `, which now is ${target}`}.`,
  },
  Retry: {
    route: "retry",
    options: RETRY_FLAGS,
    confirm: () => "This starts a new task from scratch, with the same prompt and settings. This one stays as it is.",
  },
  Stop: {
    route: "stop",
    danger: true,
    confirm: (branch) => `This ends the task and its processes for good. Its work stays on ${branch}.`,
  },
  Accept: { route: "done", confirm: (branch) => `This ends the task and merges nothing. Its work stays on ${branch}.` },
  Merge: { ...MERGE, confirm: (branch, target) => `This merges ${branch} into ${target} and ends the task.` },
  "Accept the doubts and merge": {
    ...MERGE,
    merges: { acceptDoubts: true },
    danger: true,
    confirm: (branch, target) => `This merges ${branch} into ${target} in spite of the proof's doubts.`,
  },
  "Merge anyway": {
    ...MERGE,
    merges: { force: true },
    danger: true,
    confirm: (branch, target) => `This merges ${branch} into ${target} in spite of the refusal, and runs no check.`,
  },
} satisfies Record<string, Command>;

export type CommandName = keyof typeof TABLE;
export const COMMANDS: Record<CommandName, Command> = TABLE;

export function bodyOf({ merges, options = {} }: Command, draft: Draft): object {
  return merges ? { ...mergeRequestOf(draft), ...merges } : requestOf(options, draft);
}

/** A model's key, or a forge's token. */
export const lacksKey = ({ needsKey, forgeProblem }: Task): boolean => needsKey || forgeProblem?.passing === false;

/** The commands that get a button, and those of the menu. */
export function possible(task: Task): [CommandName[], CommandName[]] {
  const { state, target, remoteUrl, pullRequest, queued } = task;
  if (hasEnded(state)) return [["Retry"], []];
  if (queued) return [["Stop", "Take off the queue"], []];
  const key: CommandName[] = lacksKey(task) && !remoteUrl ? ["Look for the key again"] : [];
  if (state === "pending")
    return [
      [...key, "Stop"],
      ["Retry", "Retarget"],
    ];
  if (state !== "waiting_review") return [[...key, "Interrupt", "Stop"], ["Retry"]];
  const more: CommandName[] = ["Retry", "Retarget", "Sync onto"];
  if (target === undefined) return [["Stop", "Verify", "Accept"], more];
  const publish = pullRequest?.state === "open" ? "Update the pull request" : "Open a pull request";
  // A fleet merges in the user's checkout.
  return [
    ["Stop", "Verify", "Sync", "Accept", ...(remoteUrl ? [] : (["Merge"] as const))],
    [publish, ...key, ...more],
  ];
}

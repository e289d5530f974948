import { complaint, type Environment, git, type Pinned } from "./git.js";
import { WorkspaceError } from "./workspace-error.js";

/** The fallback for users with no git identity. */
export const OWN_IDENTITY = {
  GIT_AUTHOR_NAME: "baton",
  GIT_AUTHOR_EMAIL: "baton@localhost",
  GIT_COMMITTER_NAME: "baton",
  GIT_COMMITTER_EMAIL: "baton@localhost",
};

export async function resolveCommit(repository: string | Pinned, ref: string): Promise<string | undefined> {
  if (/[\0\n]/.test(ref)) return undefined;
  // On standard input, no name can be taken for an option.
  const { text } = await git(repository, ["cat-file", "--batch-check=%(objectname)"], {
    input: `${ref}^{commit}\n`,
    allow: [128],
  });
  return isObjectId(text) ? text : undefined;
}

const isObjectId = (text: string): boolean => /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/.test(text);

export async function requireCommit(repository: string | Pinned, ref: string): Promise<string> {
  const id = await resolveCommit(repository, ref);
  if (id) return id;
  throw new WorkspaceError("usage", `"${ref}" is not a commit in this repository. Check the name, or fetch it first.`);
}

/** A full id, which is safe as an argument. One that is full already is returned unchecked, without running git. */
export async function commitId(repository: string | Pinned, ref: string): Promise<string> {
  return isObjectId(ref) ? ref : requireCommit(repository, ref);
}

export async function isAncestor(repository: string | Pinned, older: string, newer: string): Promise<boolean> {
  return (await git(repository, ["merge-base", "--is-ancestor", older, newer], { allow: [1] })).code === 0;
}

/** The newest commit that both descend from, if any. Both are full ids. */
export async function mergeBase(repository: string, a: string, b: string): Promise<string | undefined> {
  return (await git(repository, ["merge-base", a, b], { allow: [1] })).text || undefined;
}

export async function countBehind(repository: string, from: string, targetCommit: string): Promise<number> {
  const range = `${await commitId(repository, from)}..${await commitId(repository, targetCommit)}`;
  return Number((await git(repository, ["rev-list", "--count", range, "--"])).text);
}

function fullName(ref: string): string {
  if (/^refs\/[^/*?[]+\/[^*?[]+$/.test(ref)) return ref;
  throw new WorkspaceError("usage", `"${ref}" is not a full ref name such as refs/baton/ID.`);
}

export async function keepRef(repository: string, ref: string, commit: string): Promise<void> {
  await git(repository, ["update-ref", "--no-deref", fullName(ref), await commitId(repository, commit)]);
}

/** Deletes the ref of that name and all below it: `refs/baton/a` covers `refs/baton/a/1`, and not `refs/baton/ab`. */
export async function deleteRefs(repository: string, ...prefixes: [string, ...string[]]): Promise<void> {
  const { stdout } = await git(repository, ["for-each-ref", "--format=delete %(refname)", ...prefixes.map(fullName)]);
  if (stdout.length > 0) await git(repository, ["update-ref", "--no-deref", "--stdin"], { input: stdout });
}

interface NewCommit {
  tree: string;
  parents: string[];
  message: string;
  env?: Environment;
  /** The GIT_AUTHOR_ variables of a commit that is being copied. */
  author?: Environment;
  sign?: boolean;
  signal?: AbortSignal;
}

/** Writes a commit and moves no ref. It uses the user's identity if git has one. */
export async function writeCommit(place: string | Pinned, commit: NewCommit): Promise<string> {
  const { tree, parents, env, author, signal } = commit;
  const args = ["commit-tree", commit.sign ? "-S" : "--no-gpg-sign", ...parents.flatMap((id) => ["-p", id]), tree];
  const options = { input: cleanMessage(commit.message), env, signal, config: { "user.useConfigOnly": "true" } };
  const asUser = await git(place, args, { ...options, variables: author, allow: "any" });
  if (asUser.code === 0) return asUser.text;
  if (!/identity unknown|empty ident|auto-detection is disabled/.test(asUser.stderr)) {
    throw new WorkspaceError("refused", `git could not make a commit: ${complaint(asUser)}`);
  }
  return (await git(place, args, { ...options, variables: { ...OWN_IDENTITY, ...author } })).text;
}

export async function treeOfCommit(repository: string, commit: string): Promise<string> {
  return (await git(repository, ["rev-parse", `${commit}^{tree}`])).text;
}

/** The branch's commit. Unlike `resolveCommit`, it throws if git cannot tell. */
export async function tipOf(repository: string, branch: string): Promise<string | undefined> {
  return (
    (await git(repository, ["rev-parse", "--verify", "--quiet", `refs/heads/${branch}`], { allow: [1] })).text ||
    undefined
  );
}

/** Whether the branch contains the commit. */
export async function holds(repository: string, branch: string, commit: string): Promise<boolean> {
  const tip = await tipOf(repository, branch);
  return tip !== undefined && (tip === commit || (await isAncestor(repository, commit, tip)));
}

export function cleanMessage(message: string): string {
  return `${message.replaceAll("\0", "").trim() || "Save work"}\n`;
}

export const FETCH = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];

/** Whether the commit is there with all its history, which a fetch that was killed does not ensure. */
export async function hasHistory(repository: string, commit: string): Promise<boolean> {
  const args = ["rev-list", "--objects", "--quiet", commit, "--not", "--all", "--"];
  return (await git(repository, args, { allow: "any" })).code === 0;
}

// The remote, as a user's checkout sees it.
import { isAbsolute, resolve } from "node:path";
import { BatonError } from "../protocol/errors.js";
import { complaint, git } from "../workspace/git.js";
import { FETCH, hasHistory } from "../workspace/refs.js";

const SCHEME = /^(https?|ssh|git|file):\/\//i;
/** As in git@example.com:team/project.git. Two colons would name a program for git to run. */
const SCP_LIKE = /^(\w[\w.-]*@)?(\w[\w.-]*|\[[\da-f:]+\]):(?!:|\/\/)./i;

/** An ssh user is part of the address. Any other user name may be a token. */
function withoutCredentials(url: string): string {
  return url.replace(/^(ssh:\/\/[^/:@]*):[^/]*@/i, "$1@").replace(/^((?!ssh:)\w+:\/\/)[^/]*@/i, "$1");
}

export function isRemoteUrl(url: string): boolean {
  return (
    (SCHEME.test(url) || SCP_LIKE.test(url) || isAbsolute(url)) &&
    !/\p{Cc}/u.test(url) &&
    url === withoutCredentials(url)
  );
}

/** The address that workers clone from, if the checkout has that remote. */
export async function remoteUrlOf(repository: string, remote: string): Promise<string | undefined> {
  const { code, text } = await git(repository, ["remote", "get-url", "--", remote], { allow: "any" });
  if (code !== 0) return undefined;
  return /^[^/]*:/.test(text) ? withoutCredentials(text) : resolve(repository, text);
}

async function fetchFrom(repository: string, remote: string, refspecs: string[]): Promise<void> {
  const result = await git(repository, [...FETCH, "--", remote, ...refspecs], { allow: "any" });
  if (result.code !== 0) throw new BatonError("unreachable", `Cannot fetch from ${remote}: ${complaint(result)}`);
}

async function listRemote(repository: string, remote: string, patterns: string[]): Promise<string> {
  const listed = await git(repository, ["ls-remote", "--heads", "--tags", "--", remote, ...patterns], { allow: "any" });
  if (listed.code === 0) return listed.text;
  throw new BatonError("unreachable", `Cannot read the remote ${remote}: ${complaint(listed)}`);
}

export async function hasBranch(repository: string, remote: string, branch: string): Promise<boolean> {
  return (await listRemote(repository, remote, [`refs/heads/${branch}`])) !== "";
}

/** Whether one of the remote's branches or tags holds the commit. It asks the remote, whose tracking refs may be out of date. */
export async function isPushed(repository: string, remote: string, commit: string): Promise<boolean> {
  const tips = [...new Set((await listRemote(repository, remote, [])).match(/^\w+/gm))];
  if (tips.includes(commit)) return true;
  const isCovered = async (): Promise<boolean> => {
    const input = `${[commit, ...tips.map((tip) => `^${tip}`)].join("\n")}\n`;
    return (await git(repository, ["rev-list", "--max-count=1", "--ignore-missing", "--stdin"], { input })).text === "";
  };
  if (await isCovered()) return true;
  // The remote may have moved on to commits that this checkout has not seen.
  await fetchFrom(repository, remote, []);
  return isCovered();
}

/** Brings a commit that the ref keeps into the checkout. */
export async function fetchCommit(repository: string, remote: string, ref: string, commit: string): Promise<void> {
  if (!(await hasHistory(repository, commit))) await fetchFrom(repository, remote, [ref]);
}

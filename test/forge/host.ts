import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { CiJob, CommitStatus, ForgeAccess } from "../../src/forge/forge.js";
import { commitFiles, scratchFolder } from "../support/repository.js";

export type Json = Awaited<ReturnType<typeof request>>;
export type Api = (method: string, path: string, body?: object) => Promise<Json>;

export interface Review {
  verdict?: "approved" | "changes_requested" | "commented" | "pending";
  body?: string;
  comments?: { path: string; line: number; body: string }[];
}

/** Someone with an account. `number` is that of an issue or a pull request. */
export interface Person {
  login: string;
  token: string;
  /** Calls a route under the repository's own. */
  api: Api;
  openIssue(title: string, body?: string): Promise<number>;
  edit(number: number, change: { title?: string; body?: string }): Promise<void>;
  /** Makes the label if it is new. A stranger's is set as an issue template would set it. */
  label(number: number, name: string): Promise<void>;
  unlabel(number: number, name: string): Promise<void>;
  comment(number: number, body: string): Promise<number>;
  /** Waits for the next second if it must, because forges keep no finer time. So does `edit`. */
  editComment(id: number, body: string): Promise<void>;
  review(number: number, review: Review): Promise<void>;
  /** Commits these files on a branch that is there, and gives the commit. */
  push(branch: string, files: Record<string, string>): Promise<string>;
  /** Squashes it, as soon as the forge lets them. */
  merge(number: number): Promise<void>;
  close(number: number): Promise<void>;
}

/** A new, empty repository on a forge, and what people can see and do there. */
export interface Hosted {
  /** With the owner's token. */
  access: ForgeAccess;
  /** The remote's address, with no log-in. */
  remote: string;
  /** The same, for the test's own git. */
  ownRemote: string;
  api: Api;
  owner: Person;
  /** May write. With this token, Gitea will not say who else may. */
  writer: Person;
  /** May only read. */
  stranger: Person;
  statuses(commit: string): Promise<CommitStatus[]>;
  /** Reports as CI does. With `log` it is a job of Actions on GitHub; Gitea ignores `log`. */
  report(commit: string, job: Pick<CiJob, "name" | "state"> & Partial<CiJob>): Promise<void>;
  /** From now on, a merge into it needs these. */
  protect(branch: string, rules: { checks?: string[]; approvals?: number }): Promise<void>;
}

export interface Host {
  create(): Promise<Hosted>;
  close(): Promise<void>;
}

export async function request(url: string, authorization: string, method: string, body?: object) {
  const headers = { authorization, "content-type": "application/json" };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${text}`);
  return text && JSON.parse(text);
}

/** It must not block, because this process relays the forge's connections. */
export async function remoteGit(cwd: string, ...args: string[]) {
  return (await promisify(execFile)("git", args, { cwd, timeout: 60_000 })).stdout;
}

export const nextSecond = () => new Promise((resolve) => setTimeout(resolve, 1010 - (Date.now() % 1000)));

/** What a person does in the same way on every forge. */
export function commonActs(login: string, api: Api, remote: string) {
  return {
    login,
    api,
    openIssue: async (title: string, body = "") => (await api("POST", "/issues", { title, body })).number,
    async edit(number: number, change: object) {
      await nextSecond();
      await api("PATCH", `/issues/${number}`, change);
    },
    comment: async (number: number, body: string) => (await api("POST", `/issues/${number}/comments`, { body })).id,
    async editComment(id: number, body: string) {
      await nextSecond();
      await api("PATCH", `/issues/comments/${id}`, { body });
    },
    async push(branch: string, files: Record<string, string>) {
      const clone = scratchFolder();
      const who = ["-c", `user.name=${login}`, "-c", `user.email=${login}@example.com`];
      await remoteGit(clone, "clone", "-q", "-b", branch, ...who, remote, ".");
      const commit = commitFiles(clone, files);
      await remoteGit(clone, "push", "-q");
      return commit;
    },
    async close(number: number) {
      await api("PATCH", `/issues/${number}`, { state: "closed" });
    },
  };
}

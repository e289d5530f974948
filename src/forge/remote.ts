// The git side of a pull request, run in the user's checkout with the user's configuration and hooks, or in a worker's clone.
import type { Environment } from "../protocol/environment.js";
import { BatonError } from "../protocol/errors.js";
import { complaint, type GitOptions, type GitResult, git } from "../workspace/git.js";
import { FETCH, hasHistory } from "../workspace/refs.js";
import type { ForgeAccess } from "./forge.js";

const TEMPLATE = /^(\.github\/|\.gitea\/|docs\/)?pull_request_template(\.md|\.txt)?$/i;
/** Another push came first, or the connection broke. */
const PASSING = /stale info|fetch first|cannot lock ref|failed to update ref|RPC failed|hung up|internal server error/i;
const NO_ACCESS = /authentication failed|could not read username|permission denied|not found|error: 40[134]/i;

export async function remoteUrlOf(repository: string, name: string, env: Environment): Promise<string> {
  const { code, text } = await git(repository, ["remote", "get-url", "--push", name], { env, allow: "any" });
  if (code === 0) return text;
  throw new BatonError(
    "config",
    `${repository} has no remote "${name}". Add it, or name another in the setting "remote".`,
  );
}

/** Git gets the token only for a remote on the forge itself that has no log-in of its own. */
function loginFor(remoteUrl: string, { url, token }: ForgeAccess): Record<string, string> {
  if (!remoteUrl.startsWith(`${url}/`)) return {};
  return {
    // Two spellings of one key: the empty value drops a header that a CI job's checkout has left.
    [`http.${remoteUrl}.extraheader`]: "",
    [`http.${remoteUrl}.extraHeader`]: `Authorization: Basic ${btoa(`x-access-token:${token}`)}`,
    "http.followRedirects": "false",
  };
}

/** A hook or the remote said no, and would again. */
export class PushRefused extends BatonError {}

export class Remote {
  readonly repository: string;
  readonly #name: string;
  readonly #options: GitOptions;

  constructor(
    repository: string,
    { name, url }: { name: string; url: string },
    access: ForgeAccess,
    env: Environment,
    signal?: AbortSignal,
  ) {
    this.repository = repository;
    this.#name = name;
    this.#options = { env, signal, asUser: true, allow: "any", config: loginFor(url, access) };
  }

  /** Each branch's commit there, fetched. */
  async tips(...branches: string[]): Promise<(string | undefined)[]> {
    const refs = branches.map((branch) => `refs/heads/${branch}`);
    const listed = await git(this.repository, ["ls-remote", this.#name, ...refs], this.#options);
    if (listed.code !== 0) throw this.#failure(listed);
    const lines = listed.text.split("\n");
    const commits = refs.map((ref) => lines.find((line) => line.endsWith(`\t${ref}`))?.split("\t")[0]);
    for (const [at, commit] of commits.entries()) {
      if (!commit || (await hasHistory(this.repository, commit))) continue;
      const fetched = await git(this.repository, [...FETCH, this.#name, refs[at] ?? ""], this.#options);
      // Another fetch may hold the lock of the tracking branch, which does not keep the commit from arriving.
      if (fetched.code !== 0 && !(await hasHistory(this.repository, commit))) throw this.#failure(fetched);
    }
    return commits;
  }

  async defaultBranch(): Promise<string | undefined> {
    const listed = await git(this.repository, ["ls-remote", "--symref", this.#name, "HEAD"], this.#options);
    if (listed.code !== 0) throw this.#failure(listed);
    return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listed.text)?.[1];
  }

  /** Fails unless the branch there is still at `tip`. */
  async push(commit: string, branch: string, tip: string | undefined): Promise<void> {
    const ref = `refs/heads/${branch}`;
    const args = ["push", "--quiet", "--no-follow-tags", `--force-with-lease=${ref}:${tip ?? ""}`];
    const pushed = await git(this.repository, [...args, this.#name, `${commit}:${ref}`], this.#options);
    if (pushed.code === 0) return;
    if (!/failed to push some refs/.test(pushed.stderr) || PASSING.test(pushed.stderr)) throw this.#failure(pushed);
    throw new PushRefused("refused", `The push to ${this.#name} was refused: ${pushed.text} ${pushed.stderr}`);
  }

  #failure(result: GitResult): BatonError {
    const code = NO_ACCESS.test(result.stderr) ? "refused" : "unreachable";
    return new BatonError(code, `Git cannot use the remote ${this.#name}: ${complaint(result)}`);
  }
}

/** The commits that `head` has and all of `others` lack. */
export async function commitsOnlyIn(repository: string, head: string, ...others: string[]): Promise<string[]> {
  return (await git(repository, ["rev-list", head, "--not", ...others, "--"])).text.split("\n").filter(Boolean);
}

export async function templateAt(repository: string, commit: string): Promise<string> {
  const { text } = await git(repository, ["ls-tree", "--name-only", commit, "--", ".", ".github/", ".gitea/", "docs/"]);
  const path = text.split("\n").find((each) => TEMPLATE.test(each));
  const blob = path && (await git(repository, ["cat-file", "blob", `${commit}:${path}`], { allow: "any" }));
  return blob ? blob.text : "";
}

// What can be known of a repository before a task starts in it.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { untrackedMatches } from "./copy.js";
import { checkCopyPatterns } from "./copy-patterns.js";
import { type Environment, git } from "./git.js";
import { parentsOf, readable } from "./paths.js";
import { requireCommit } from "./refs.js";
import { checkBranchName, checkGitVersion, repositoryRoot } from "./repository.js";
import { readStatus, type StatusEntry } from "./status.js";
import { commitUncommitted } from "./uncommitted.js";
import { namePaths, WorkspaceError } from "./workspace-error.js";

export interface Inspection {
  repository: string;
  /** The local branch that the task starts from, if it starts from one. */
  target?: string;
  base: string;
  /** The commit of the user's uncommitted edits, which is then the base. */
  included?: string;
  notes: string[];
}

let gitIsRecent = false;

/** baton reads its own file from the checkout, so that counts whether or not it is committed. */
function isConfiguration(repository: string, path: string): boolean {
  if (path !== ".baton/") return path === ".baton/config.yaml";
  return readdirSync(join(repository, path)).join() === "config.yaml";
}

/** The uncommitted paths that a task does not get. Those that `workspace.copy` names, it does. */
async function editsLeftOut(repository: string, entries: StatusEntry[], copy: string[]): Promise<string[]> {
  const edited = entries.map(({ path }) => readable(path)).filter((path) => !isConfiguration(repository, path));
  if (edited.length === 0 || copy.length === 0) return edited;
  const files = (await untrackedMatches(repository, copy, "--exclude-standard")).map(readable);
  const copied = new Set([...files, ...copy.map((folder) => `${folder}/`)]);
  return edited.filter((path) => !copied.has(path));
}

/** Git keeps branches as files, so "a" and "a/b" cannot both exist. */
async function checkBranchIsFree(repository: string, branch: string | undefined): Promise<void> {
  const above = parentsOf(branch ?? "baton/ID");
  // A pattern that ends in a bracket matches that one branch, and none below it.
  const exactly = above.map((name) => name.replace(/\w(?=\W*$)/, "[$&]"));
  const patterns = [...exactly, ...(branch === undefined ? [] : [branch])].map((name) => `refs/heads/${name}`);
  const { text } = await git(repository, ["for-each-ref", "--format=%(refname:lstrip=2)", ...patterns]);
  const taken = text.split("\n").find((name) => above.includes(name) || `${name}/`.startsWith(`${branch}/`));
  if (taken === undefined) return;
  const problem = taken === branch ? "already exists" : `is in the way of "${branch ?? "baton/<id>"}"`;
  throw new WorkspaceError("usage", `The branch "${taken}" ${problem}. Name another with --branch.`);
}

async function checkLfs(repository: string, base: string, env: Environment | undefined): Promise<void> {
  const search = ["grep", "-qE", "^[^#]*[[:space:]]filter=lfs([[:space:]]|$)", base, "--", ":(glob)**/.gitattributes"];
  if ((await git(repository, search, { env, allow: "any" })).code !== 0) return;
  if ((await git(repository, ["lfs", "version"], { env, allow: "any" })).code === 0) return;
  throw new WorkspaceError(
    "usage",
    'This repository\'s .gitattributes uses Git LFS, which is not installed. Install git-lfs, then run "git lfs install".',
  );
}

async function localBranch(repository: string, ref: string): Promise<string | undefined> {
  const args = ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref];
  return /^refs\/heads\/(.+)$/.exec((await git(repository, args, { allow: "any" })).text)?.[1];
}

/** Checks all that can be known before a task starts, and changes no file or ref. */
export async function inspectRepository(
  cwd: string,
  options: {
    base?: string;
    target?: string;
    branch?: string;
    copy?: string[];
    env?: Environment;
    includeUncommitted?: boolean;
  } = {},
): Promise<Inspection> {
  if (options.branch !== undefined) checkBranchName(options.branch);
  if (options.target !== undefined) checkBranchName(options.target);
  const copy = checkCopyPatterns(options.copy ?? []);
  const repository = await repositoryRoot(cwd);
  if (!gitIsRecent) await checkGitVersion(repository);
  gitIsRecent = true;
  const status = await readStatus(repository, "normal").catch(async (error) => {
    // A missing filter breaks the status too, and this check gives the clearer error.
    await checkLfs(repository, "HEAD", options.env);
    throw error;
  });
  const base = options.base === undefined ? status.head : await requireCommit(repository, options.base);
  if (base === undefined) {
    const fix = 'Make the first with "git add -A && git commit".';
    throw new WorkspaceError(
      "usage",
      `${repository} has no commit on this branch yet, and a task starts from one. ${fix}`,
    );
  }
  const target =
    options.target ?? (options.base === undefined ? status.branch : await localBranch(repository, options.base));
  await Promise.all([checkBranchIsFree(repository, options.branch), checkLfs(repository, base, options.env)]);

  const notes: string[] = [];
  const short = base.slice(0, 8);
  const edited = await editsLeftOut(repository, status.entries, copy);
  if (options.includeUncommitted && base !== status.head) {
    throw new WorkspaceError(
      "usage",
      "Your uncommitted edits are on HEAD, so --include-uncommitted cannot go with another --base.",
    );
  }
  const included = options.includeUncommitted ? await commitUncommitted(repository, copy, options.env) : undefined;
  if (included) {
    notes.push(`It starts from your uncommitted edits (${namePaths(edited)}), and a merge commits those too.`);
  } else if (base === status.head && edited.length > 0 && !options.includeUncommitted) {
    const paths = namePaths(edited);
    notes.push(`Your uncommitted edits are not included (${paths}): the task starts from commit ${short}.`);
  }
  if (target === undefined) {
    const why = options.base === undefined ? "HEAD is detached" : `"${options.base}" is not a local branch`;
    notes.push(`${why}, so the task starts from commit ${short} and has no branch to merge into.`);
  }
  return { repository, target, base: included ?? base, notes, ...(included && { included }) };
}

import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { realPath } from "../process/real-path.js";
import { type Environment, git, type Pinned } from "./git.js";
import { gitPointer, isWithin, onDisk, parentsOf, type RawPath, readable, readLine, statOf } from "./paths.js";
import { resolveCommit } from "./refs.js";
import { readStatus } from "./status.js";

const MAX_SUBMODULE_DEPTH = 8;
/** Records the commit that a submodule stayed at because the wanted one could not be fetched. */
const BEHIND = "baton-behind";
/** Marks the commits that came from elsewhere. */
const FETCHED = "refs/baton/fetched";

/** Where a repository's submodules can be fetched from. */
interface Source {
  /** The user's git directories for this repository, which contain those of its submodules. */
  gitDirs: string[];
  checkout: string;
  env?: Environment;
}

/** The commit of each submodule in the index. `onFolder` hears once of each folder that holds an entry. */
async function readGitlinks(place: Pinned, onFolder?: (folder: RawPath) => void): Promise<Map<string, string>> {
  const gitlinks = new Map<string, string>();
  let previous = "";
  const onRecord = (record: string): void => {
    const path = record.slice(record.indexOf("\t") + 1);
    const commit = /^160000 (\w+) 0/.exec(record)?.[1];
    if (commit) gitlinks.set(readable(path), commit);
    // The index is sorted, so the entries of a folder follow one another.
    for (const folder of onFolder ? parentsOf(path) : []) if (!previous.startsWith(`${folder}/`)) onFolder?.(folder);
    previous = path;
  };
  await git(place, ["ls-files", "-z", "--stage"], { onRecord });
  return gitlinks;
}

/** The submodule at this folder, unless its git directory is one that an agent could have written. */
function trusted(parent: Pinned, path: string): Pinned | undefined {
  const gitDir = gitPointer(path);
  return gitDir && isWithin(gitDir, join(parent.gitDir, "modules")) && existsSync(gitDir)
    ? { path, gitDir }
    : undefined;
}

async function originOf(place: string | Pinned): Promise<string> {
  return (await git(place, ["config", "remote.origin.url"], { allow: "any" })).text;
}

function resolveUrl(url: string, parentUrl: string): string {
  if (!/^\.\.?\//.test(url)) return url;
  const up = (base: string): string => base.replace(/(?:\/|(:))[^/:]*$/, "$1");
  const down = (base: string, part: string): string => `${base}${base.endsWith(":") ? "" : "/"}${part}`;
  const parts = url.split("/").filter((part) => part !== "." && part !== "");
  return parts.reduce((base, part) => (part === ".." ? up(base) : down(base, part)), parentUrl.replace(/\/+$/, ""));
}

async function checkOut(module: Pinned, commit: string, url: string, source: Source): Promise<void> {
  const { env } = source;
  const [local] = source.gitDirs;
  // A URL from .gitmodules is untrusted, so git is told to allow fewer protocols.
  const remote = { env, variables: { GIT_PROTOCOL_FROM_USER: "0" } };
  const nearby = { env, config: { "protocol.file.allow": "always" } };
  const fresh = !existsSync(join(module.gitDir, "index"));
  if (fresh) {
    await Promise.all([module.gitDir, join(module.path, ".git")].map((p) => rm(p, { recursive: true, force: true })));
    await mkdir(dirname(module.gitDir), { recursive: true });
    const flags = ["--quiet", "--no-checkout", "--origin=origin", `--separate-git-dir=${module.gitDir}`];
    await git(dirname(module.gitDir), ["clone", ...flags, "--", local ?? url, module.path], local ? nearby : remote);
    if (local) await git(module, ["config", "--", "remote.origin.url", (await originOf(local)) || url]);
  }
  const missing = !(await resolveCommit(module, commit));
  if (missing) {
    const fetch = ["fetch", "--quiet", "--no-recurse-submodules", "--"];
    const near = local && (await git(module, [...fetch, local, commit], { ...nearby, allow: "any" })).code === 0;
    if (!near) await git(module, [...fetch, "origin", commit], remote);
  }
  if (fresh || missing) await git(module, ["update-ref", `${FETCHED}/${commit}`, commit]);
  const emptied = readdirSync(module.path).every((name) => name === ".git");
  if (emptied) writeFileSync(join(module.path, ".git"), `gitdir: ${module.gitDir}\n`);
  await git(module, ["checkout", "--quiet", "--detach", ...(emptied ? ["--force"] : []), commit, "--"], { env });
}

/** Brings each submodule to the commit in the index, from the user's copy if there is one. Gives a note for each failure. */
export async function updateSubmodules(place: Pinned, source: Source, depth = 0): Promise<string[]> {
  if (depth >= MAX_SUBMODULE_DEPTH || !statOf(join(place.path, ".gitmodules"))?.isFile()) return [];
  const listed = await git(place, ["config", "-z", "--no-includes", "--file=.gitmodules", "--list"], { allow: "any" });
  const settings = new Map(listed.text.split("\0").map((entry) => entry.split("\n", 2) as [string, string]));
  const gitlinks = await readGitlinks(place);
  const parentUrl = (await originOf(place)) || source.checkout;
  const notes: string[] = [];
  for (const [key, relative] of settings) {
    const name = /^submodule\.(.+)\.path$/.exec(key)?.[1];
    const commit = gitlinks.get(relative);
    if (!name || !commit || /(^|[\\/])\.\.?([\\/]|$)/.test(name)) continue;
    const path = join(place.path, relative);
    const module = { path, gitDir: join(place.gitDir, "modules", name) };
    const checkout = join(source.checkout, relative);
    const candidates = [gitPointer(checkout) ?? join(checkout, ".git")];
    candidates.push(...source.gitDirs.map((gitDir) => join(gitDir, "modules", name)));
    const own = { checkout, env: source.env, gitDirs: candidates.filter((dir) => existsSync(join(dir, "objects"))) };
    const unwanted = settings.get(`submodule.${name}.update`) === "none" && own.gitDirs.length === 0;
    const foreign = statOf(join(path, ".git")) && gitPointer(path) !== module.gitDir;
    // A name inside another's would put one git directory among the files of the other.
    const nested = parentsOf(name).some((parent) => existsSync(join(place.gitDir, "modules", parent, "HEAD")));
    if (unwanted || foreign || nested || realPath(path) !== path || !statOf(path)?.isDirectory()) continue;
    try {
      await checkOut(module, commit, resolveUrl(settings.get(`submodule.${name}.url`) ?? "", parentUrl), own);
      await rm(join(module.gitDir, BEHIND), { force: true });
      notes.push(...(await updateSubmodules(module, own, depth + 1)));
    } catch (error) {
      const head = trusted(place, path) && (await resolveCommit(module, "HEAD"));
      if (head) writeFileSync(join(module.gitDir, BEHIND), head);
      const fix = 'Run "git submodule update --init --recursive" in your checkout.';
      notes.push(`The submodule ${relative} could not be checked out. ${fix} (${(error as Error).message})`);
    }
  }
  return notes;
}

/** Whether the submodule differs from the index only because its update failed. Committing that would undo a change. */
export async function lagsBehind(place: Pinned, relative: string): Promise<boolean> {
  const module = trusted(place, join(place.path, relative));
  const stayedAt = module && readLine(join(module.gitDir, BEHIND));
  return Boolean(stayedAt && stayedAt === (await resolveCommit(module, "HEAD")));
}

async function hasOwnCommits(gitDir: string): Promise<boolean> {
  const args = ["rev-list", "-1", "--all", "--reflog", "--not", "--remotes", "--tags", `--glob=${FETCHED}`];
  const { code, text } = await git({ path: gitDir, gitDir }, args, { allow: "any" });
  return code !== 0 || text !== "";
}

/** The names of submodules, still checked out or not, whose git directories under this one have commits of their own. */
export async function submodulesWithCommits(gitDir: string, folder = ""): Promise<string[]> {
  const here = join(gitDir, "modules", folder);
  if (!statOf(here)?.isDirectory()) return [];
  if (folder && existsSync(join(here, "objects"))) {
    const inner = (await submodulesWithCommits(here)).map((name) => join(folder, name));
    return (await hasOwnCommits(here)) ? [folder, ...inner] : inner;
  }
  const found: string[] = [];
  for (const name of readdirSync(here)) found.push(...(await submodulesWithCommits(gitDir, join(folder, name))));
  return found;
}

/** The folders whose content no commit of this repository can hold: edited submodules and nested repositories. */
export async function foldersWithOwnWork(place: Pinned): Promise<string[]> {
  const found: string[] = [];
  const gitlinks = await readGitlinks(place, (folder) => {
    if (statOf(onDisk(place.path, `${folder}/.git`))) found.push(readable(folder));
  });
  for (const relative of gitlinks.keys()) {
    const path = join(place.path, relative);
    if (!statOf(path)?.isDirectory() || readdirSync(path).length === 0) continue;
    const module = trusted(place, path);
    if (module && !existsSync(join(module.gitDir, "index")) && readdirSync(path).length === 1) continue;
    if (!module || (await readStatus(module, "normal")).entries.length > 0) found.push(relative);
    else found.push(...(await foldersWithOwnWork(module)).map((inner) => join(relative, inner)));
  }
  return found;
}

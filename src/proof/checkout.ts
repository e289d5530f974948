// A checkout with a git directory of its own, which borrows the repository's objects and never writes to it.
import { copyFileSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { readOrEmpty } from "../process/attempt.js";
import { removeFolder } from "../process/remove-folder.js";
import { type Environment, type GitOptions, type GitResult, git, type Pinned } from "../workspace/git.js";
import { joinRecords, raw, readable, splitRecords } from "../workspace/paths.js";
import { OWN_IDENTITY } from "../workspace/refs.js";
import { commonDirOf } from "../workspace/repository.js";
import { updateSubmodules } from "../workspace/submodules.js";

export interface Entry {
  mode: string;
  id: string;
  bytes: number;
}

/** A commit's files, by path. */
export type Listing = Map<string, Entry>;

/** What to put at a path: an object that exists, new text, or nothing. */
export type Edits = Map<string, Entry | { mode: string; text: string } | undefined>;

/** A larger file is treated as binary. */
const MAX_TEXT_BYTES = 4 * 1024 * 1024;

/** Those of `items`, in order, that fit in `room` bytes. */
export function fitting<T>(items: T[], room: number, bytesOf: (item: T) => number): T[] {
  let used = 0;
  return items.filter((item) => {
    const fits = used + bytesOf(item) <= room;
    if (fits) used += bytesOf(item);
    return fits;
  });
}

const quoted = (value: string): string => `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export class Checkout implements Pinned {
  readonly path: string;
  readonly gitDir: string;
  readonly #source: { checkout: string; gitDirs: string[]; env: Environment };
  readonly #listings = new Map<string, Promise<Listing>>();

  private constructor(folder: string, repository: string, commonDir: string, env: Environment) {
    this.path = join(folder, "tree");
    this.gitDir = join(folder, "git");
    this.#source = { checkout: repository, gitDirs: [commonDir], env };
  }

  static async create(folder: string, repository: string, base: string, env: Environment): Promise<Checkout> {
    const common = await commonDirOf(repository);
    const checkout = new Checkout(folder, repository, common, env);
    const inside = (name: string): string => join(checkout.gitDir, name);
    for (const name of ["objects/info", "refs", "info", "hooks"]) mkdirSync(inside(name), { recursive: true });
    mkdirSync(checkout.path);
    const objects = join(common, "objects");
    const borrowed = readOrEmpty(join(objects, "info/alternates")).split("\n").filter(Boolean);
    const stores = [objects, ...borrowed.map((path) => resolve(objects, path))];
    writeFileSync(inside("objects/info/alternates"), `${stores.join("\n")}\n`);
    // The repository's settings give the filters. What a set-up configures, such as hooks, stays here.
    const config = [
      `[lfs]\nstorage = ${quoted(join(common, "lfs"))}`,
      `[include]\npath = ${quoted(join(common, "config"))}`,
      `[core]\nrepositoryformatversion = 1\nbare = false\nsparseCheckout = false\nhooksPath = ${quoted(inside("hooks"))}`,
      base.length > 40 ? "[extensions]\nobjectFormat = sha256" : "",
    ];
    writeFileSync(inside("config"), `${config.join("\n")}\n`);
    writeFileSync(inside("HEAD"), `${base}\n`);
    // Builds take versions from tags, and linters compare with branches.
    const refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
    writeFileSync(inside("packed-refs"), (await git(repository, refs)).stdout);
    for (const name of ["shallow", "info/attributes", "info/exclude"]) {
      if (existsSync(join(common, name))) copyFileSync(join(common, name), inside(name));
    }
    if (existsSync(join(common, "git-crypt"))) symlinkSync(join(common, "git-crypt"), inside("git-crypt"));
    return checkout;
  }

  git(args: string[], options: GitOptions = {}): Promise<GitResult> {
    return git(this, args, { env: this.#source.env, ...options });
  }

  list(commit: string): Promise<Listing> {
    const read = async (): Promise<Listing> => {
      // Commits share most of their files, and so do their listings.
      const earlier = await [...this.#listings.values()][0];
      const listing: Listing = new Map();
      const onRecord = (record: string): void => {
        const tab = record.indexOf("\t");
        const [mode = "", , id = "", bytes] = record.slice(0, tab).split(/ +/);
        const path = readable(record.slice(tab + 1));
        const known = earlier?.get(path);
        listing.set(path, known?.id === id && known.mode === mode ? known : { mode, id, bytes: Number(bytes) || 0 });
      };
      await this.git(["ls-tree", "-r", "-z", "--long", commit], { onRecord });
      return listing;
    };
    const listing = this.#listings.get(commit) ?? read();
    this.#listings.set(commit, listing);
    return listing;
  }

  /** The text of each entry, or undefined for one that is absent, binary, or no plain file. */
  async read(entries: (Entry | undefined)[]): Promise<(string | undefined)[]> {
    const isText = (entry?: Entry): entry is Entry => !!entry?.mode.startsWith("100") && entry.bytes <= MAX_TEXT_BYTES;
    const wanted = entries.filter(isText).map(({ id }) => `${id}\n`);
    if (wanted.length === 0) return entries.map(() => undefined);
    const { stdout } = await this.git(["cat-file", "--batch"], { input: wanted.join("") });
    let at = 0;
    return entries.map((entry) => {
      if (!isText(entry)) return undefined;
      const start = stdout.indexOf("\n", at) + 1;
      at = start + entry.bytes + 1;
      const bytes = stdout.subarray(start, at - 1);
      return bytes.includes(0) ? undefined : bytes.toString();
    });
  }

  /** A commit that is `commit` with the edits. If one of `known` has those files, it is that one. */
  async derive(commit: string, edits: Edits, known: string[] = []): Promise<string> {
    if (edits.size === 0) return commit;
    const records: string[] = [];
    const written = new Map<string, string>();
    for (const [path, edit] of edits) {
      if (edit && "text" in edit && !written.has(edit.text)) {
        written.set(edit.text, (await this.git(["hash-object", "-w", "--stdin"], { input: edit.text })).text);
      }
      if (edit) records.push(`${edit.mode} ${"text" in edit ? written.get(edit.text) : edit.id}\t${raw(path)}`);
      else records.unshift(`0 ${"0".repeat(commit.length)}\t${raw(path)}`);
    }
    const date = "2000-01-01T00:00:00Z";
    const variables = { GIT_INDEX_FILE: join(this.gitDir, "derived-index") };
    await this.git(["read-tree", commit], { variables });
    await this.git(["update-index", "--replace", "-z", "--index-info"], { variables, input: joinRecords(records) });
    const { text: tree } = await this.git(["write-tree"], { variables });
    const candidates = [commit, ...known];
    const trees = (await this.git(["rev-parse", ...candidates.map((each) => `${each}^{tree}`)])).text.split("\n");
    if (trees.includes(tree)) return candidates[trees.indexOf(tree)] ?? commit;
    // The fixed date gives equal files an equal id.
    const identity = { ...OWN_IDENTITY, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    const args = ["commit-tree", "--no-gpg-sign", "-p", commit, "-m", "Experiment", tree];
    return (await this.git(args, { variables: identity })).text;
  }

  /** Removes every file, also inside submodules. */
  async empty(): Promise<void> {
    await Promise.all([this.path, join(this.gitDir, "index"), join(this.gitDir, "modules")].map(removeFolder));
    mkdirSync(this.path);
  }

  /** Leaves the commit's files and the untracked paths of `kept`, and nothing else. Gives notes on submodules. */
  async switchTo(commit: string, kept: string[]): Promise<string[]> {
    await removeFolder(join(this.path, ".git"));
    writeFileSync(join(this.path, ".git"), `gitdir: ${this.gitDir}\n`);
    writeFileSync(join(this.gitDir, "HEAD"), `${commit}\n`);
    await this.git(["read-tree", "--reset", "-u", commit]);
    const patterns = kept.map((path) => `--exclude=/${path.replace(/[\\*?[ ]/g, "\\$&")}`);
    await this.git(["clean", "-ffdxq", ...patterns]);
    return updateSubmodules(this, this.#source);
  }
}

/** What is in the folder and not in its index. A whole folder is one entry. */
export async function untrackedIn(place: string | Pinned): Promise<string[]> {
  const { stdout } = await git(place, ["ls-files", "-z", "--others", "--directory"]);
  return splitRecords(stdout).map((path) => readable(path).replace(/\/$/, ""));
}

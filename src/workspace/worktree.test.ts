import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { commitFiles, git, makeRepository, scratchFolder, writeFiles } from "../../test/support/repository.js";
import { commitInTree, filesAt, isolateGit, planTree, read, startTree, stateOf } from "../../test/support/worktree.js";
import { commitAll, copyFiles, createWorktree, diffWorktree, removeWorktree, worktreeStatus } from "./index.js";

isolateGit();
const worktreeCount = (repository) => git(repository, "worktree", "list").split("\n").length;

function leaveLock(path) {
  writeFiles(dirname(path), { [path.slice(dirname(path).length + 1)]: "" });
  utimesSync(path, 1, 1);
}

test("a worktree comes and goes, and leaves only its branch with all the work", async () => {
  const repository = makeRepository();
  writeFiles(repository, { "README.md": "mine", "notes.txt": "mine" });
  const { refs, ...before } = stateOf(repository);
  const config = read(repository, ".git/config");
  const { tree } = await startTree(repository);
  expect(read(tree.path, "README.md")).toBe("# Example\n");
  writeFiles(tree.path, { "left.txt": "left" });

  const removal = await removeWorktree(tree, "Save");
  expect(removal).toEqual({ commit: git(repository, "rev-parse", "baton/t1") });
  expect(git(repository, "show", "baton/t1:left.txt")).toBe("left");
  expect(readdirSync(dirname(tree.path))).toEqual([]);
  expect(stateOf(repository)).toMatchObject(before);
  expect(read(repository, ".git/config")).toBe(config);
  expect(await removeWorktree(tree, "Save")).toEqual(removal);
  await expect(commitAll(tree, "Late")).rejects.toThrow("Its work is on the branch baton/t1");
});

test("twenty tasks at once share one repository", async () => {
  const repository = makeRepository();
  const trees = Array.from({ length: 20 }, (_, n) => planTree(repository, `t${n}`));
  await Promise.all(trees.map((tree) => createWorktree(tree, "main")));
  expect(worktreeCount(repository)).toBe(21);
  for (const tree of trees) writeFiles(tree.path, { "name.txt": tree.branch });
  await Promise.all(trees.map((tree) => removeWorktree(tree, "Save")));
  for (const { branch } of trees) expect(git(repository, "show", `${branch}:name.txt`)).toBe(branch);
  expect(worktreeCount(repository)).toBe(1);
});

describe("creating again after a crash", () => {
  const register = ({ repository, path, branch }) =>
    git(repository, "worktree", "add", "--no-checkout", "-b", branch, path);
  const admin = (tree) => join(tree.repository, ".git/worktrees/t1");
  test.each(
    Object.entries({
      "while the branch was made": (tree) => leaveLock(join(tree.repository, ".git/refs/heads/baton/t1.lock")),
      "after the branch was made": (tree) => git(tree.repository, "branch", tree.branch),
      "after the folder was made": (tree) => {
        mkdirSync(tree.path, { recursive: true });
        writeFiles(admin(tree), { locked: "initializing" });
      },
      "while git registered it": (tree) => {
        register(tree);
        writeFiles(admin(tree), { locked: "initializing", commondir: "" });
      },
      "while the files were written": (tree) => {
        register(tree);
        writeFiles(tree.path, { "README.md": "# Ex" });
        leaveLock(join(admin(tree), "index.lock"));
      },
      "after the files were written": (tree) => git(tree.repository, "worktree", "add", "-b", tree.branch, tree.path),
    }),
  )("%s", async (_, crash) => {
    const tree = planTree(makeRepository());
    crash(tree);
    await createWorktree(tree, git(tree.repository, "rev-parse", "main"));
    expect(git(tree.path, "status", "--short", "--branch")).toBe("## baton/t1");
    expect(read(tree.path, "README.md")).toBe("# Example\n");
    expect((await removeWorktree(tree, "Save")).kept).toBeUndefined();
    expect(worktreeCount(tree.repository)).toBe(1);
  });

  test("keeps the work of one that was in use", async () => {
    const { tree, base } = await startTree();
    const head = await commitInTree(tree, { "a.txt": "a" });
    writeFiles(tree.path, { "a.txt": "edited" });
    await createWorktree(tree, base);
    expect(await worktreeStatus(tree)).toEqual({ head, dirty: true });
  });
});

test("a folder that holds someone's files is never taken or removed", async () => {
  const tree = planTree(makeRepository());
  writeFiles(tree.path, { "mine.txt": "mine" });
  await expect(createWorktree(tree, "main")).rejects.toThrow("Move it away");
  expect((await removeWorktree(tree, "Save")).kept).toContain("not a worktree");
  expect(read(tree.path, "mine.txt")).toBe("mine");
});

test("a crash during removal does not turn into a commit that deletes files", async () => {
  const { repository, tree, base } = await startTree();
  renameSync(tree.path, `${tree.path}.removing`);
  rmSync(join(`${tree.path}.removing`, "README.md"));
  expect(await removeWorktree(tree, "Save")).toEqual({ commit: base });
  expect([readdirSync(dirname(tree.path)), worktreeCount(repository)]).toEqual([[], 1]);
});

describe("work survives", () => {
  const deleteBranch = ({ repository }) => git(repository, "update-ref", "-d", "refs/heads/baton/t1");
  const deleteFolder = ({ tree }) => rmSync(tree.path, { recursive: true });
  test.each(
    Object.entries({
      "a stale lock": ({ gitDir }) => leaveLock(join(gitDir, "index.lock")),
      "a deleted index": ({ gitDir }) => rmSync(join(gitDir, "index")),
      "a deleted branch": deleteBranch,
      "a deleted .git file": ({ tree }) => rmSync(join(tree.path, ".git")),
      "a .git file that points to the user's checkout": ({ tree, repository }) =>
        writeFileSync(join(tree.path, ".git"), `gitdir: ${repository}/.git\n`),
      "git forgetting the worktree": ({ gitDir }) => rmSync(gitDir, { recursive: true }),
      "a branch with no history": ({ tree }) => git(tree.path, "checkout", "--orphan", "fresh"),
      "a folder that cannot be written": ({ tree }) => {
        mkdirSync(join(tree.path, "cache/empty"), { recursive: true });
        chmodSync(join(tree.path, "cache"), 0o555);
      },
    }),
  )("%s", async (_, damage) => {
    const started = await startTree();
    const { repository, tree, base } = started;
    const first = await commitInTree(tree, { "a.txt": "a" });
    writeFiles(tree.path, { "b.txt": "b" });
    damage(started);
    const { commit, kept } = await removeWorktree(tree, "Save");
    expect([kept, existsSync(tree.path)]).toEqual([undefined, false]);
    expect(filesAt(repository, "baton/t1")).toEqual(["README.md", "a.txt", "b.txt"]);
    expect(git(repository, "rev-parse", `${commit}^`, "main")).toBe(`${first}\n${base}`);
    expect(git(repository, "status", "--short")).toBe("");
  });

  test("a deleted folder, which comes back with what was committed or staged", async () => {
    const started = await startTree();
    await commitInTree(started.tree, { "a.txt": "a" });
    writeFiles(started.tree.path, { "b.txt": "b" });
    git(started.tree.path, "add", "b.txt");
    deleteFolder(started);
    expect((await diffWorktree(started.tree, started.base)).files.map(({ path }) => path)).toEqual(["a.txt", "b.txt"]);
  });

  test("a deleted folder and branch", async () => {
    const started = await startTree();
    const commit = await commitInTree(started.tree, { "a.txt": "a" });
    deleteFolder(started);
    deleteBranch(started);
    expect(await removeWorktree(started.tree, "Save")).toEqual({ commit });
    expect(worktreeCount(started.repository)).toBe(1);
  });
});

test.each([
  ["HEAD has left", (path) => git(path, "checkout", "--detach")],
  ["HEAD has left", (path) => git(path, "checkout", "-b", "other")],
  ["nowhere else: inner", (path) => git(path, "init", "inner")],
  ["nowhere else: src", (path) => git(path, "init", "src")],
  ["nowhere else: .git", (path) => [rmSync(join(path, ".git")), git(path, "init")]],
  ["locked", (path) => git(path, "worktree", "lock", path)],
])("the worktree stays, saying %j", async (reason, act) => {
  const { tree } = await startTree(makeRepository({ "src/a.txt": "a" }));
  act(tree.path);
  writeFiles(tree.path, { "b.txt": "b" });
  expect((await removeWorktree(tree, "Save")).kept).toContain(reason);
  expect(read(tree.path, "b.txt")).toBe("b");
});

test("the worktree stays when its repository is gone", async () => {
  const { repository, tree } = await startTree();
  rmSync(repository, { recursive: true });
  expect((await removeWorktree(tree, "Save")).kept).toContain("does not exist");
});

describe("copied files", () => {
  test("arrive, ignored or not, and are in no commit or diff", async () => {
    const repository = makeRepository({ ".gitignore": ".env\n", ".env.example": "tracked", "app/a.txt": "a" });
    const files = { ".env": "1", "app/.env": "2", "keys/deep/密钥 1": "3", ".env.local": "4" };
    writeFiles(repository, { ...files, ".env.example": "edited", "other.txt": "5" });
    const { tree, base } = await startTree(repository, ["**/.env", ".env.*", "./keys/", "absent"]);
    for (const [name, content] of Object.entries(files)) expect(read(tree.path, name)).toBe(content);
    expect([read(tree.path, ".env.example"), existsSync(join(tree.path, "other.txt"))]).toEqual(["tracked", false]);
    expect(await worktreeStatus(tree)).toEqual({ head: base, dirty: false });

    writeFiles(tree.path, { ".env": "changed", ".env.example": "new", ".env.sample": "the agent's own" });
    await copyFiles(tree);
    expect(read(tree.path, ".env")).toBe("changed");
    git(tree.path, "add", "--all", "--force");
    git(tree.path, "commit", "-m", "Everything");
    expect((await diffWorktree(tree, base)).files.map(({ path }) => path)).toEqual([".env.example", ".env.sample"]);
    const { commit } = await removeWorktree(tree, "Save");
    expect(filesAt(repository, commit)).toEqual([".env.example", ".env.sample", ".gitignore", "app/a.txt"]);
  });

  test("come in their hundreds, into folders that are new or there, and replace nothing", async () => {
    const repository = makeRepository({ "deps/0/tracked": "committed" });
    const names = Array.from({ length: 700 }, (_, n) => `deps/${n % 7}/${"long-name-".repeat(12)}${n}`);
    writeFiles(repository, { ...Object.fromEntries(names.map((name) => [name, name])), "deps/0/tracked": "edited" });
    symlinkSync(names[1].slice("deps/".length), join(repository, "deps/link"));
    const { tree, base } = await startTree(repository, ["deps", names[0]]);
    expect(names.map((name) => read(tree.path, name))).toEqual(names);
    expect([read(tree.path, "deps/0/tracked"), read(tree.path, "deps/link")]).toEqual(["committed", names[1]]);
    expect(lstatSync(join(tree.path, "deps/link")).isSymbolicLink()).toBe(true);
    expect(existsSync(`${tree.path}.copying`)).toBe(false);
    expect(await worktreeStatus(tree)).toEqual({ head: base, dirty: false });

    git(tree.path, "add", "--all");
    expect(filesAt(repository, (await commitAll(tree, "Save")).commit)).toEqual(["deps/0/tracked"]);
  });

  test("are links only where the link stays inside", async () => {
    const [repository, outside] = [makeRepository(), scratchFolder()];
    writeFiles(outside, { secret: "s" });
    symlinkSync(join(outside, "secret"), join(repository, ".env"));
    symlinkSync("README.md", join(repository, "alias"));
    const { tree } = await startTree(repository, [".env", "alias"]);
    expect([".env", "alias"].map((name) => lstatSync(join(tree.path, name)).isSymbolicLink())).toEqual([false, true]);
    expect(read(tree.path, ".env")).toBe("s");
  });

  test("are not written through a link that leaves the worktree", async () => {
    const [repository, outside] = [makeRepository(), scratchFolder()];
    symlinkSync(outside, join(repository, "config"));
    commitFiles(repository, {});
    rmSync(join(repository, "config"));
    writeFiles(repository, { "config/.env": "s" });
    await expect(startTree(repository, ["config/.env"])).rejects.toThrow("leaves the worktree");
    expect(readdirSync(outside)).toEqual([]);
  });
});

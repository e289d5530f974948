import { existsSync, lstatSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { commitFiles, git, makeRepository, writeFiles } from "../../test/support/repository.js";
import { filesAt, isolateGit, read, startTree } from "../../test/support/worktree.js";
import { pathsTouched } from "./history.js";
import { commitAll, copyFiles, worktreeStatus } from "./index.js";
import { commitUncommitted } from "./uncommitted.js";

const beforeCopy = vi.hoisted(() => vi.fn());
vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof import("node:fs/promises")>();
  return { ...real, copyFile: async (from, ...rest) => [beforeCopy(from), await real.copyFile(from, ...rest)] };
});
afterEach(() => beforeCopy.mockReset());
isolateGit();

test("a file that is named through a link stays out of every commit", async () => {
  const repository = makeRepository({ "shared/config/app.yaml": "a" });
  symlinkSync("shared/config", join(repository, "config"));
  commitFiles(repository, {});
  writeFiles(repository, { "shared/config/.env": "secret" });
  const copy = ["config/.env"];
  expect(await commitUncommitted(repository, copy)).toBeUndefined();

  const { tree, base } = await startTree(repository, copy);
  expect(read(tree.path, "config/.env")).toBe("secret");
  expect(await worktreeStatus(tree)).toEqual({ head: base, dirty: false });

  git(tree.path, "add", "--all");
  git(tree.path, "commit", "-m", "Everything");
  const { commit } = await commitAll(tree, "Save");
  expect(filesAt(repository, commit)).toEqual(["config", "shared/config/app.yaml"]);
  expect(await pathsTouched({ repository, onto: base, head: commit }, copy)).toEqual(["shared/config/.env"]);
});

test("patterns may name both a link and a file behind it", async () => {
  const repository = makeRepository();
  writeFiles(repository, { "releases/1/.env": "secret" });
  symlinkSync("releases/1", join(repository, "current"));
  const { tree, base } = await startTree(repository, ["current", "current/.env"]);
  expect([lstatSync(join(tree.path, "current")).isSymbolicLink(), read(tree.path, "current/.env")]).toEqual([
    true,
    "secret",
  ]);
  expect(await worktreeStatus(tree)).toEqual({ head: base, dirty: false });
});

test("names that look like patterns or flags are copied, and leave the index again", async () => {
  const repository = makeRepository({ "a.txt": "a" });
  const names = ["app/[id]/.env", "back\\slash", "-rf", ":colon", "line\nbreak", "star*/key", " space "];
  writeFiles(repository, Object.fromEntries(names.map((name) => [name, name])));
  const { tree } = await startTree(repository, [...names, "app"]);
  expect(names.map((name) => read(tree.path, name))).toEqual(names);

  git(tree.path, "add", "--all");
  expect(filesAt(repository, (await commitAll(tree, "Save")).commit)).toEqual(["a.txt"]);
});

test("what vanishes during the copy is left out, and the agent's own file of that name is committed", async () => {
  const repository = makeRepository({ "a.txt": "a" });
  writeFiles(repository, { "cache/gone": "1", "cache/stays": "2" });
  symlinkSync("stays", join(repository, "cache/link"));
  beforeCopy.mockImplementation(() => {
    for (const name of ["gone", "link"]) rmSync(join(repository, "cache", name), { force: true });
  });
  const { tree } = await startTree(repository, ["cache"]);
  expect([read(tree.path, "cache/stays"), existsSync(join(tree.path, "cache/gone"))]).toEqual(["2", false]);

  writeFiles(tree.path, { "cache/gone": "the agent's", "cache/link": "the agent's" });
  expect(filesAt(repository, (await commitAll(tree, "Save")).commit)).toEqual(["a.txt", "cache/gone", "cache/link"]);
});

test("a copy that broke off leaves no file, and the next one takes nothing from a crashed one", async () => {
  const repository = makeRepository();
  writeFiles(repository, { "deps/a": "a", "deps/b": "b" });
  const started = await startTree(repository);
  const tree = { ...started.tree, copied: ["deps"] };
  beforeCopy.mockImplementation((from) => {
    if (from.endsWith("/b")) throw new Error("no space left");
  });
  await expect(copyFiles(tree)).rejects.toThrow("no space left");
  expect([existsSync(join(tree.path, "deps")), existsSync(`${tree.path}.copying`)]).toEqual([false, false]);

  beforeCopy.mockReset();
  writeFiles(`${tree.path}.copying`, { "deps/a": "", "deps/stale": "" });
  await copyFiles(tree);
  expect([read(tree.path, "deps/a"), existsSync(join(tree.path, "deps/stale"))]).toEqual(["a", false]);
  expect(await worktreeStatus(tree)).toEqual({ head: started.base, dirty: false });
});

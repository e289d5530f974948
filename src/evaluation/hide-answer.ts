// Keeps the real change from a contestant: while it works, and while its code is judged.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Checkout } from "../proof/checkout.js";
import { git } from "../workspace/git.js";
import { OWN_IDENTITY } from "../workspace/refs.js";
import { commonDirOf } from "../workspace/repository.js";

const valuesOf = (records: string[], label: string): string[] =>
  records.flatMap((record) => (record.startsWith(label) ? record.slice(label.length) : []));

/** Every folder that the repository knows to hold its files or objects. */
export async function foldersOf(repository: string): Promise<string[]> {
  const worktrees = await git(repository, ["worktree", "list", "--porcelain", "-z"]);
  const stores = await git(repository, ["count-objects", "-v"]);
  return [
    repository,
    await commonDirOf(repository),
    ...valuesOf(worktrees.text.split("\0"), "worktree "),
    ...valuesOf(stores.text.split("\n"), "alternate: "),
  ];
}

/** Gives each commit's files as a child of `base`, and cuts the checkout off from every other object and ref. */
export async function withoutHistory(checkout: Checkout, base: string, commits: string[]): Promise<string[]> {
  const copies: string[] = [];
  for (const commit of commits) {
    const args = ["commit-tree", "--no-gpg-sign", "-p", base, "-m", "Experiment", `${commit}^{tree}`];
    copies.push((await checkout.git(args, { variables: OWN_IDENTITY })).text);
  }
  const inside = (name: string): string => join(checkout.gitDir, name);
  writeFileSync(inside("shallow"), `${base}\n`);
  const input = `${copies.join("\n")}\n`;
  await checkout.git(["pack-objects", "--quiet", "--revs", "--window=0", inside("objects/pack/pack")], { input });
  for (const name of ["objects/info/alternates", "packed-refs"]) rmSync(inside(name));
  return copies;
}

// What a worktree's git directory remembers of its set-up, so that a restart does not lose it.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { copiedAmong } from "./copied-files.js";
import { git } from "./git.js";
import { joinRecords, type RawPath, readable, splitRecords } from "./paths.js";
import { type OpenWorktree, RESTORED, type Worktree, withWorktree } from "./worktree.js";

const IGNORED_AFTER_SET_UP = "baton-ignored";
const MAX_NAMED = 20;
/** What builds and test runs make again. */
const BY_PRODUCT =
  /^(node_modules|\.?venv|vendor|dist|build|out|target|bin|obj|coverage|htmlcov|__pycache__|\.(next|nuxt|turbo|tox|nox|gradle|hypothesis|coverage|nyc_output|DS_Store))$|cache$|\.(py[co]|o|class|log|tsbuildinfo|egg-info)$/;

/** A folder that holds only ignored files is one entry. */
async function listIgnored(open: OpenWorktree): Promise<RawPath[]> {
  const flags = ["-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory"];
  return splitRecords((await git(open, ["ls-files", ...flags])).stdout);
}

export function markSetUp(tree: Worktree): Promise<void> {
  return withWorktree(tree, "read", async (open) => {
    writeFileSync(join(open.gitDir, IGNORED_AFTER_SET_UP), joinRecords(await listIgnored(open)));
    rmSync(join(open.gitDir, RESTORED), { force: true });
  });
}

/** Whether the folder was deleted and came back, without its copied files and its set-up. */
export function wasRestored(tree: Worktree): Promise<boolean> {
  return withWorktree(tree, "read", async ({ gitDir }) => existsSync(join(gitDir, RESTORED)));
}

/** Ignored paths that were written since the set-up. No commit holds them, so they go with the worktree. */
export function ignoredSinceSetUp(tree: Worktree): Promise<string[]> {
  return withWorktree(tree, "read", async (open) => {
    const mark = join(open.gitDir, IGNORED_AFTER_SET_UP);
    if (!existsSync(mark)) return [];
    const known = new Set(splitRecords(readFileSync(mark)));
    const fresh = (await listIgnored(open)).filter((path) => !known.has(path) && !BY_PRODUCT.test(basename(path)));
    const copied = await copiedAmong(open, fresh);
    return fresh
      .filter((path) => !copied.has(path))
      .slice(0, MAX_NAMED)
      .map(readable);
  });
}

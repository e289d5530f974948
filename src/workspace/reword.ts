import { git } from "./git.js";
import { writeCommit } from "./refs.js";
import { type Worktree, withWorktree } from "./worktree.js";

const FORMAT = "--format=%H%x00%P%x00%an%x00%ae%x00%ad%x00%B%x00";

/** Gives `commits` new messages, and copies what follows them up to `head`. No file changes. Returns the copy of each. */
export function reword(
  tree: Worktree,
  { base, head, commits }: { base: string; head: string; commits: string[] },
  change: (message: string) => string,
): Promise<Record<string, string>> {
  return withWorktree(tree, "write", async (open) => {
    const args = ["rev-list", "--no-commit-header", "--encoding=UTF-8", "--date=raw", "--reverse", "--topo-order"];
    const { stdout } = await git(open, [...args, FORMAT, head, `^${base}`, "--"]);
    const copies: Record<string, string> = {};
    for (const record of `${stdout}`.split("\0\n").slice(0, -1)) {
      const [commit = "", before = "", name, email, date, message = ""] = record.split("\0");
      const parents = before.split(" ").flatMap((parent) => (parent ? (copies[parent] ?? parent) : []));
      if (!commits.includes(commit) && parents.join(" ") === before) continue;
      copies[commit] = await writeCommit(open, {
        tree: `${commit}^{tree}`,
        parents,
        message: commits.includes(commit) ? change(message) : message,
        author: { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: `@${date}` },
      });
    }
    await git(open, ["reset", "--quiet", "--soft", copies[head] ?? head, "--"]);
    return copies;
  });
}

import { basename, dirname, join, posix, relative } from "node:path";
import { realPath } from "../process/real-path.js";
import { isWithin } from "./paths.js";
import { WorkspaceError } from "./workspace-error.js";

/** The patterns of `workspace.copy` in their plain form. It throws for one that leaves the repository's files. */
export function checkCopyPatterns(patterns: string[]): string[] {
  return patterns.map((pattern) => {
    const plain = posix.normalize(pattern).replace(/(?<=.)\/$/, "");
    if (!/^(\/|~\/|\.\.?(\/|$))|(^|\/)\.git(\/|$)|\0/i.test(plain)) return plain;
    throw new WorkspaceError(
      "usage",
      `workspace.copy has "${pattern}", which does not name files inside the repository. ` +
        'Give a path from its root, such as ".env", or fetch the file in workspace.setup.',
    );
  });
}

/** Pathspecs for what the patterns name in that folder. Git follows no link, so a pattern behind one also gets its real path. */
export function copyPathspecs(folder: string, patterns: string[]): string[] {
  const root = realPath(folder);
  const spellings = checkCopyPatterns(patterns).flatMap((pattern) => {
    const parent = realPath(join(root, dirname(pattern)));
    return isWithin(parent, root) ? [pattern, join(relative(root, parent), basename(pattern))] : [pattern];
  });
  return [...new Set(spellings)].flatMap((pattern) => [`:(glob)${pattern}`, `:(glob)${pattern}/**`]);
}

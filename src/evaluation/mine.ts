// Finds the commits of a history whose tests fail before their change and pass after it.
import { keyOf } from "../proof/cache.js";
import { type Change, hunksOf } from "../proof/change.js";
import { isDocument } from "../proof/roles.js";
import { git } from "../workspace/git.js";
import type { EvaluationContext } from "./hidden-tests.js";
import type { Skipped } from "./report.js";
import type { SuiteCase } from "./suite.js";
import { tryCase } from "./try-case.js";

const MAX_COMMITS = 2000;
/** How often each tree is run, to tell a result from a flaky test. */
const RUNS = 2;
const REVERT = /^This reverts commit [0-9a-f]{7}/m;

/** The same for a change and its copy on another branch, which would count one problem twice. */
function fingerprintOf({ files }: Change): string {
  const code = files.filter(({ path, role }) => role === "code" && !isDocument(path));
  const linesOf = (lines: string[]): string => lines.join("").replace(/\s/g, "");
  const editsOf = (file: (typeof code)[number]): unknown =>
    file.after === undefined ? file.now?.id : hunksOf(file).map(({ added, removed }) => [added, removed].map(linesOf));
  return keyOf(code.map((file) => [file.path, editsOf(file)]));
}

/** Each commit from HEAD backwards, as a case or with the reason why it is none. */
export async function* mine(context: EvaluationContext): AsyncGenerator<SuiteCase | Skipped> {
  const taken = new Map<string, string>();
  async function tryCommit(item: SuiteCase): Promise<SuiteCase | string> {
    let fingerprint = "";
    const objection = (change: Change): string | undefined => {
      if (change.tests.length === 0) return "it changes no test";
      if (!change.hasCode || change.code.every(({ path }) => isDocument(path))) return "it changes no code";
      fingerprint = fingerprintOf(change);
      const twin = taken.get(fingerprint);
      return twin && `it makes the same change as ${twin}`;
    };
    const found = await tryCase(context, item, { times: RUNS, objection });
    if (typeof found !== "string") taken.set(fingerprint, item.commit);
    return found;
  }

  const log = ["log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H %P%n%B", `-${MAX_COMMITS}`];
  const { text } = await git(context.repository, [...log, "HEAD", "--"]);
  for (const record of text.split("\0").filter(Boolean)) {
    const [ids = "", ...message] = record.split("\n");
    const [commit = "", base, otherParent] = ids.split(" ");
    const prompt = message.join("\n").trim();
    if (!base) yield { commit, reason: "it has no parent" };
    else if (otherParent) yield { commit, reason: "it is a merge" };
    else if (!prompt) yield { commit, reason: "it has no message" };
    else if (REVERT.test(prompt)) yield { commit, reason: "it is a revert, so the history holds its answer" };
    else {
      const found = await tryCommit({ commit, base, prompt });
      yield typeof found === "string" ? { commit, reason: found } : found;
    }
  }
}

import { gradeMeaning } from "../protocol/describe-proof.js";
import type { PullRequest, Task } from "../protocol/task.js";
import type { CiJob, CommitStatus } from "./forge.js";

export const PROOF_CONTEXT = "baton/proof";

export function ciState(jobs: CiJob[]): PullRequest["ci"] {
  const worstFirst = ["failure", "pending", "success"] as const;
  return worstFirst.find((state) => jobs.some((job) => job.state === state)) ?? "none";
}

/** Undefined if no check ran on the result's commit. */
export function proofStatus({ result, evidence }: Pick<Task, "result" | "evidence">): CommitStatus | undefined {
  if (!evidence?.checks.length || evidence.commit !== result?.commit) return undefined;
  const { proof, checks } = evidence;
  const passed = checks.every(({ exitCode }) => exitCode === 0);
  const sound = passed && proof?.grade !== "doubtful" && proof?.grade !== "failing";
  const said = proof
    ? `${proof.grade}: ${gradeMeaning(proof)}`
    : `the checks ${passed ? "pass" : "fail"}; there is no proof`;
  return {
    context: PROOF_CONTEXT,
    state: sound && result.ok ? "success" : "failure",
    description: sound && !result.ok ? `The result is not ok, although ${said}` : said,
  };
}

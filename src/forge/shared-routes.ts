// The routes and replies that are alike on GitHub and Gitea.
import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { clip } from "../protocol/clip.js";
import type { CiJob, Forge, ForgeComment, ForgeIssue, ForgePull } from "./forge.js";
import { ForgeError, refusedWith } from "./forge-error.js";
import type { Rest } from "./rest.js";
import { sameName } from "./trust.js";

const MAX_STATUS_CHARS = 140;
const MAX_LOG_BYTES = 64 * 1024;
const LOG_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z /gm;
/** The account that stands in for a deleted one on Gitea. */
const GHOST_ID = -1;

/** Gitea writes an empty list as null. */
export const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
export const text = z
  .string()
  .nullish()
  .transform((value) => value ?? "");
export const time = z.string().transform(Date.parse).pipe(z.number());
export const login = z
  .object({ id: z.number(), login: z.string() })
  .nullish()
  .transform((user) => (user && user.id !== GHOST_ID ? user.login : ""));
export const created = z.object({ id: z.number() });
const link = z.url({ protocol: /^https?$/ });

export const restPull = z.object({
  number: z.int(),
  html_url: link,
  state: z.enum(["open", "closed"]),
  title: z.string(),
  body: text,
  draft: z.boolean().default(false),
  merged_at: z.string().nullish(),
  merge_commit_sha: z.string().nullish(),
  mergeable: z.boolean().nullish(),
  base: z.object({ ref: z.string(), repo: z.object({ id: z.int() }) }),
  head: z.object({ ref: z.string(), label: text, sha: z.string(), repo: z.object({ id: z.int() }).nullish() }),
});
type RestPull = z.infer<typeof restPull>;

export function toPull({ number, html_url: url, state, body, draft, base, head, ...pull }: RestPull): ForgePull {
  const common = { number, url, body, draft, target: base.ref, head: head.sha };
  // While it is open, GitHub's `merge_commit_sha` is that of a trial merge.
  if (pull.merged_at) return { ...common, state: "merged", merged: pull.merge_commit_sha ?? undefined };
  return { ...common, state, mergeable: pull.mergeable ?? undefined };
}

export function pullFrom(branch: string, pulls: RestPull[]): ForgePull | undefined {
  // Once its branch is deleted, Gitea keeps the name only as the label.
  const own = pulls.filter(
    ({ head, base }) => [head.ref, head.label].includes(branch) && head.repo?.id === base.repo.id,
  );
  const found = own.find(({ state }) => state === "open") ?? own[0];
  return found && toPull(found);
}

/** For `catch`: the forge's rules are not met, or the branch has moved. */
export function notMerged(error: unknown): { merged: false; why: string } {
  refusedWith(405, 409)(error);
  return { merged: false, why: (error as ForgeError).reason || "the forge gives no reason" };
}

const written = z.object({
  html_url: link,
  user: login,
  // What Gitea imported belongs to the importer's account, but someone else wrote it.
  original_author: text,
  body: text,
  updated_at: time,
});
const authorOf = ({ user, original_author }: z.infer<typeof written>): string => (original_author ? "" : user);

export const restComment = written.extend({ id: z.number(), created_at: time });

export function toComment(kind: string, comment: z.infer<typeof restComment>): Omit<ForgeComment, "edited"> {
  const { id, body, html_url: url, created_at: createdAt } = comment;
  return { id: `${kind}-${id}`, author: authorOf(comment), body, url, createdAt };
}

export function toConversation(comments: z.infer<typeof restComment>[]): ForgeComment[] {
  return comments.map((each) => ({ ...toComment("comment", each), edited: each.updated_at !== each.created_at }));
}

export const restIssue = written.extend({
  number: z.int(),
  state: z.enum(["open", "closed"]),
  title: z.string(),
  labels: listOf(z.union([z.string(), z.object({ name: text }).transform(({ name }) => name)])),
  pull_request: z.object({}).nullish(),
});
type RestIssue = z.infer<typeof restIssue>;

export function toIssue(issue: RestIssue): ForgeIssue {
  const { number, html_url: url, state, title, body, labels } = issue;
  if (issue.pull_request) throw new ForgeError("refused", `${url} is a pull request, not an issue.`);
  return { number, url, state, author: authorOf(issue), title, body, labels };
}

export const hasLabel = ({ labels }: { labels: string[] }, label: string): boolean =>
  labels.some((each) => sameName(each, label));

/** Gitea ignores a label that it does not know, and GitHub lists pull requests too. */
export async function labelledIssues(rest: Rest, label: string, more: Record<string, string>): Promise<ForgeIssue[]> {
  // A comma would make it two labels.
  const query = new URLSearchParams({ state: "open", ...more, ...(!label.includes(",") && { labels: label }) });
  const issues = await rest.list(`/issues?${query}`, listOf(restIssue));
  // An issue that is opened meanwhile shifts the pages, so one can come twice.
  return [...new Map(issues.map((issue) => [issue.number, issue])).values()]
    .filter((issue) => !issue.pull_request && hasLabel(issue, label))
    .map(toIssue)
    .sort((a, b) => a.number - b.number);
}

export function jobState(word: string | null | undefined): CiJob["state"] {
  if (!word || word === "pending") return "pending";
  return ["success", "neutral", "skipped"].includes(word) ? "success" : "failure";
}

const actionJob = z.object({ id: z.number(), name: z.string(), conclusion: text, html_url: text });

/** The jobs that the forge's own Actions ran for a commit. */
export async function actionJobs(rest: Rest, commit: string): Promise<z.infer<typeof actionJob>[]> {
  const runs = z.object({ workflow_runs: listOf(created) }).transform((page) => page.workflow_runs);
  const page = z.object({ jobs: listOf(actionJob) }).transform(({ jobs }) => jobs);
  const jobs = [];
  for (const { id } of await rest.list(`/actions/runs?head_sha=${commit}`, runs))
    jobs.push(...(await rest.list(`/actions/runs/${id}/jobs`, page)));
  return jobs;
}

export async function actionLog(rest: Rest, job: number | string): Promise<string | undefined> {
  const log = await rest.tail(`/actions/jobs/${job}/logs`, MAX_LOG_BYTES).catch(refusedWith(400, 403, 404, 410));
  return (log && stripVTControlCharacters(log).replace(LOG_TIME, "")) || undefined;
}

/** Remembers the answer, but not a failure. */
export function once(ask: () => Promise<string>): () => Promise<string> {
  let answer: string | undefined;
  return async () => {
    answer ??= await ask();
    return answer;
  };
}

type Shared = "repository" | "mayWrite" | "pull" | "setBody" | "setStatus" | "issue";

export function sharedRoutes(rest: Rest): Pick<Forge, Shared> {
  return {
    repository: rest.access.repository,
    async mayWrite(login) {
      const route = `/collaborators/${encodeURIComponent(login)}/permission`;
      const reply = await rest.call("GET", route, z.object({ permission: z.string() })).catch(refusedWith(403, 404));
      return reply && ["write", "admin", "owner"].includes(reply.permission);
    },
    pull: async (number) => toPull(await rest.call("GET", `/pulls/${number}`, restPull)),
    setBody: async (number, body) => toPull(await rest.call("PATCH", `/pulls/${number}`, restPull, { body })),
    async setStatus(commit, status) {
      const description = clip(status.description, MAX_STATUS_CHARS - 1);
      await rest.call("POST", `/statuses/${commit}`, created, { ...status, description });
    },
    issue: async (number) => toIssue(await rest.call("GET", `/issues/${number}`, restIssue)),
  };
}

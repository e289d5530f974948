// GitHub and its Enterprise server. GraphQL serves only what REST cannot: ending a draft, who edited an issue's body,
// and the name of an app's token.
import * as z from "zod";
import type { Environment } from "../protocol/environment.js";
import { inert } from "../protocol/inert.js";
import type { CiJob, Forge, ForgeAccess, ReviewComment } from "./forge.js";
import { refusedWith } from "./forge-error.js";
import { Rest } from "./rest.js";
import {
  actionJobs,
  actionLog,
  created,
  hasLabel,
  jobState,
  labelledIssues,
  listOf,
  login,
  notMerged,
  once,
  pullFrom,
  restComment,
  restPull,
  sharedRoutes,
  text,
  time,
  toComment,
  toConversation,
  toPull,
} from "./shared-routes.js";
import { sameName } from "./trust.js";

export const GITHUB_URL = "https://github.com";
const PAGE_SIZE = 100;
/** The values of `mergeable_state` with which the branch's rules are met. */
const MERGEABLE = ["clean", "has_hooks", "unstable"];
const VERDICTS: Record<string, ReviewComment["verdict"]> = {
  APPROVED: "approved",
  CHANGES_REQUESTED: "changes_requested",
  COMMENTED: "commented",
};

const VIEWER = "query { viewer { login } }";
const MARK_READY = "mutation($id: ID!) { markPullRequestReadyForReview(input: { pullRequestId: $id }) { __typename } }";
const EDITS = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) {
    lastEditedAt
    userContentEdits(first: ${PAGE_SIZE}) { totalCount nodes { editedAt editor { __typename login } } }
  } }
}`;

const fullPull = restPull.extend({ node_id: z.string(), mergeable_state: z.string() });
const statuses = z
  .object({
    statuses: listOf(z.object({ context: z.string(), state: z.string(), description: text, target_url: text })),
  })
  .transform((page) => page.statuses);
const checkRun = z.object({
  id: z.number(),
  name: z.string(),
  conclusion: text,
  html_url: text,
  app: z.object({ slug: text }).nullish(),
  output: z.object({ title: text, summary: text }).optional(),
});
const checkRuns = z.object({ check_runs: listOf(checkRun) }).transform((page) => page.check_runs);
const review = z.object({
  id: z.number(),
  user: login,
  body: text,
  state: z.string(),
  html_url: z.string(),
  submitted_at: time.nullish(),
});
const lineComment = restComment.extend({
  pull_request_review_id: z.number().nullable(),
  in_reply_to_id: z.number().nullish(),
  path: z.string(),
  diff_hunk: text,
  subject_type: text,
  // Null once the line has changed.
  line: z.int().nullish(),
  original_line: z.int().nullish(),
});
const event = z.object({ event: text, actor: login, created_at: time, label: z.object({ name: text }).optional() });
const editor = z
  .object({ __typename: z.string(), login: z.string() })
  .nullable()
  // Unlike REST, GraphQL names an app as if it were a person.
  .transform((actor) => (actor ? actor.login + (actor.__typename === "Bot" ? "[bot]" : "") : ""));
const edits = z.object({
  repository: z.object({
    issue: z.object({
      lastEditedAt: time.nullable(),
      userContentEdits: z.object({ totalCount: z.int(), nodes: listOf(z.object({ editedAt: time, editor })) }),
    }),
  }),
});

async function checks(rest: Rest, commit: string): Promise<CiJob[]> {
  // A fine-grained token may not read check runs, but it can read those of Actions as jobs.
  const runs: z.infer<typeof checkRun>[] =
    (await rest.list(`/commits/${commit}/check-runs?filter=latest`, checkRuns).catch(refusedWith(403))) ??
    (await actionJobs(rest, commit)).map((job) => ({ ...job, app: { slug: "github-actions" } }));
  // A run that gave way to a newer one stays on the commit as cancelled.
  const newest = new Map(runs.toSorted((a, b) => a.id - b.id).map((run) => [run.name, run]));
  return runs
    .filter((run) => run.conclusion !== "cancelled" || newest.get(run.name) === run)
    .map(({ id, name, conclusion, html_url, app, output }) => ({
      name,
      state: jobState(conclusion),
      description: [output?.title, output?.summary].filter(Boolean).join("\n") || conclusion,
      url: html_url || undefined,
      log: app?.slug === "github-actions" ? String(id) : undefined,
    }));
}

async function reviews(rest: Rest, number: number): Promise<ReviewComment[]> {
  const all = await rest.list(`/pulls/${number}/reviews`, listOf(review));
  // The token's owner is also shown what they have not yet submitted.
  const submitted = new Set(all.filter(({ state }) => state !== "PENDING").map(({ id }) => id));
  const wholes = all.flatMap(({ id, user: author, body, state, html_url: url, submitted_at: createdAt }) => {
    const verdict = VERDICTS[state];
    const says = verdict && createdAt && (body || verdict !== "commented");
    return says ? { id: `review-${id}`, author, body, url, createdAt, verdict } : [];
  });
  const lines = (await rest.list(`/pulls/${number}/comments`, listOf(lineComment)))
    .filter(({ pull_request_review_id: id }) => id === null || submitted.has(id))
    .map((each) => ({
      ...toComment("line", each),
      path: each.path,
      line: each.subject_type === "file" ? undefined : (each.line ?? each.original_line ?? undefined),
      diff: each.diff_hunk,
      thread: String(each.in_reply_to_id ?? each.id),
    }));
  return [...wholes, ...lines].sort((a, b) => a.createdAt - b.createdAt);
}

export function github(access: ForgeAccess, env: Environment): Forge {
  const hosted = access.url === GITHUB_URL;
  const dialect = {
    api: hosted ? "https://api.github.com" : `${access.url}/api/v3`,
    headers: { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" },
    pageSize: `per_page=${PAGE_SIZE}`,
    // A full page keeps its ETag when another comes after it, so its remembered links may be out of date.
    continues: (length: number, headers: Headers) =>
      length >= PAGE_SIZE || /rel="next"/.test(headers.get("link") ?? ""),
  };
  const rest = new Rest(access, dialect, env);
  const shared = sharedRoutes(rest);
  const [owner, name] = access.repository.split("/");
  const graphql = async <T>(query: string, data: z.ZodType<T>, variables = {}): Promise<T> =>
    (await rest.call("POST", hosted ? "graphql" : "../graphql", z.object({ data }), { query, variables })).data;

  /** An edit in the same second may have come after, so it counts. */
  async function bodyEditors(number: number, since: number): Promise<string[] | undefined> {
    const reply = await graphql(EDITS, edits, { owner, name, number }).catch(refusedWith(200, 403, 404));
    if (!reply) return undefined;
    const { lastEditedAt, userContentEdits: history } = reply.repository.issue;
    if (lastEditedAt === null || lastEditedAt < since) return [];
    const editors = history.nodes.filter(({ editedAt }) => editedAt >= since).map((edit) => edit.editor);
    return editors.length > 0 && history.totalCount <= history.nodes.length ? editors : undefined;
  }

  return {
    ...shared,
    me: once(
      async () =>
        (await rest.call("GET", "user", login).catch(refusedWith(403))) ??
        (await graphql(VIEWER, z.object({ viewer: z.object({ login: z.string() }) }))).viewer.login,
    ),
    async findPull(branch, { any } = {}) {
      const query = new URLSearchParams({ state: any ? "all" : "open", head: `${owner}:${branch}` });
      return pullFrom(branch, await rest.list(`/pulls?${query}`, listOf(restPull)));
    },
    openPull: async ({ branch: head, target: base, title, body, draft }) =>
      toPull(await rest.call("POST", "/pulls", restPull, { head, base, title, body, draft })),
    async markReady(number) {
      const { draft, node_id: id } = await rest.call("GET", `/pulls/${number}`, fullPull);
      if (draft) await graphql(MARK_READY, z.object({}), { id });
    },
    async merge(number, { head: sha, strategy, title, message }) {
      const pull = await rest.call("GET", `/pulls/${number}`, fullPull);
      if (pull.merged_at) return { merged: true };
      // An administrator's request would override the rules without a word.
      if (!MERGEABLE.includes(pull.mergeable_state))
        return { merged: false, why: `its state on GitHub is "${pull.mergeable_state}"` };
      const order = { sha, merge_method: strategy, commit_title: inert(title), commit_message: inert(message) };
      return rest.call("PUT", `/pulls/${number}/merge`, z.object({ merged: z.literal(true) }), order).catch(notMerged);
    },
    ci: async (commit) => [
      ...(await rest.list(`/commits/${commit}/status`, statuses)).map(
        ({ context, state, description, target_url }) => ({
          name: context,
          state: jobState(state),
          description,
          url: target_url || undefined,
        }),
      ),
      ...(await checks(rest, commit)),
    ],
    jobLog: async ({ log }) => log && actionLog(rest, log),
    comments: async (number) => toConversation(await rest.list(`/issues/${number}/comments`, listOf(restComment))),
    reviews: (number) => reviews(rest, number),
    async comment(number, body, to) {
      const route = `/pulls/${number}/comments/${to?.thread}/replies`;
      // The thread's first comment may have been deleted.
      if (to?.thread && (await rest.call("POST", route, created, { body }).catch(refusedWith(404, 422)))) return;
      await rest.call("POST", `/issues/${number}/comments`, created, { body });
    },
    issues: (label) => labelledIssues(rest, label, { sort: "created", direction: "asc" }),
    async labelling(number, label) {
      // The text is read first, so that no edit of it can come after the history that is read.
      const issue = await shared.issue(number);
      const events = hasLabel(issue, label) ? await rest.list(`/issues/${number}/events`, listOf(event)) : [];
      const ofLabel = events.filter((each) => sameName(each.label?.name ?? "", label));
      const set = ofLabel.toSorted((a, b) => a.created_at - b.created_at).at(-1);
      if (set?.event !== "labeled") return undefined;
      const at = set.created_at;
      const ofTitle = events.filter((each) => each.event === "renamed" && each.created_at >= at);
      const ofBody = await bodyEditors(number, at);
      const editors = ofBody ? [...new Set([...ofTitle.map(({ actor }) => actor), ...ofBody])] : "unknown";
      return { issue, by: set.actor, at, editors };
    },
  };
}

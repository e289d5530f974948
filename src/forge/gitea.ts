import * as z from "zod";
import type { Environment } from "../protocol/environment.js";
import { inert } from "../protocol/inert.js";
import type { Forge, ForgeAccess, ReviewComment } from "./forge.js";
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
  restIssue,
  restPull,
  sharedRoutes,
  text,
  time,
  toComment,
  toConversation,
  toIssue,
  toPull,
} from "./shared-routes.js";
import { sameName } from "./trust.js";

/** A draft is known by its title. */
const DRAFT = /^(\s*(WIP:|\[WIP\]))+\s*/i;
/** The end of the link of a status that Actions set. */
const JOB_PAGE = /\/actions\/runs\/\d+\/jobs\/\d+$/;
const VERDICTS: Record<string, ReviewComment["verdict"]> = {
  APPROVED: "approved",
  REQUEST_CHANGES: "changes_requested",
  COMMENT: "commented",
};

const statuses = z
  .object({ statuses: listOf(z.object({ context: text, status: text, description: text, target_url: text })) })
  .transform((page) => page.statuses);
const review = z.object({
  id: z.number(),
  user: login,
  body: text,
  state: text,
  html_url: text,
  submitted_at: time,
  comments_count: z.int(),
  dismissed: z.boolean(),
});
// One of the two is 0: they are lines of the new file and of the old.
const lineComment = restComment.extend({
  path: z.string(),
  diff_hunk: text,
  position: z.int(),
  original_position: z.int(),
});
const event = z.object({
  type: z.string(),
  user: login,
  body: text,
  created_at: time,
  label: z.object({ name: text }).nullish(),
});

async function reviews(rest: Rest, number: number): Promise<ReviewComment[]> {
  const found: ReviewComment[] = [];
  for (const each of await rest.list(`/pulls/${number}/reviews`, listOf(review))) {
    const { id, user: author, body, html_url: url, submitted_at: createdAt, dismissed } = each;
    const verdict = VERDICTS[each.state];
    if (!verdict) continue;
    // One that is dismissed counts too, because its author's next review dismisses it.
    if (body || verdict !== "commented")
      found.push({ id: `review-${id}`, author, body, url, createdAt, verdict, dismissed });
    if (each.comments_count === 0) continue;
    const lines = await rest.call("GET", `/pulls/${number}/reviews/${id}/comments`, listOf(lineComment));
    for (const comment of lines.sort((a, b) => a.id - b.id)) {
      const { path, position, original_position: old, diff_hunk: diff } = comment;
      const thread = `${position}:${old}:${path}`;
      found.push({ ...toComment("line", comment), path, line: position || old || undefined, diff, thread });
    }
  }
  return found.sort((a, b) => a.createdAt - b.createdAt);
}

export function gitea(access: ForgeAccess, env: Environment): Forge {
  const dialect = {
    api: `${access.url}/api/v1`,
    headers: { accept: "application/json" },
    pageSize: "limit=50",
    // Its administrator sets the size of a page, and not every list says how long it is.
    continues: (length: number) => length > 0,
  };
  const rest = new Rest(access, dialect, env);
  const shared = sharedRoutes(rest);
  const me = once(() => rest.call("GET", "user", login));

  /** There is no route for a reply, but comments on the same line are shown together. */
  async function reply(number: number, body: string, { path, thread = "" }: ReviewComment): Promise<boolean> {
    const [own, all] = [await me(), await rest.list(`/pulls/${number}/reviews`, listOf(review))];
    // A new review would submit the one that the token's owner is still writing.
    if (all.some(({ state, user }) => state === "PENDING" && sameName(user, own))) return false;
    const [new_position, old_position] = thread.split(":").map(Number);
    const order = { event: "COMMENT", comments: [{ path, body, new_position, old_position }] };
    return Boolean(await rest.call("POST", `/pulls/${number}/reviews`, created, order).catch(refusedWith(422)));
  }

  return {
    ...shared,
    me,
    // It cannot filter by branch, so of those that have ended only the last page is searched.
    async findPull(branch, { any } = {}) {
      const open = pullFrom(branch, await rest.list("/pulls?state=open&sort=oldest", listOf(restPull)));
      const ended = `/pulls?state=closed&sort=recentupdate&${dialect.pageSize}`;
      return open || !any ? open : pullFrom(branch, await rest.call("GET", ended, listOf(restPull)));
    },
    openPull: async ({ branch: head, target: base, title, body, draft }) =>
      toPull(await rest.call("POST", "/pulls", restPull, { head, base, title: draft ? `WIP: ${title}` : title, body })),
    async markReady(number) {
      const { title } = await rest.call("GET", `/pulls/${number}`, restPull);
      if (DRAFT.test(title))
        await rest.call("PATCH", `/pulls/${number}`, restPull, { title: title.replace(DRAFT, "") });
    },
    // Not `merge_when_checks_succeed`, which would also merge whatever is pushed later.
    async merge(number, { head, strategy, title, message }) {
      if ((await shared.pull(number)).state === "merged") return { merged: true };
      const texts = { MergeTitleField: inert(title), MergeMessageField: inert(message) };
      return rest
        .call("POST", `/pulls/${number}/merge`, z.literal(""), { Do: strategy, head_commit_id: head, ...texts })
        .then(() => ({ merged: true as const }), notMerged);
    },
    ci: async (commit) =>
      (await rest.list(`/commits/${commit}/status`, statuses)).map(({ context, status, description, target_url }) => ({
        name: context,
        state: jobState(status),
        description,
        url: (target_url && URL.canParse(target_url, access.url) && new URL(target_url, access.url).href) || undefined,
        log: JOB_PAGE.test(target_url) ? commit : undefined,
      })),
    async jobLog({ log: commit, url }) {
      const page = JOB_PAGE.exec(url ?? "")?.[0];
      const jobs = commit && page ? await actionJobs(rest, commit).catch(refusedWith(403, 404)) : undefined;
      const job = jobs?.find(({ html_url }) => JOB_PAGE.exec(html_url)?.[0] === page);
      return job && actionLog(rest, job.id);
    },
    // This list has no pages.
    comments: async (number) =>
      toConversation(await rest.call("GET", `/issues/${number}/comments`, listOf(restComment))),
    reviews: (number) => reviews(rest, number),
    async comment(number, body, to) {
      if (to?.thread && (await reply(number, body, to))) return;
      await rest.call("POST", `/issues/${number}/comments`, created, { body });
    },
    issues: (label) => labelledIssues(rest, label, { type: "issues" }),
    async finishClosing(number, since) {
      if ((await rest.call("GET", `/issues/${number}`, restIssue)).state !== "open") return;
      const events = await rest.list(`/issues/${number}/timeline`, listOf(event));
      if (events.some(({ type, created_at }) => type === "close" && created_at >= since)) return;
      // 412: it depends on issues that are open, so the merge would not have closed it either.
      await rest.call("PATCH", `/issues/${number}`, restIssue, { state: "closed" }).catch(refusedWith(412));
    },
    async labelling(number, label) {
      const found = await rest.call("GET", `/issues/${number}`, restIssue);
      const issue = toIssue(found);
      const events = hasLabel(issue, label) ? await rest.list(`/issues/${number}/timeline`, listOf(event)) : [];
      const set = events.findLast((each) => each.type === "label" && sameName(each.label?.name ?? "", label));
      // The body tells setting from removing.
      if (set?.body !== "1") return undefined;
      // An edit of the body leaves no trace but this time, which a later comment overwrites.
      return { issue, by: set.user, at: set.created_at, editors: found.updated_at > set.created_at ? "unknown" : [] };
    },
  };
}

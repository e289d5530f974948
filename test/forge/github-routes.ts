// What the stand-in for GitHub does under /repos/team/NAME, over a real bare repository.
import { type Context, Hono } from "hono";
import { git } from "../support/repository.js";
import * as shape from "./github-shapes.js";
import type { Json } from "./host.js";

export interface Held {
  name: string;
  folder: string;
  /** The address of its web pages, and that of the storage for logs. */
  page: string;
  storage: string;
  /** Issues and pull requests, which share their numbers. */
  topics: Json[];
  statuses: Json[];
  runs: Json[];
  rules: Record<string, { checks?: string[]; approvals?: number }>;
}
type Env = { Variables: { held: Held; login: string; topic: Json } };

const PERMISSIONS = { team: "admin", writer: "write", stranger: "read" };
const REVIEW_STATES = { APPROVE: "APPROVED", REQUEST_CHANGES: "CHANGES_REQUESTED", COMMENT: "COMMENTED" };
const CLOSING = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi;

export const refusal = (status: number, message: string, errors?: object[]) =>
  Response.json({ message, errors, documentation_url: "https://docs.github.com/rest" }, { status });
const invalid = (error: object) => refusal(422, "Validation Failed", [error]);

let lastId = 0;
export const record = (author: string, fields: object): Json => ({
  id: ++lastId,
  author,
  created_at: shape.now(),
  updated_at: shape.now(),
  ...fields,
});

function paged<T>(c: Context, items: T[]): T[] {
  const [page, size] = [Number(c.req.query("page") ?? 1), Math.min(Number(c.req.query("per_page") ?? 30), 100)];
  const next = new URL(c.req.url);
  next.searchParams.set("page", String(page + 1));
  if (items.length > page * size) c.header("link", `<${next}>; rel="next"`);
  return items.slice((page - 1) * size, page * size);
}

const tip = ({ folder }: Held, ref: string) => git(folder, "rev-list", "--ignore-missing", "-1", ref, "--");
const latest = ({ statuses }: Held, sha: string) => [
  ...new Map(statuses.filter((each) => each.sha === sha).map((each) => [each.context, each])).values(),
];

/** An open pull request follows its branches. */
function followed(held: Held, topic: Json) {
  const { pull } = topic;
  if (topic.state !== "open") return topic;
  const [sha, baseSha] = [tip(held, `refs/heads/${pull.head}`) || pull.sha, tip(held, `refs/heads/${pull.base}`)];
  if (sha === pull.sha && baseSha === pull.baseSha) return topic;
  Object.assign(pull, { sha, baseSha, tree: undefined });
  try {
    pull.tree = git(held.folder, "merge-tree", "--write-tree", baseSha, sha);
  } catch {
    // It conflicts.
  }
  return topic;
}

function mergeState(held: Held, topic: Json): string {
  const { pull, state } = followed(held, topic);
  if (state !== "open") return "unknown";
  if (!pull.tree) return "dirty";
  if (pull.draft) return "draft";
  const { checks = [], approvals = 0 } = held.rules[pull.base] ?? {};
  const results = new Map([
    ...latest(held, pull.sha).map(({ context, state }) => [context, state] as const),
    ...held.runs.filter(({ sha }) => sha === pull.sha).map(({ name, conclusion }) => [name, conclusion] as const),
  ]);
  const approving = pull.reviews.filter(({ state, author }) => state === "APPROVED" && author !== "stranger");
  if (approving.length < approvals || checks.some((name) => results.get(name) !== "success")) return "blocked";
  return [...results.values()].every((result) => result === "success") ? "clean" : "unstable";
}

function fullPull(held: Held, topic: Json) {
  const state = mergeState(held, topic);
  return shape.pull(topic, held.name, state);
}

function open({ var: { held, login } }: Context<Env>, { title, body }: Json, pull?: object) {
  const number = held.topics.length + 1;
  const page = `${held.page}/${pull ? "pull" : "issues"}/${number}`;
  const lists = { labels: [], comments: [], events: [], edits: [] };
  held.topics.push(record(login, { number, page, title, body, state: "open", pull, ...lists }));
  return held.topics.at(-1);
}

function note({ var: { topic, login } }: Context<Env>, what: object) {
  topic.events.push(record(login, { what }));
  topic.updated_at = shape.now();
}

async function change(c: Context<Env>) {
  const { topic, login } = c.var;
  const { title = topic.title, body = topic.body, state = topic.state } = await c.req.json();
  if (title !== topic.title) note(c, { event: "renamed", rename: { from: topic.title, to: title } });
  if (body !== topic.body) {
    // The first edit also records the original. The newest comes first.
    if (topic.edits.length === 0) topic.edits.push({ author: topic.author, created_at: topic.created_at });
    topic.edits.unshift(record(login, {}));
  }
  return Object.assign(topic, { title, body, state, updated_at: shape.now() });
}

export const repositoryRoutes = new Hono<Env>();
const app = repositoryRoutes;

app.use("/:kind{issues|pulls}/:number{\\d+}/*", async (c, next) => {
  const topic = c.var.held.topics[Number(c.req.param("number")) - 1];
  if (!topic || (c.req.param("kind") === "pulls" && !topic.pull)) return refusal(404, "Not Found");
  c.set("topic", topic);
  await next();
});

app.get("/collaborators/:login/permission", (c) => {
  const permission = PERMISSIONS[c.req.param("login")];
  if (!permission) return refusal(404, `${c.req.param("login")} is not a user`);
  return c.json({ permission, role_name: permission, user: null });
});

app.get("/issues", (c) => {
  const { state = "open", labels, direction } = c.req.query();
  const has = (topic: Json) => (name: string) => topic.labels.some((each) => each.toLowerCase() === name.toLowerCase());
  const fits = (topic: Json) => [topic.state, "all"].includes(state) && (labels?.split(",") ?? []).every(has(topic));
  const found = c.var.held.topics.filter(fits);
  return c.json(paged(c, direction === "asc" ? found : found.reverse()).map(shape.issue));
});
app.post("/issues", async (c) => c.json(shape.issue(open(c, await c.req.json())), 201));
app.patch("/issues/comments/:id", async (c) => {
  const found = c.var.held.topics.flatMap(({ comments }) => comments).find(({ id }) => `${id}` === c.req.param("id"));
  return c.json(shape.comment(Object.assign(found, await c.req.json(), { updated_at: shape.now() })));
});
app.get("/issues/:number", (c) => c.json(shape.issue(c.var.topic)));
app.patch("/issues/:number", async (c) => c.json(shape.issue(await change(c))));
app.get("/issues/:number/events", (c) => c.json(paged(c, c.var.topic.events).map(shape.event)));
app.post("/issues/:number/labels", async (c) => {
  const { labels } = c.var.topic;
  for (const name of (await c.req.json()).labels.filter((each) => !labels.includes(each))) {
    labels.push(name);
    note(c, { event: "labeled", label: { name, color: "336699" } });
  }
  return c.json(labels.map(shape.label));
});
app.delete("/issues/:number/labels/:name", (c) => {
  const [{ topic }, name] = [c.var, c.req.param("name")];
  topic.labels = topic.labels.filter((each) => each !== name);
  note(c, { event: "unlabeled", label: { name, color: "336699" } });
  return c.json(topic.labels.map(shape.label));
});
app.get("/issues/:number/comments", (c) => c.json(paged(c, c.var.topic.comments).map(shape.comment)));
app.post("/issues/:number/comments", async (c) => {
  const { topic, login } = c.var;
  topic.comments.push(record(login, { page: topic.page, ...(await c.req.json()) }));
  topic.updated_at = shape.now();
  return c.json(shape.comment(topic.comments.at(-1)), 201);
});

app.get("/pulls", (c) => {
  const [{ held }, { state = "open", head }] = [c.var, c.req.query()];
  const fits = (topic: Json) =>
    topic.pull && [topic.state, "all"].includes(state) && (!head?.includes(":") || head === `team:${topic.pull.head}`);
  const found = paged(c, held.topics.filter(fits).reverse());
  return c.json(found.map((topic) => shape.listedPull(followed(held, topic), held.name)));
});
app.post("/pulls", async (c) => {
  const { held } = c.var;
  const { head, base, draft = false, ...text } = await c.req.json();
  for (const [field, ref] of Object.entries({ head, base }))
    if (!tip(held, `refs/heads/${ref}`)) return invalid({ resource: "PullRequest", field, code: "invalid" });
  if (held.topics.some(({ state, pull }) => state === "open" && pull?.head === head && pull.base === base))
    return invalid({
      resource: "PullRequest",
      code: "custom",
      message: `A pull request already exists for team:${head}.`,
    });
  return c.json(fullPull(held, open(c, text, { head, base, draft, reviews: [], lines: [] })), 201);
});
app.get("/pulls/:number", (c) => c.json(fullPull(c.var.held, c.var.topic)));
app.patch("/pulls/:number", async (c) => c.json(fullPull(c.var.held, await change(c))));
app.put("/pulls/:number/merge", async (c) => {
  const { held, topic, login } = c.var;
  const { sha, merge_method, commit_title = topic.title, commit_message = "" } = await c.req.json();
  const [state, { pull }] = [mergeState(held, topic), topic];
  // As on GitHub by default, the rules do not bind an administrator.
  if (!["clean", "unstable", login === "team" && "blocked"].includes(state))
    return refusal(405, "Pull Request is not mergeable");
  if (sha && sha !== pull.sha) return refusal(409, "Head branch was modified. Review and try the merge again.");
  const parents = ["-p", pull.baseSha, ...(merge_method === "merge" ? ["-p", pull.sha] : [])];
  const who = ["-c", `user.name=${login}`, "-c", `user.email=${login}@example.com`];
  const message = `${commit_title}\n\n${commit_message}`;
  pull.merged = git(held.folder, ...who, "commit-tree", pull.tree, ...parents, "-m", message);
  git(held.folder, "update-ref", `refs/heads/${pull.base}`, pull.merged, pull.baseSha);
  const closed = [...`${topic.body}\n${message}`.matchAll(CLOSING)].map(
    ([, number]) => held.topics[Number(number) - 1],
  );
  for (const each of [topic, ...closed]) if (each) Object.assign(each, { state: "closed", updated_at: shape.now() });
  return c.json({ sha: pull.merged, merged: true, message: "Pull Request successfully merged" });
});

function addReview({ var: { held, topic, login } }: Context<Env>, state: string, body: string, comments: Json[]) {
  const { page, pull } = followed(held, topic);
  const review = record(login, { page, sha: pull.sha, state, body });
  pull.reviews.push(review);
  pull.lines.push(...comments.map((each) => record(login, { page, sha: pull.sha, review: review.id, ...each })));
  return review;
}
const shown = ({ var: { topic, login } }: Context<Env>) =>
  topic.pull.reviews.filter(({ state, author }) => state !== "PENDING" || author === login);

app.get("/pulls/:number/reviews", (c) => c.json(paged(c, shown(c)).map(shape.review)));
app.post("/pulls/:number/reviews", async (c) => {
  const { event, body = "", comments = [] } = await c.req.json();
  return c.json(shape.review(addReview(c, REVIEW_STATES[event] ?? "PENDING", body, comments)));
});
app.get("/pulls/:number/comments", (c) => {
  const lines = c.var.topic.pull.lines.filter(({ review }) => shown(c).some(({ id }) => id === review));
  return c.json(paged(c, lines).map(shape.lineComment));
});
app.post("/pulls/:number/comments/:id/replies", async (c) => {
  const { lines, reviews } = c.var.topic.pull;
  const first = lines.find(({ id, parent }) => `${id}` === c.req.param("id") && !parent);
  if (!first) return refusal(404, "Not Found");
  if (reviews.some(({ state, author }) => state === "PENDING" && author === c.var.login))
    return invalid({ code: "custom", message: "user_id can only have one pending review per pull request" });
  addReview(c, "COMMENTED", "", [{ path: first.path, line: first.line, parent: first.id, ...(await c.req.json()) }]);
  return c.json(shape.lineComment(lines.at(-1)), 201);
});

app.post("/statuses/:sha", async (c) => {
  const [{ held, login }, { sha }, status] = [c.var, c.req.param(), await c.req.json()];
  if (!tip(held, sha)) return refusal(422, `No commit found for SHA: ${sha}`);
  if (status.description?.length > 140)
    return invalid({
      resource: "Status",
      code: "custom",
      message: "description is too long (maximum is 140 characters)",
    });
  held.statuses.push(record(login, { sha, ...status }));
  return c.json({ ...shape.status(held.statuses.at(-1)), creator: shape.user(login) }, 201);
});
app.get("/commits/:sha/status", (c) => {
  const [{ held }, { sha }] = [c.var, c.req.param()];
  const all = latest(held, sha);
  const some = (...states: string[]) => all.some(({ state }) => states.includes(state));
  return c.json({
    state: some("error", "failure") ? "failure" : some("pending") || all.length === 0 ? "pending" : "success",
    statuses: paged(c, all).map(shape.status),
    sha,
    total_count: all.length,
    repository: shape.minimalRepository(held.name),
    commit_url: held.page,
    url: held.page,
  });
});

function counted(c: Context<Env>, key: string, fits: (run: Json) => boolean, write: (run: Json) => object) {
  const all = c.var.held.runs.filter(fits);
  return c.json({ total_count: all.length, [key]: paged(c, all).map(write) });
}
app.get("/commits/:sha/check-runs", (c) =>
  counted(c, "check_runs", ({ sha }) => sha === c.req.param("sha"), shape.checkRun),
);
app.get("/actions/runs", (c) =>
  counted(
    c,
    "workflow_runs",
    ({ sha }) => sha === c.req.query("head_sha"),
    (run) => shape.workflowRun(run, c.var.held.name),
  ),
);
app.get("/actions/runs/:id/jobs", (c) => counted(c, "jobs", ({ id }) => `${id}` === c.req.param("id"), shape.job));
app.get("/actions/jobs/:id/logs", (c) => {
  const run = c.var.held.runs.find(({ id }) => `${id}` === c.req.param("id"));
  return run?.log ? c.redirect(`${c.var.held.storage}/${run.id}?signature=x`) : refusal(404, "Not Found");
});

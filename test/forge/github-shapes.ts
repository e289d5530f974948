// The stand-in's records as GitHub writes them, with every field that its description requires.
import type { Json } from "./host.js";

const EPOCH = "2020-01-01T00:00:00Z";
/** For the many links that nothing follows. */
const LINK = "https://example.com/unused";
const each = (names: string, value: unknown, suffix = "") =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name + suffix, value]));
const links = (names: string) => each(names, LINK, "_url");
const hrefs = (names: string) => ({ _links: each(names, { href: LINK }) });
const node = (id: number) => ({ id, node_id: `node-${id}`, url: LINK });

export const now = () => new Date().toISOString().replace(/\.\d+/, "");

export const user = (login: string) => ({
  ...node(Buffer.from(login).readUInt16BE()),
  ...links("avatar html followers following gists starred subscriptions organizations repos events received_events"),
  login,
  gravatar_id: null,
  type: login.endsWith("[bot]") ? "Bot" : "User",
  site_admin: false,
});

export const profile = (login: string) => ({
  ...user(login),
  ...each("name company blog location email hireable bio", null),
  ...each("public_repos public_gists followers following", 0),
  ...each("created_at updated_at", EPOCH),
});

export const minimalRepository = (name: string) => ({
  ...node(1),
  ...links(`html archive assignees blobs branches collaborators comments commits compare contents contributors
    deployments downloads events forks git_commits git_refs git_tags issue_comment issue_events issues keys labels
    languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams
    trees hooks`),
  name,
  full_name: `team/${name}`,
  owner: user("team"),
  private: true,
  fork: false,
  description: null,
});

const repository = (name: string) => ({
  ...minimalRepository(name),
  ...links("git ssh clone svn"),
  ...each("license mirror_url homepage language", null),
  ...each("forks forks_count stargazers_count watchers watchers_count size open_issues open_issues_count", 0),
  ...each("has_issues has_projects has_wiki has_pages has_downloads archived disabled", false),
  ...each("pushed_at created_at updated_at", EPOCH),
  default_branch: "main",
});

const briefLabel = (name: string) => ({ ...node(1), name, description: null, color: "336699", default: false });
export const label = (name: string) => ({ ...briefLabel(name), ...each("archived_at archived_by", null) });

const topic = ({ id, number, page, author, title, body, state, labels, created_at, updated_at }: Json) => ({
  ...node(id),
  ...each("assignee milestone", null),
  ...links("comments"),
  number,
  html_url: page,
  user: user(author),
  title,
  body: body || null,
  state,
  labels: labels.map(briefLabel),
  locked: false,
  author_association: "NONE",
  created_at,
  updated_at,
  closed_at: state === "closed" ? updated_at : null,
});

export const issue = (record: Json) => ({
  ...topic(record),
  ...links("repository labels events"),
  comments: record.comments.length,
  ...(record.pull && { pull_request: { url: LINK, ...links("diff html patch") } }),
});

export function listedPull(record: Json, name: string) {
  const { head, base, sha, baseSha, draft, merged } = record.pull;
  const side = (ref: string, at: string) => ({
    ref,
    sha: at,
    label: `team:${ref}`,
    user: user("team"),
    repo: repository(name),
  });
  return {
    ...topic(record),
    ...links("diff patch issue commits review_comments review_comment statuses"),
    ...hrefs("comments commits statuses html issue review_comments review_comment self"),
    head: side(head, sha),
    base: side(base, baseSha),
    draft,
    auto_merge: null,
    merged_at: merged ? record.updated_at : null,
    // Until it is merged, this is a trial merge.
    merge_commit_sha: merged ?? "0".repeat(40),
  };
}

export const pull = (record: Json, name: string, state: string) => ({
  ...listedPull(record, name),
  ...each("comments review_comments commits additions deletions changed_files", 0),
  merged: Boolean(record.pull.merged),
  merged_by: null,
  mergeable: state === "unknown" ? null : state !== "dirty",
  mergeable_state: state,
  maintainer_can_modify: false,
});

const written = ({ id, page, author, body, created_at, updated_at }: Json) => ({
  ...node(id),
  html_url: `${page}#${id}`,
  user: user(author),
  body,
  author_association: "NONE",
  created_at,
  updated_at,
});

export const comment = (record: Json) => ({ ...written(record), ...links("issue") });

export const lineComment = (record: Json) => ({
  ...written(record),
  ...links("pull_request"),
  ...hrefs("self html pull_request"),
  ...each("commit_id original_commit_id", record.sha),
  ...each("line original_line", record.line),
  pull_request_review_id: record.review,
  in_reply_to_id: record.parent,
  path: record.path,
  subject_type: "line",
  diff_hunk: `@@ -0,0 +${record.line} @@`,
});

export function review(record: Json) {
  const { url: _, created_at, updated_at: __, ...rest } = written(record);
  return {
    ...rest,
    ...links("pull_request"),
    ...hrefs("html pull_request"),
    state: record.state,
    commit_id: record.sha,
    submitted_at: record.state === "PENDING" ? undefined : created_at,
  };
}

export const event = ({ id, author, created_at, what }: Json) => ({
  ...node(id),
  ...each("commit_id commit_url performed_via_github_app", null),
  actor: user(author),
  created_at,
  ...what,
});

export const status = ({ id, context, state, description = null, target_url = null, created_at }: Json) => ({
  ...node(id),
  avatar_url: null,
  context,
  state,
  description,
  target_url,
  ...each("created_at updated_at", created_at),
});

const run = ({ id, sha, name, conclusion, url = LINK, created_at }: Json) => ({
  ...node(id),
  name,
  head_sha: sha,
  html_url: url,
  status: conclusion ? "completed" : "in_progress",
  conclusion,
  started_at: created_at,
  completed_at: conclusion && created_at,
});

export const checkRun = (record: Json) => ({
  ...run(record),
  ...each("external_id details_url check_suite", null),
  output: { title: record.description ?? null, summary: null, text: null, annotations_count: 0, annotations_url: LINK },
  pull_requests: [],
  app: {
    id: 1,
    node_id: "app",
    slug: "github-actions",
    name: "GitHub Actions",
    owner: user("github"),
    description: null,
    permissions: {},
    events: [],
    ...links("external html"),
    ...each("created_at updated_at", EPOCH),
  },
});

export const job = (record: Json) => ({
  ...run(record),
  ...links("run check_run"),
  ...each("runner_id runner_name runner_group_id runner_group_name workflow_name head_branch", null),
  run_id: record.id,
  labels: [],
  created_at: record.created_at,
});

export const workflowRun = ({ id, sha, conclusion, created_at }: Json, name: string) => ({
  ...node(id),
  ...links("html jobs logs check_suite artifacts cancel rerun workflow"),
  ...each("head_branch head_commit pull_requests", null),
  ...each("created_at updated_at", created_at),
  ...each("repository head_repository", minimalRepository(name)),
  ...each("run_number workflow_id", 1),
  head_sha: sha,
  path: ".github/workflows/ci.yml",
  display_title: "CI",
  event: "push",
  status: conclusion ? "completed" : "in_progress",
  conclusion,
});

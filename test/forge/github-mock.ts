// A stand-in for GitHub Enterprise Server. It is not GitHub, but every request that it gets and every reply that it
// gives is held against GitHub's description, and a violation fails the test.
import { createHash } from "node:crypto";
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { expect, onTestFinished } from "vitest";
import { git, scratchFolder } from "../support/repository.js";
import { described, type Exchange, violations } from "./github-description.js";
import { type Held, record, refusal, repositoryRoutes } from "./github-routes.js";
import { now, profile } from "./github-shapes.js";
import { type Api, commonActs, type Host, type Json, type Person, request } from "./host.js";

const LOGINS = ["team", "writer", "stranger", "helper[bot]"];
const EVENTS = { approved: "APPROVE", changes_requested: "REQUEST_CHANGES", commented: "COMMENT" };

export const tokenOf = (login: string) => `token-of-${login}-on-the-stand-in`;
const jsonOf = (text: string) => (/^[[{]/.test(text) ? JSON.parse(text) : text || undefined);

async function listen(app: Pick<Hono, "fetch">) {
  const server = serve({ fetch: app.fetch, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false }) as Server;
  await once(server, "listening");
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

function answerQuery(all: Held[], login: string, { query, variables }: Json) {
  if (query.includes("viewer")) return { viewer: { login } };
  if (query.includes("markPullRequestReadyForReview")) {
    all.flatMap(({ topics }) => topics).find(({ id }) => `node-${id}` === variables.id).pull.draft = false;
    return { markPullRequestReadyForReview: { __typename: "MarkPullRequestReadyForReviewPayload" } };
  }
  const { edits } = all.find(({ name }) => name === variables.name).topics[variables.number - 1];
  const nodes = edits.map(({ author, created_at }) => ({
    editedAt: created_at,
    editor: { __typename: author.endsWith("[bot]") ? "Bot" : "User", login: author.replace("[bot]", "") },
  }));
  const userContentEdits = { totalCount: nodes.length, nodes: nodes.slice(0, 100) };
  return { repository: { issue: { lastEditedAt: nodes[0]?.editedAt ?? null, userContentEdits } } };
}

export async function startGitHubMock() {
  const all: Held[] = [];
  const control: {
    /** May replace the reply to a request that has been carried out. */
    fault?: (method: string, path: string) => Response | undefined;
    /** Every request so far. */
    requests: Pick<Exchange, "method" | "path" | "status">[];
    /** Those that no test has yet failed for. */
    violations: string[];
  } = { requests: [], violations: [] };

  const app = new Hono<{ Variables: { held: Held; login: string } }>();
  app.onError((error) => {
    control.violations.push(`The stand-in failed: ${error.stack}`);
    return refusal(500, "Server Error");
  });
  app.notFound(() => refusal(404, "Not Found"));
  app.use(async (c, next) => {
    const { method } = c.req;
    const body = jsonOf(await c.req.text());
    await next();
    const fault = c.req.header("authorization") && control.fault?.(method, c.req.path);
    const { status, headers } = fault || c.res;
    const text = await (fault || c.res).text();
    const etag = method === "GET" && status === 200 && `W/"${createHash("sha256").update(text).digest("hex")}"`;
    const unchanged = etag === c.req.header("if-none-match");
    c.res = undefined;
    c.res = new Response(unchanged ? null : text, { status: unchanged ? 304 : status, headers });
    if (etag) c.res.headers.set("etag", etag);
    const path = c.req.url.replace(/^.*?\/api(\/v3)?/, "");
    control.requests.push({ method, path, status: c.res.status });
    // baton tells the kinds of forge apart by asking for this route of Gitea's.
    if (described && path !== "/v1/version")
      control.violations.push(...violations({ method, path, body, status, reply: jsonOf(text) }));
  });
  app.get("/api/v3/meta", (c) =>
    c.json({ verifiable_password_authentication: true }, 200, { "x-github-enterprise-version": "3.17.0" }),
  );
  app.use(async (c, next) => {
    c.set(
      "login",
      LOGINS.find((login) => c.req.header("authorization") === `Bearer ${tokenOf(login)}`),
    );
    return c.var.login ? next() : refusal(401, "Bad credentials");
  });
  app.get("/api/v3/user", ({ var: { login } }) =>
    login.endsWith("[bot]") ? refusal(403, "Resource not accessible by integration") : Response.json(profile(login)),
  );
  app.post("/api/graphql", async (c) => c.json({ data: answerQuery(all, c.var.login, await c.req.json()) }));
  app.use("/api/v3/repos/team/:name/*", async (c, next) => {
    c.set(
      "held",
      all.find(({ name }) => name === c.req.param("name")),
    );
    return c.var.held ? next() : refusal(404, "Not Found");
  });
  app.route("/api/v3/repos/team/:repository", repositoryRoutes);

  // Logs come from another server, as they do on GitHub.
  const logs = new Hono().get("/:id", (c) => {
    if (c.req.header("authorization")) control.violations.push("The storage for logs was sent a token.");
    const { log } = all.flatMap(({ runs }) => runs).find(({ id }) => `${id}` === c.req.param("id"));
    return c.text(`\ufeff${log.replace(/^(?=.)/gm, now().replace("Z", ".0000000Z "))}`);
  });
  const [{ server, url }, storage] = [await listen(app), await listen(logs)];
  const expectNoViolation = () => expect([...new Set(control.violations.splice(0))]).toEqual([]);

  const host: Host = {
    async close() {
      for (const each of [server, storage.server]) each.close().closeAllConnections();
      expectNoViolation();
    },
    async create() {
      const [name, folder] = [`app${all.length + 1}`, scratchFolder()];
      const page = `${url}/team/${name}`;
      const held: Held = { name, folder, page, storage: storage.url, topics: [], statuses: [], runs: [], rules: {} };
      git(folder, "init", "-q", "--bare", "-b", "main");
      all.push(held);
      onTestFinished(() => {
        // Its folder is about to go, and a daemon may still be asking.
        held.name = "";
        expectNoViolation();
      });
      const person = (login: string): Person => {
        const api: Api = (method, path, body) =>
          request(`${url}/api/v3/repos/team/${name}${path}`, `Bearer ${tokenOf(login)}`, method, body);
        return {
          ...commonActs(login, api, folder),
          token: tokenOf(login),
          label: (number, label) => api("POST", `/issues/${number}/labels`, { labels: [label] }),
          unlabel: (number, label) => api("DELETE", `/issues/${number}/labels/${encodeURIComponent(label)}`),
          review: (number, { verdict = "commented", ...review }) =>
            api("POST", `/pulls/${number}/reviews`, { event: EVENTS[verdict], ...review }),
          merge: (number) => api("PUT", `/pulls/${number}/merge`, { merge_method: "squash" }),
        };
      };
      const owner = person("team");
      return {
        access: { kind: "github", url, repository: `team/${name}`, token: owner.token },
        remote: folder,
        ownRemote: folder,
        api: owner.api,
        owner,
        writer: person("writer"),
        stranger: person("stranger"),
        statuses: async (commit) =>
          (await owner.api("GET", `/commits/${commit}/status`)).statuses.map(({ context, state, description }) => ({
            context,
            state,
            description,
          })),
        async report(sha, { name, state, ...job }) {
          const { description, url: target_url } = job;
          if (job.log === undefined)
            return owner.api("POST", `/statuses/${sha}`, { context: name, state, description, target_url });
          held.runs = held.runs.filter((run) => run.sha !== sha || run.name !== name);
          held.runs.push(record("team", { sha, name, conclusion: state === "pending" ? null : state, ...job }));
        },
        async protect(branch, rules) {
          held.rules[branch] = rules;
        },
      };
    },
  };
  return Object.assign(control, host, { url });
}

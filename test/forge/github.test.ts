// What only GitHub does, and the failures that only a stand-in can stage.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { commentOnce } from "../../src/forge/comments.js";
import { openForge } from "../../src/forge/discover.js";
import { trusts } from "../../src/forge/trust.js";
import { openedPull } from "./conformance.js";
import { described, violations } from "./github-description.js";
import { startGitHubMock, tokenOf } from "./github-mock.js";
import { refusal } from "./github-routes.js";
import { request } from "./host.js";

let host: Awaited<ReturnType<typeof startGitHubMock>>;
beforeAll(async () => {
  host = await startGitHubMock();
});
afterEach(() => {
  host.fault = undefined;
  vi.useRealTimers();
});
afterAll(() => host.close());

async function withIssue() {
  const hosted = await host.create();
  return { ...hosted, forge: openForge(hosted.access, {}), number: await hosted.stranger.openIssue("a") };
}

test("asks conditionally, and sees a new page behind a full one that has not changed", async () => {
  const { forge, number, writer } = await withIssue();
  for (let count = 0; count < 100; count++) await writer.comment(number, `${count}`);
  const first = await forge.comments(number);
  host.requests.length = 0;
  expect(await forge.comments(number)).toEqual(first);
  await writer.comment(number, "last");
  expect((await forge.comments(number)).slice(99).map(({ body }) => body)).toEqual(["99", "last"]);
  expect(host.requests.map(({ status }) => status)).toEqual([304, 304, 201, 304, 200]);
});

test("gives up on pages that never end", async () => {
  const { forge, number } = await withIssue();
  host.fault = () => Response.json([], { headers: { link: '<https://example.com>; rel="next"' } });
  await expect(forge.comments(number)).rejects.toThrow("over 200 pages");
});

test("reads check runs and the end of a job's log, whose storage gets no token", async () => {
  const { forge, head, report, access } = await openedPull(host);
  await report(head, { name: "lint", state: "pending", log: "" });
  const log = `${"early\n".repeat(50_000)}\u001b[31mFAIL\u001b[0m a.test.js ${access.token}\n`;
  await report(head, { name: "test", state: "failure", description: "1 failed", log });
  const [lint, failed] = await forge.ci(head);
  expect([lint, failed]).toMatchObject([{ state: "pending" }, { state: "failure", description: "1 failed" }]);
  expect(await forge.jobLog(failed)).toMatch(/^(early\n){1000,2000}FAIL a\.test\.js \[REDACTED\]\n$/);
  expect(await forge.jobLog(lint)).toBeUndefined();

  host.fault = (_, path) =>
    path.endsWith("/check-runs") ? refusal(403, "Resource not accessible by personal access token") : undefined;
  expect(await forge.ci(head)).toMatchObject([{ name: "lint" }, { name: "test", state: "failure", log: failed.log }]);
});

test("knows an app's token, and takes no app's edit for a person's", async () => {
  const { access, number, writer } = await withIssue();
  const token = tokenOf("helper[bot]");
  const forge = openForge({ ...access, token }, {});
  expect(await forge.me()).toBe("helper[bot]");
  await writer.label(number, "go");
  const address = `${access.url}/api/v3/repos/${access.repository}/issues/${number}`;
  await request(address, `Bearer ${token}`, "PATCH", { body: "Other" });
  expect((await forge.labelling(number, "go")).editors).toContain("helper[bot]");

  const failing = (error: object) => (_, path) =>
    path.endsWith("/graphql") ? Response.json({ data: null, errors: [error] }) : undefined;
  host.fault = failing({ type: "FORBIDDEN", message: "Resource not accessible by integration" });
  expect((await forge.labelling(number, "go")).editors).toBe("unknown");
  host.fault = failing({ type: "RATE_LIMITED", message: "API rate limit exceeded" });
  await expect(forge.labelling(number, "go")).rejects.toMatchObject({ problem: "rate_limit" });
});

const NOON = "Mon, 01 Jan 2024 12:00:00 GMT";
const spent = { date: NOON, "x-ratelimit-remaining": "0", "x-ratelimit-reset": `${Date.parse(NOON) / 1000 + 600}` };

test.each([
  [403, "API rate limit exceeded", spent, 600_000],
  [403, "You have exceeded a secondary rate limit", { "retry-after": "7" }, 7000],
  [403, "You have exceeded a secondary rate limit", {}, 60_000],
  [429, "Slow down", { date: NOON, "retry-after": NOON.replace(":00 ", ":30 ") }, 30_000],
])("after %i %s %j it asks nothing for %i ms", async (status, message, headers, waitMs) => {
  const { forge } = await withIssue();
  vi.useFakeTimers({ toFake: ["Date"] });
  host.fault = () => Response.json({ message }, { status, headers });
  // It must not pass for "the forge will not say".
  await expect(trusts(forge, "team")).rejects.toMatchObject({ problem: "rate_limit", waitMs });
  host.fault = undefined;
  host.requests.length = 0;
  vi.advanceTimersByTime(waitMs - 1);
  await expect(forge.me()).rejects.toMatchObject({ problem: "rate_limit", waitMs: 1 });
  expect(host.requests).toEqual([]);
  vi.advanceTimersByTime(1);
  expect(await forge.me()).toBe("team");
});

test("an outage asks for longer and longer waits, and a comment whose reply was lost is not doubled", async () => {
  const { forge, number, access } = await withIssue();
  const say = () => commentOnce(forge, number, { key: "k", text: "Once" });
  host.fault = (method) => (method === "POST" ? new Response("<html>", { status: 502 }) : undefined);
  await expect(say()).rejects.toMatchObject({ problem: "outage", waitMs: 1000 });
  host.fault = () => refusal(500, `Bad ${access.token}`);
  await expect(say()).rejects.toMatchObject({ waitMs: 2000, message: expect.stringContaining("Bad [REDACTED]") });
  host.fault = undefined;
  expect([await say(), (await forge.comments(number)).length]).toEqual([false, 1]);
});

test("a reply that breaks off is an outage, and a page that is not the API names the settings", async () => {
  const server = createServer((request, response) => {
    if (request.url.includes("/issues/2/")) response.end("<html>");
    else response.writeHead(200, { "content-length": 99 }).write("[", () => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const forge = openForge({ kind: "github", url, repository: "team/app", token: "secret" }, {});
  await expect(forge.comments(1)).rejects.toMatchObject({ problem: "outage", waitMs: 1000 });
  await expect(forge.comments(2)).rejects.toThrow("Check forge.kind and forge.url");
});

describe.runIf(described)("the validation", () => {
  const repository = "/repos/team/app";
  const refused = { status: 404, reply: { message: "Not Found" } };
  const viewer = { path: "/graphql", method: "POST", status: 200, body: { query: "{ viewer { login } }" } };

  test.each([
    ["no such route", { method: "GET", path: `${repository}/pull/1`, ...refused }],
    ["no parameter limit", { method: "GET", path: `${repository}/pulls?limit=1`, ...refused }],
    ["state must be equal to one", { method: "GET", path: `${repository}/pulls?state=merged`, ...refused }],
    ["pull_number must be integer", { method: "GET", path: `${repository}/pulls/x`, ...refused }],
    ["required property 'body'", { method: "POST", path: `${repository}/issues/1/comments`, body: {}, ...refused }],
    ['"Do"', { method: "PUT", path: `${repository}/pulls/1/merge`, body: { Do: "squash" }, ...refused }],
    ["never answers 200", { method: "GET", path: `${repository}/actions/jobs/1/logs`, status: 200, reply: "log" }],
    [
      "reply/check_runs/0 must have",
      {
        method: "GET",
        path: `${repository}/commits/c/check-runs`,
        status: 200,
        reply: { total_count: 1, check_runs: [{}] },
      },
    ],
    ['Cannot query field "nick"', { ...viewer, body: { query: "{ viewer { nick } }" }, reply: { errors: [] } }],
    ["not what the query asks for", { ...viewer, reply: { data: { viewer: { login: "a", id: "b" } } } }],
  ])("finds: %s", (words, exchange) => {
    expect(violations(exchange).join("\n")).toContain(words);
  });

  test("sees what the stand-in gets and gives, and fails whoever uses it", async () => {
    const own = await startGitHubMock();
    own.fault = () => Response.json({ login: "team" });
    await request(`${own.url}/api/v3/user?nonsense=1`, `Bearer ${tokenOf("team")}`, "GET");
    expect(own.violations.join("\n")).toMatch(/no parameter nonsense[\s\S]*reply must have required property/);
    await expect(own.close()).rejects.toThrow();
  });
});

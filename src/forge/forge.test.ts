import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder, writeFiles } from "../../test/support/repository.js";
import { resolveSettings } from "../config/resolve.js";
import { firstBody, updatedBody } from "./description.js";
import { discoverForge } from "./discover.js";
import { proofStatus } from "./proof-status.js";

// Every case names its kind or is github.com, so none makes a request. The empty PATH hides a real `gh`.
const tokens = { GH_TOKEN: "dotcom", GH_ENTERPRISE_TOKEN: "enterprise", GITEA_TOKEN: "gitea" };
const hosts = { GH_HOST: "ghe.example.com", GITEA_INSTANCE_URL: "https://example.com/git/" };

test.each([
  ["git@github.com:team/app.git", undefined, "https://github.com", "dotcom"],
  ["ssh://git@ssh.github.com:443/team/app", undefined, "https://github.com", "dotcom"],
  ["https://me:secret@github.com/team/app/", undefined, "https://github.com", "dotcom"],
  ["git@ghe.example.com:team/app.git", "github", "https://ghe.example.com", "enterprise"],
  ["https://example.com/git/team/app.git", "gitea", "https://example.com/git", "gitea"],
] as const)("finds the forge and the token of %s", async (remote, kind, url, token) => {
  const found = await discoverForge({ kind }, remote, { ...tokens, ...hosts, PATH: scratchFolder() });
  expect(found).toEqual({ kind: kind ?? "github", url, repository: "team/app", token });
});

test.each([
  ["https://github.com.example.com/team/app", {}],
  ["http://ghe.example.com/team/app", {}],
  ["https://ghe.example.com:8443/team/app", {}],
  ["https://github.com/team/app", { GITHUB_SERVER_URL: "https://ci.example.com" }],
])("gives %s no other host's token, not even through gh", async (remote, more) => {
  const PATH = scratchFolder();
  writeFiles(PATH, { gh: '#!/bin/sh\necho "$GH_TOKEN$GH_ENTERPRISE_TOKEN"' });
  chmodSync(join(PATH, "gh"), 0o755);
  const found = discoverForge({ kind: "github" }, remote, { ...tokens, ...hosts, ...more, PATH });
  await expect(found).rejects.toThrow("There is no token");
});

test("uses the log-in of gh for that host", async () => {
  const PATH = scratchFolder();
  writeFiles(PATH, { gh: '#!/bin/sh\necho "for-$4"' });
  chmodSync(join(PATH, "gh"), 0o755);
  expect((await discoverForge({}, "git@github.com:team/app", { PATH })).token).toBe("for-github.com");
});

test("a configured token stays with its address, and is never written out", async () => {
  const [home, repository] = [scratchFolder(), scratchFolder()];
  const resolve = (forge: object, trust = true) => {
    writeFiles(home, { "config.yaml": JSON.stringify({ forge }) });
    return resolveSettings({ home, repository, flags: { trust } });
  };
  const own = { url: "https://own.example.com", token: `\${T}` };
  writeFiles(repository, { ".baton/config.yaml": "forge: { url: https://other.example.com }" });
  await expect(resolve(own, false)).rejects.toThrow("not trusted");
  expect((await resolve(own)).forge).toEqual({ url: "https://other.example.com" });
  await expect(resolve({ token: own.token })).rejects.toThrow("needs forge.url");
  await expect(resolve({ poll: 30 })).rejects.toThrow("write a duration");
  await expect(resolve({ trusted: ["@lead"] })).rejects.toThrow('with no "@"');
  await expect(resolve({ ...own, token: "abc123" })).rejects.toThrow("name a variable");
});

test("an update replaces only baton's own, unedited section", () => {
  const body = firstBody("Old <!-- baton:end --> me@example.com", "- [ ] Tested");
  expect(body).toContain("me@example.com");
  expect(updatedBody("New $&", body.replaceAll("\n", "\r\n"))?.replaceAll("\r", "")).toBe(
    firstBody("New $&", "- [ ] Tested"),
  );
  expect(updatedBody("New", body.replace("Old", "Mine"))).toBeUndefined();
  expect(updatedBody("New", "Mine")).toMatch(/^Mine\n\n.*\n\nNew\n/);
});

test.each([
  ["proven", true, "success"],
  ["passing", true, "success"],
  ["doubtful", true, "failure"],
  ["proven", false, "failure"],
] as const)("a %s result with ok %s has the status %s", (grade, ok, state) => {
  const result = { ok, summary: "", commit: "c" };
  const evidence = {
    commit: "c",
    checks: [{ command: "", exitCode: 0, attempts: 1, output: "" }],
    proof: { grade, findings: [] },
  };
  expect(proofStatus({ result, evidence })?.state).toBe(state);
  expect(proofStatus({ result, evidence: { ...evidence, checks: [] } })).toBeUndefined();
});

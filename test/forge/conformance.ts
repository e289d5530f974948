// What every kind of forge must do.
import { expect, test, vi } from "vitest";
import { byBaton, commentOnce, keyOf } from "../../src/forge/comments.js";
import { discoverForge, openForge } from "../../src/forge/discover.js";
import type { Forge } from "../../src/forge/forge.js";
import { trusts } from "../../src/forge/trust.js";
import { commitFiles, git, makeRepository } from "../support/repository.js";
import { type Host, type Hosted, nextSecond, remoteGit } from "./host.js";

export { remoteGit };

/** Gitea notices a first push only after a moment. */
export async function pushFirst({ ownRemote, api }: Hosted, repository: string, ...refspecs: string[]) {
  await remoteGit(repository, "push", "-q", ownRemote, "main", ...refspecs);
  await vi.waitFor(() => api("GET", "/pulls"), { timeout: 30_000, interval: 100 });
}

const eventually = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 60_000, interval: 250 });

/** A pull request that adds a.txt, of three lines. */
export async function openedPull(host: Host, { body = "", draft = false } = {}) {
  const hosted = await host.create();
  const repository = makeRepository();
  git(repository, "switch", "-qc", "work");
  const head = commitFiles(repository, { "a.txt": "1\n2\n3\n" });
  await pushFirst(hosted, repository, "work");
  const forge = openForge(hosted.access, {});
  const { number } = await forge.openPull({ branch: "work", target: "main", title: "Add a", body, draft });
  return { ...hosted, forge, number, head, repository };
}

export function forgeConformance(host: () => Host) {
  test("opens, finds and edits one pull request for a branch, and keeps one status for a context", async () => {
    const hosted = await host().create();
    const repository = makeRepository();
    git(repository, "switch", "-qc", "work");
    const commit = commitFiles(repository, { a: "a" });
    await pushFirst(hosted, repository, ...["a/é+1", "b", "c"].map((name) => `work:refs/heads/${name}`));
    const forge = openForge(hosted.access, {});
    const wanted = { branch: "a/é+1", target: "main", title: "Add a", body: "Text", draft: false };

    expect(await forge.findPull(wanted.branch)).toBeUndefined();
    const pull = await forge.openPull(wanted);
    expect(pull).toMatchObject({ number: 1, state: "open", body: "Text", target: "main", draft: false });
    await expect(forge.openPull(wanted)).rejects.toThrow(/already exists/);
    expect(await forge.openPull({ ...wanted, branch: "b", body: "", draft: true })).toMatchObject({
      draft: true,
      body: "",
    });
    await forge.openPull({ ...wanted, branch: "c" });
    // A page holds two.
    expect(await forge.findPull(wanted.branch)).toMatchObject({ number: 1, url: pull.url, head: commit });
    expect(await forge.setBody(1, "New")).toMatchObject({ number: 1, body: "New" });
    await hosted.api("PATCH", "/pulls/1", { state: "closed" });
    expect(await forge.findPull(wanted.branch)).toBeUndefined();
    expect(await forge.findPull(wanted.branch, { any: true })).toMatchObject({ number: 1, state: "closed" });
    expect((await forge.pull(1)).state).toBe("closed");

    await forge.setStatus(commit, { context: "proof", state: "failure", description: "long ".repeat(99) });
    const status = { context: "proof", state: "success", description: "Fine" } as const;
    await forge.setStatus(commit, status);
    expect(await hosted.statuses(commit)).toEqual([status]);
  });

  test("is recognised, and says what is wrong with a token or a repository", async () => {
    const { access } = await host().create();
    const remote = `${access.url}/${access.repository}.git`;
    expect(await discoverForge({ token: `\${T}` }, remote, { T: access.token })).toEqual(access);
    await expect(openForge({ ...access, token: "revoked" }, {}).findPull("a")).rejects.toMatchObject({
      problem: "token",
      waitMs: undefined,
      message: expect.stringContaining("refuses the token"),
    });
    await expect(openForge({ ...access, repository: "team/no" }, {}).pull(1)).rejects.toThrow(
      "Check that team/no exists",
    );
  });

  test("trusts writers and those listed, and the owner where the forge will not say", async () => {
    const { access, writer } = await host().create();
    const forge = openForge(access, {});
    const logins = ["team", "writer", "stranger", "nobody", "helper[bot]", ""];
    const trusted = async (by: Forge, listed?: string[]) => {
      const verdicts = await Promise.all(logins.map((login) => trusts(by, login, listed)));
      return logins.filter((_, at) => verdicts[at]);
    };
    expect(await forge.me()).toBe("team");
    expect(await trusted(forge)).toEqual(["team", "writer"]);
    expect(await trusted(forge, ["Stranger", "helper[bot]"])).toEqual(["team", "writer", "stranger", "helper[bot]"]);
    // Gitea tells a mere writer only about themselves.
    expect(await trusted(openForge({ ...access, token: writer.token }, {}))).toEqual(["team", "writer"]);
    await expect(trusts(openForge({ ...access, token: "revoked" }, {}), "team")).rejects.toThrow("refuses the token");
  });

  test("lists labelled issues, with who set the label and whether the text has changed since", async () => {
    const { forge, access, number: pull, writer, stranger } = await openedPull(host());
    const numbers = [];
    for (const title of ["a", "b", "c", "closed", "plain"]) numbers.push(await stranger.openIssue(title, "Text"));
    const [a, b, c, closed, plain] = numbers;
    expect(await forge.issues("go")).toEqual([]);
    for (const number of [pull, a, b, c, closed]) await writer.label(number, "go");
    await writer.close(closed);
    expect((await forge.issues("Go")).map(({ number }) => number)).toEqual([a, b, c]);
    await expect(forge.issue(pull)).rejects.toThrow("not an issue");
    await expect(forge.issue(99)).rejects.toMatchObject({ problem: "missing" });
    const issue = await forge.issue(a);
    expect(issue).toMatchObject({ state: "open", author: "stranger", title: "a", body: "Text", labels: ["go"] });
    expect(await forge.labelling(a, "go")).toEqual({
      issue,
      by: "writer",
      at: expect.closeTo(Date.now(), -6),
      editors: [],
    });
    expect(await forge.labelling(plain, "go")).toBeUndefined();

    await Promise.all([stranger.edit(a, { body: "Other" }), stranger.edit(b, { title: "Other" })]);
    await stranger.edit(c, { body: "Other" });
    await writer.comment(c, "A comment hides no edit.");
    for (const number of [a, b, c])
      expect((await forge.labelling(number, "go")).editors).toEqual(access.kind === "gitea" ? "unknown" : ["stranger"]);
    await nextSecond();
    for (const [number, person] of [
      [a, writer],
      [c, stranger],
    ] as const) {
      await writer.unlabel(number, "go");
      await person.label(number, "go");
      expect(await forge.labelling(number, "go")).toMatchObject({ by: person.login, editors: [] });
    }
  });

  test("says a thing once and inertly, whoever copies its marker, and knows an edited comment", async () => {
    const { access, owner, stranger } = await host().create();
    const forge = openForge(access, {});
    const [first, second] = [await owner.openIssue("a"), await owner.openIssue("b")];
    const said = { key: "began --> é", text: "@writer\n/baton approve t" };
    expect([await commentOnce(forge, first, said), await commentOnce(forge, first, said)]).toEqual([true, false]);
    const [own, ...more] = await forge.comments(first);
    expect([keyOf(own, "team"), byBaton(own), own.edited, more]).toEqual([said.key, true, false, []]);
    expect(own.body).not.toMatch(/@writer|\/baton/);

    const copy = await stranger.comment(second, own.body);
    await owner.comment(second, `> ${own.body}`);
    expect(await commentOnce(forge, second, said)).toBe(true);
    await stranger.editComment(copy, "Changed");
    expect(await forge.comments(second)).toMatchObject([
      { author: "stranger", body: "Changed", edited: true },
      { author: "team", edited: false },
      { body: own.body },
    ]);
  });

  test("reads submitted reviews, answers in the thread, and never submits a person's unfinished review", async () => {
    const { forge, number, owner, writer, stranger } = await openedPull(host());
    const on = (line: number, body: string) => ({ comments: [{ path: "a.txt", line, body }] });
    await writer.review(number, { verdict: "changes_requested", body: "Nearly", ...on(2, "Why 2?") });
    await stranger.review(number, on(3, "And 3?"));
    await writer.review(number, { verdict: "approved" });
    const reviews = await forge.reviews(number);
    const saying = (body: string) => reviews.find((each) => each.body === body);
    expect(new Set(reviews.map(({ id }) => id)).size).toBe(4);
    expect(saying("Nearly")).toMatchObject({ author: "writer", verdict: "changes_requested" });
    expect(saying("")).toMatchObject({ verdict: "approved" });
    expect(saying("And 3?")).toMatchObject({ author: "stranger", line: 3 });
    const to = saying("Why 2?");
    expect(to).toMatchObject({ author: "writer", path: "a.txt", line: 2, diff: expect.stringContaining("@@") });

    const answer = async (key: string) => [
      await commentOnce(forge, number, { key, text: key, to }),
      await commentOnce(forge, number, { key, text: key, to }),
    ];
    expect(await answer("one")).toEqual([true, false]);
    await owner.review(number, { verdict: "pending", body: "Unfinished", ...on(2, "Unfinished") });
    expect(await answer("two")).toEqual([true, false]);
    const after = await forge.reviews(number);
    expect(after).toHaveLength(5);
    expect(after.filter(({ thread }) => thread === to.thread).map((each) => keyOf(each, "team"))).toEqual([
      undefined,
      "one",
    ]);
    expect((await forge.comments(number)).map((each) => keyOf(each, "team"))).toEqual(["two"]);
  });

  test("reports CI, and merges only the named commit, once the rules are met, though the token could override them", async () => {
    const opened = await openedPull(host(), { body: "Closes #2", draft: true });
    const { forge, number, head, writer, report, repository } = opened;
    const [own, other] = [await writer.openIssue("Own"), await writer.openIssue("Other")];
    await opened.protect("main", { checks: ["test"], approvals: 1 });
    await forge.markReady(number);
    await eventually(async () => expect(await forge.pull(number)).toMatchObject({ draft: false, mergeable: true }));
    expect(await forge.ci(head)).toEqual([]);
    const failing = {
      name: "test",
      state: "failure",
      description: "1 failed",
      url: "https://ci.example.com/1",
    } as const;
    await report(head, { name: "test", state: "pending" });
    await report(head, { name: "docs", state: "pending" });
    await report(head, { name: "lint", state: "success" });
    await report(head, failing);
    const jobs = (await forge.ci(head)).sort((a, b) => a.name.localeCompare(b.name));
    expect(jobs).toEqual([
      { name: "docs", state: "pending", description: "" },
      { name: "lint", state: "success", description: "" },
      failing,
    ]);
    expect(await forge.jobLog(jobs[2])).toBeUndefined();

    const order = { head, strategy: "squash", title: "Add a", message: `Fixes #${other}` } as const;
    const refused = { merged: false, why: expect.stringMatching(/\w/) };
    expect(await forge.merge(number, order)).toEqual(refused);
    const pushed = await writer.push("work", { "b.txt": "" });
    await eventually(async () => expect(await forge.pull(number)).toMatchObject({ head: pushed, mergeable: true }));
    await report(pushed, { name: "test", state: "success" });
    await writer.review(number, { verdict: "approved" });
    await eventually(async () =>
      expect(await forge.merge(number, order)).toEqual({ merged: false, why: expect.stringMatching(/head/i) }),
    );
    await eventually(async () =>
      expect(await forge.merge(number, { ...order, head: pushed })).toEqual({ merged: true }),
    );
    expect(await forge.merge(number, { ...order, head: pushed })).toEqual({ merged: true });
    const [merged] = (await remoteGit(repository, "ls-remote", opened.ownRemote, "refs/heads/main")).split("\t");
    await remoteGit(repository, "push", "-q", opened.ownRemote, ":work");
    expect(await forge.findPull("work", { any: true })).toMatchObject({ state: "merged", merged, head: pushed });
    await eventually(async () => expect((await forge.issue(own)).state).toBe("closed"));
    expect((await forge.issue(other)).state).toBe("open");
  });

  test("says when a pull request conflicts", async () => {
    const { forge, number, head, writer } = await openedPull(host());
    await eventually(async () => expect((await forge.pull(number)).mergeable).toBe(true));
    await writer.push("main", { "a.txt": "other\n" });
    await eventually(async () => expect((await forge.pull(number)).mergeable).toBe(false));
    expect(await forge.merge(number, { head, strategy: "merge", title: "", message: "" })).toMatchObject({
      merged: false,
    });
  });
}

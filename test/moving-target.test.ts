import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { markdownLines } from "../src/forge/markdown.js";
import { commitFiles, git, writeFiles } from "./support/repository.js";
import { bash, openSupervisor, say, script, write } from "./support/supervise.js";

async function open() {
  const opened = await openSupervisor({ files: { "a.txt": "one\n", "b.txt": "one\n", "c.bin": "\0one" } });
  const { client, repository } = opened;
  const after = async (started) => client.wait((await started).id);
  return {
    ...opened,
    after,
    run: (replies, more) => after(opened.dispatch({ scenario: script(...replies), yes: true, attempts: 1, ...more })),
    read: (path) => readFileSync(join(repository, path), "utf8"),
    subjects: () => git(repository, "log", "--format=%s").split("\n"),
  };
}

describe("a target that was rewritten", () => {
  test("a commit that it dropped comes back neither as files nor as history", async () => {
    const { client, repository, run, read, subjects } = await open();
    commitFiles(repository, { "secret.txt": "x" }, "Leak");
    const task = await run([write("a.txt", "task\n"), say("Changed the file a.txt.")]);
    git(repository, "reset", "--hard", "HEAD~");
    await client.done(task.id, { merge: true });

    expect(read("a.txt")).toBe("task\n");
    expect(existsSync(join(repository, "secret.txt"))).toBe(false);
    expect(subjects()).not.toContain("Leak");
    expect(git(repository, "rev-parse", task.branch)).toBe(task.result.commit);
  });

  test("after an amend the agent resolves only the true conflict, and no marker enters the history", async () => {
    const { client, repository, run, after, read } = await open();
    commitFiles(repository, { "a.txt": "two\n", "b.txt": "two\n" });
    const resolve = write("a.txt", "both\n", { expect: "conflict:\n- a.txt\n\n" });
    const task = await run([write("a.txt", "task\n"), say("Changed it."), resolve, say("Resolved.")]);
    writeFiles(repository, { "a.txt": "three\n", "b.txt": "three\n" });
    git(repository, "commit", "--amend", "--all", "--no-edit");
    const amended = git(repository, "rev-parse", "HEAD");

    await expect(client.done(task.id, { merge: true })).rejects.toThrow("conflicts with main in a.txt. ");
    expect((await after(client.sync(task.id))).result.ok).toBe(true);
    await client.done(task.id, { merge: true });
    expect([read("a.txt"), read("b.txt")]).toEqual(["both\n", "three\n"]);
    expect(git(repository, "log", "-1", "--format=%P")).toBe(amended);
  });

  test("a stacked task follows a squash merge of the one before, also if that had another turn", async () => {
    const { client, repository, run, after, read } = await open();
    const first = await run([bash("echo 1 >a.txt; echo 1 >b.txt"), say("One."), write("b.txt", "2\n"), say("Two.")]);
    const second = await run([write("a.txt", "stacked\n"), say("Stacked.")], { after: first.id, stack: true });
    await after(client.continue(first.id, "Again"));
    git(repository, "merge", "--squash", first.branch);
    git(repository, "commit", "-m", "Squashed");
    await client.done(first.id);
    await client.done(second.id, { merge: true });

    expect([read("a.txt"), read("b.txt")]).toEqual(["stacked\n", "2\n"]);
    expect(git(repository, "log", "-1", "--format=%s", "HEAD~")).toBe("Squashed");
  });

  test("work before the task that the target never had is kept", async () => {
    const { client, repository, run, read, subjects } = await open();
    const first = await run([write("a.txt", "first\n"), say("One.")]);
    await client.done(first.id);
    const second = await run([write("b.txt", "second\n"), say("Two.")], { after: first.id, checks: ["true"] });
    commitFiles(repository, { "new.txt": "x" });
    await client.done(second.id, { merge: true });

    expect([read("a.txt"), read("b.txt")]).toEqual(["first\n", "second\n"]);
    expect(subjects()[0]).toBe(`Merge ${second.branch}: Do the work`);
  });
});

describe("conflicts", () => {
  test("those with no markers are explained, and a failed turn does not resolve them", async () => {
    const { client, repository, run, after } = await open();
    const task = await run([bash("echo task >a.txt; rm b.txt; printf '\\0task' >c.bin"), say("Changed them.")]);
    git(repository, "rm", "a.txt");
    commitFiles(repository, { "b.txt": "main\n", "c.bin": "\0main" });

    expect((await after(client.sync(task.id))).result.ok).toBe(false);
    const { text } = (await client.log(task.id)).find((entry) => entry.type === "instructed");
    expect(text).toMatch(
      /a\.txt \(no markers: the new commits deleted.*\n- b\.txt .*your side deleted.*\n- c\.bin .*both/,
    );
    await expect(client.done(task.id, { merge: true })).rejects.toThrow("Conflicts remain in a.txt, b.txt, c.bin.");
    expect((await after(client.verify(task.id))).result.ok).toBe(true);
  });

  test("a merge that the agent aborts is no success, and the target's files do not show as deleted", async () => {
    const { client, repository, run, after } = await open();
    const task = await run([write("a.txt", "task\n"), say("Changed it."), bash("git merge --abort"), say("Resolved.")]);
    commitFiles(repository, { "a.txt": "main\n", "new.txt": "x" });

    expect(await after(client.sync(task.id))).toMatchObject({ base: task.base, result: { ok: false } });
    expect((await client.diff(task.id)).files.map(({ path }) => path)).toEqual(["a.txt"]);
  });

  test("going back to a turn with markers brings its conflicts back, and the pull request tells the turns in force", async () => {
    const { client, repository, run, after } = await open();
    const replies = [write("a.txt", "task\n"), say("The work."), say("Left it."), say("Left it again.")];
    const task = await run(replies);
    commitFiles(repository, { "a.txt": "main\n" });
    await after(client.sync(task.id));
    writeFiles(task.worktree, { "a.txt": "both\n" });
    expect((await after(client.verify(task.id))).result.ok).toBe(true);

    const back = await after(client.continue(task.id, "Again", { fromTurn: 2 }));
    expect(back.result).toMatchObject({ ok: false, summary: "Left it again.\n\nConflicts remain in: a.txt" });
    const text = markdownLines(await after(client.continue(task.id, "Again", { fromTurn: 1 })), []).join("\n");
    expect(text).toContain("## Summary\n\nThe work.\n\n**Then:**\n\nLeft it.\n\n## Task");
  });
});

test("a sync onto another branch says that its commits will land too, and so does the merge", async () => {
  const { client, repository, run, after, read } = await open();
  const task = await run([write("a.txt", "task\n"), say("Changed the file a.txt.")]);
  git(repository, "switch", "-q", "-c", "release");
  commitFiles(repository, { "release.txt": "x" });
  git(repository, "switch", "-q", "main");

  await after(client.sync(task.id, { onto: "release" }));
  expect(JSON.stringify(await client.log(task.id))).toContain("release has commits that main lacks");
  const { mergeNotes } = await client.done(task.id, { merge: true, squash: true });
  expect([read("release.txt"), mergeNotes]).toEqual(["x", [expect.stringContaining("which main lacked")]]);
});

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connect } from "../src/daemon/index.js";
import {
  button,
  confirm,
  eventually,
  expectAccessible,
  GIF,
  hasChromium,
  openConsole,
  PHONE,
  sees,
  unfold,
  visit,
} from "./support/browser.js";
import { commitFiles, scratchFolder } from "./support/repository.js";
import { bash, call, openSupervisor, plainEnv, say, script, write } from "./support/supervise.js";

/** The changes of a task that has had its first turn. */
async function review(replies, { request, files, config, browser } = {}) {
  const opened = await openSupervisor({ scenario: script(...replies), files, config });
  const task = await opened.client.wait((await opened.dispatch({ yes: true, ...request })).id);
  const page = await openConsole(opened.client, browser);
  await visit(page, `task/${task.id}/changes`);
  return { ...opened, task, page, head: page.locator(".task-head") };
}

const isPrimary = (control) => control.evaluate(({ classList }) => classList.contains("primary"));

describe.runIf(hasChromium)("the console's review", { timeout: 300_000 }, () => {
  test("shows what changed since a turn, and comments follow their lines", async () => {
    const { client, task, page } = await review([
      write("a.txt", "one\ntwo\nthree\n"),
      write("b.txt", "b\n"),
      say("Done."),
      write("a.txt", "zero\none\ntwo\n"),
      say("Moved."),
      say("Nothing to do."),
    ]);
    for (const line of [3, 2]) {
      await button(page, `Comment on line ${line}`).click();
      await page.keyboard.type(`About ${line}`);
    }
    await client.continue(task.id, "Move it");
    await page.getByLabel("Comment on a.txt:3 (outdated)").waitFor();
    await page.keyboard.type(", still");
    expect(await page.getByLabel("Comment on a.txt:3", { exact: true }).inputValue()).toBe("About 2, still");
    await sees(page, "Up for review");
    await expectAccessible(page);

    await button(page, "Since your last review").click();
    expect(await page.getByLabel("Turn").inputValue()).toBe("sinceTurn=1");
    await eventually(() => page.locator(".file h2 .path").allTextContents()).toEqual(["a.txt"]);
    await button(page, "Continue").click();
    await page.getByRole("link", { name: "Transcript" }).click();
    await sees(page, /Turn 2 committed as \w+. The task now changes 2 files in all/);
    await sees(page, "Turn 3 changed no file");
    expect((await client.log(task.id)).findLast(({ type }) => type === "continued").text).toBe(
      "Comments on lines of your change:\n\na.txt:3 (outdated)\n> three\nAbout 3\n\na.txt:3\n> two\nAbout 2, still",
    );
  });

  test("tells the present state in the header, in the page's own words", async () => {
    const mended = join(scratchFolder(), "mended");
    const { client, repository, task, page, head } = await review([write("a.txt", "a\n"), say("Done.")], {
      request: { checks: [`test -f ${mended}`], attempts: 1 },
    });
    await sees(head, "It failed. The check");
    expect(await isPrimary(button(head, "Merge"))).toBe(false);
    await confirm(page, "Merge");
    await sees(page.getByRole("alert"), "Ask the agent with Continue, or fix it by hand and choose Verify.");
    expect(await page.getByRole("alert").textContent()).not.toMatch(/--force|"baton /);

    writeFileSync(mended, "");
    await client.verify(task.id);
    await eventually(() => isPrimary(button(head, "Merge"))).toBe(true);
    expect(await head.locator(".banner").count()).toBe(0);

    commitFiles(repository, { "a.txt": "other\n" });
    await confirm(page, "Merge");
    await sees(head, "Choose Sync");
    await page.reload();
    await sees(head, /conflicts with \w+ in a.txt/);
  });

  test("shows a steer that came during the checks as waiting, and it holds the merge", async () => {
    const gate = join(scratchFolder(), "gate");
    writeFileSync(gate, "open");
    const { client, task, page, head } = await review([write("a.txt", "a\n"), say("Done.")], {
      request: { checks: [`until test -s ${gate}; do sleep 0.05; done`] },
    });
    writeFileSync(gate, "");
    await client.verify(task.id);
    await page.getByLabel("Message to the agent").fill("Mind the tabs.");
    await button(page, "Steer").click();
    await sees(head, "The agent has not had “Mind the tabs.”");
    writeFileSync(gate, "open");
    await sees(head, "Up for review");
    await confirm(page, "Merge");
    await sees(page.getByRole("alert"), "has not had the steer");
    expect((await client.task(task.id)).merged).toBeUndefined();

    await client.continue(task.id, "Go on.");
    await page.getByRole("link", { name: "Transcript" }).click();
    await sees(page.locator(".told"), "Go on.");
    expect(await page.locator(".told", { hasText: "Mind the tabs." }).count()).toBe(1);
  });

  test("starts a task with the environment of the last link, and refuses in the form's words", async () => {
    const { client, home, repository } = await openSupervisor({
      env: plainEnv,
      scenario: script(write("a.txt", "a\n"), say("Done.")),
    });
    const page = await openConsole(client);
    await button(page, "New task").click();
    await page.getByLabel("What should be done?").fill("Do it");
    await page.getByLabel("Repository").fill(repository);
    await unfold(page, "Evidence");
    await unfold(page, "Budget");
    await page.getByLabel("Checks").fill('test "$SET_LATER" = yes');
    await page.getByLabel("Budget").fill("0");
    await button(page, "Start").click();
    await sees(page.getByRole("alert"), "Budget in US dollars: Give an amount above 0");
    await page.getByLabel("Budget").fill("");
    await connect({ home, env: { ...plainEnv, SET_LATER: "yes" } }).consoleLink();
    await button(page, "Start").click();
    await sees(page, "Up for review");
    expect((await client.tasks())[0].evidence.checks[0].exitCode).toBe(0);
  });

  test("folds a lockfile, and keeps Merge and the focused line in sight on a phone", async () => {
    const { page } = await review([bash("seq 2000 > package-lock.json; seq 100 > z.txt"), say("Done.")], {
      browser: PHONE,
    });
    await sees(page.locator(".role-head"), "Generated");
    expect(await page.locator(".line.added").count()).toBe(100);
    await button(page, "Comment on line 100").focus();
    const isUncovered = (control) =>
      control.evaluate((element) => {
        const { x, y } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + 4, y + 4));
      });
    await page.keyboard.type("k".repeat(50));
    expect(await isUncovered(button(page, "Comment on line 50"))).toBe(true);
    expect(await isUncovered(button(page, "Merge"))).toBe(true);
    const place = await page.evaluate(() => window.scrollY);
    await button(page, "Merge").focus();
    await page.keyboard.type("cAbout this line");
    expect(await page.evaluate(() => window.scrollY)).toBe(place);
    await expectAccessible(page);
  });

  test("starts from the proof, whose doubts lead to their files and can be accepted", async () => {
    const { page, head } = await review([write("check.sh", "true\n"), write("a.txt", "a\n"), say("Done.")], {
      files: { "check.sh": "false\n" },
      request: { checks: ["sh check.sh"], attempts: 1, proof: "require" },
    });
    await sees(head, "It is doubtful.");
    await button(page.getByLabel("Proof"), "Show").first().click();
    await eventually(() => page.locator(".file:focus-within h2 .path").allTextContents()).toEqual(["check.sh"]);
    await expectAccessible(page);
    await confirm(page, "Merge");
    await confirm(page, "Accept the doubts and merge");
    await sees(page.locator(".state"), "Merged");
  });

  test("sets tests and checks apart, counts the tests, and marks the hunks that none notices", async () => {
    const code = (first, last) => `exports.one = ${first};\n${"\n".repeat(700)}exports.two = ${last};\n`;
    const tests = (...values) =>
      values
        .map(
          (n) => `require("node:test")("is over ${n}", () => require("node:assert")(require("../z.js").one > ${n}));\n`,
        )
        .join("");
    const { page } = await review(
      [
        write("z.js", code(2, 2)),
        write("examples/a.js", tests(0, 1)),
        write("tsconfig.json", "{}\n"),
        bash("seq 900 > notes.txt"),
        say("Done."),
      ],
      {
        files: { "z.js": code(1, 1), "examples/a.js": tests(0) },
        config: { proof: { tests: ["examples"], deep: "5m" } },
        request: { checks: ["node --test-reporter=tap examples/a.js"] },
      },
    );
    const proof = page.getByLabel("Proof");
    await sees(proof, "proven");
    expect(await proof.locator("tbody tr").allTextContents()).toEqual(["Before100", "After200"]);
    expect(await page.locator(".role-head, .file h2 .path").allTextContents()).toEqual([
      ...["Code", "notes.txt", "z.js"],
      ...["Check definitions", "tsconfig.json"],
      ...["Tests", "examples/a.js"],
    ]);
    await proof.getByText("1 change that no test notices").click();
    await button(proof, "Show").click();
    await eventually(() => page.locator(".untested code").allTextContents()).toEqual([
      "exports.two = 1;",
      "exports.two = 2;",
    ]);
    await eventually(() => page.locator(".line:focus-within code").allTextContents()).toEqual(["exports.two = 2;"]);
    await expectAccessible(page);
  });

  test("shows an image before and after, and no other file as one", async () => {
    const wider = Buffer.from(GIF).fill(2, 6, 7).toString("base64");
    const { page } = await review(
      [write("dot.txt", wider), bash("base64 -d < dot.txt > dot.gif; head -c 9 /dev/zero > fake.png"), say("Done.")],
      { files: { "dot.gif": GIF } },
    );
    const widths = () => page.getByAltText("dot.gif").evaluateAll((all) => all.map((image) => image.naturalWidth));
    await eventually(widths).toEqual([1, 2]);
    await sees(page.locator(".file", { hasText: "fake.png" }), "A binary file.");
  });

  test("keeps a file marked as seen until it changes", async () => {
    const { client, task, page } = await review([
      write("a.txt", "first\n"),
      write("b.txt", "kept\n"),
      say("Done."),
      write("a.txt", "second\n"),
      say("Changed."),
    ]);
    await page.getByLabel("Seen").first().check();
    await page.keyboard.type("jjx");
    await page.reload();
    await sees(page, "2 files changed");
    expect(await page.locator(".line code").count()).toBe(0);
    await client.continue(task.id, "Change it");
    await eventually(() => page.locator(".line code").allTextContents()).toEqual(["second"]);
  });

  test("keeps the underscores of a name, and calls an interrupt no failure", async () => {
    const { page, head } = await review([call("ask_user", { question: "Shall I change __init__.py?" })]);
    await sees(page.getByRole("article"), "Shall I change __init__.py?");
    await button(page, "Interrupt").click();
    await sees(head, "It was interrupted.");
    await page.getByRole("link", { name: "Transcript" }).click();
    await sees(page, "Turn 1 changed no file");
    expect(await page.getByRole("main").textContent()).not.toContain("failed");
  });

  test("stays signed out when the daemon then stops", async () => {
    const { client, daemon } = await openSupervisor();
    const page = await openConsole(client);
    await page.context().clearCookies();
    await page.reload();
    await sees(page, "This browser is not signed in");
    await daemon().close();
    for (const _ of [1, 2]) await page.waitForEvent("requestfailed");
    expect(await page.locator("h1").allTextContents()).toEqual(["This browser is not signed in"]);
  });
});

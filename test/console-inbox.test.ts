import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { needingAttention } from "../src/protocol/attention.js";
import {
  button,
  eventually,
  expectAccessible,
  hasChromium,
  openConsole,
  PHONE,
  sees,
  visit,
} from "./support/browser.js";
import { commitFiles, git, makeRepository, scratchFolder } from "./support/repository.js";
import { call, openSupervisor, say, script, supervise, write } from "./support/supervise.js";

const prompts = (within) => within.locator(".prompt").allTextContents();

describe.runIf(hasChromium)("the console's inbox", { timeout: 300_000 }, () => {
  test("lists what needs the user in the command line's order, and names a ticket's repository", async () => {
    const { client, dispatch } = await openSupervisor({ files: { "check.sh": "false\n" } });
    const start = async (prompt, step, more) =>
      client.wait((await dispatch({ prompt, executor: "fake", scenario: { steps: [step] }, ...more })).id);
    await start("Fine", { finish: { ok: true } });
    const scenario = script(write("check.sh", "true\n"), write("a.txt", "a\n"), say("Done."));
    await client.wait((await dispatch({ prompt: "Doubt", scenario, yes: true, checks: ["sh check.sh"] })).id);
    await start("Turn", { finish: { ok: false, summary: "No way." } });
    await start("Check", { finish: { ok: true } }, { checks: ["false"], attempts: 1 });
    const other = makeRepository();
    await start("Ask", { question: "Which port?" }, { repository: other });
    const page = await openConsole(client, PHONE);
    await eventually(() => page.locator(".need .pill").allTextContents()).toEqual([
      "Failed",
      "Failed",
      "Doubtful",
      "Ready",
    ]);
    expect(await prompts(page.locator(".need"))).toEqual(
      needingAttention(await client.tasks()).map(({ task }) => task.prompt),
    );
    expect([await page.title(), await page.getByRole("checkbox").count()]).toEqual(["(5) baton", 0]);
    await sees(page.getByRole("article"), other.split("/").at(-1));
    await expectAccessible(page);
    await page.getByLabel("Filter the tasks").fill("failed");
    await eventually(() => prompts(page.locator(".task-row"))).toEqual(["Check", "Turn", "Doubt"]);
  });

  test("lists a task that has failed for good until it is dismissed, in every tab", async () => {
    const { client, dispatch } = await openSupervisor({
      scenario: script(say("Done.")),
      config: { workspace: { setup: "false" } },
    });
    expect((await client.wait((await dispatch()).id)).state).toBe("failed");
    const page = await openConsole(client);
    const other = await page.context().newPage();
    await other.goto(page.url());
    await eventually(() => other.title()).toBe("(1) baton");
    await expectAccessible(other);
    await button(other, "Dismiss: Do the work").click();
    await sees(page, "Nothing waits for you.");
    await sees(page.locator(".group"), "Failed 1");
  });

  test("sends several to the merge queue, shows the queue, and says which one was refused", async () => {
    const gate = join(scratchFolder(), "gate");
    writeFileSync(gate, "open");
    const { client, dispatch, repository } = await openSupervisor();
    const checks = [`until test -s ${gate}; do sleep 0.05; done`];
    const tasks = [];
    for (const prompt of ["one", "two", "edited", "withdrawn"]) {
      const scenario = script(write(`${prompt}.txt`, "a\n"), say("Done."));
      tasks.push(await client.wait((await dispatch({ prompt, scenario, checks, proof: "off" })).id));
    }
    writeFileSync(join(tasks[2].worktree, "edited.txt"), "by hand\n");
    commitFiles(repository, { "moved.txt": "b\n" }, "Move on");
    writeFileSync(gate, "");
    const page = await openConsole(client);
    await button(page, "Choose all 4 ready").click();
    await page.locator(".need a").first().press("x");
    await sees(page, "3 chosen");
    await page.keyboard.press("x");
    await button(page, "Merge…").click();
    await page.getByLabel("Strategy").selectOption("squash");
    await expectAccessible(page);
    await button(page, "Merge 4 tasks").click();
    const queue = page.getByRole("region", { name: "Merge queue" });
    await eventually(() => prompts(queue)).toEqual(["one", "two", "withdrawn"]);
    await queue.getByText("withdrawn").click();
    await button(page, "Take off the queue").click();
    await sees(page, "was taken off the merge queue");
    await visit(page, "");
    await sees(queue, "its checks are running");
    await expectAccessible(page);
    writeFileSync(gate, "open");
    await sees(page.getByRole("alert"), `task ${tasks[2].id} is for commit`);
    expect(git(repository, "log", "-3", "--format=%s", "main").trim().split("\n")).toEqual(["two", "one", "Move on"]);
    expect(await prompts(page.locator(".need"))).toEqual(["withdrawn", "edited"]);

    await button(page, "Remove ended tasks…").click();
    await button(page, "Remove ended tasks").click();
    await sees(page, "Removed 2 tasks.");
  });

  test("grants a wider rule to the repository, and withdraws it", async () => {
    const run = (name) => ({ permission: { command: `npm run ${name}` } });
    const { client, task } = await supervise([run("one"), run("two"), { question: "Go on?" }, run("three")]);
    const page = await openConsole(client);
    await visit(page, `task/${task.id}`);
    await button(page, "Allow more…").click();
    await page.getByLabel("Rule to allow").fill("bash(npm run *)");
    await expectAccessible(page);
    await button(page, "Allow for this repository").click();
    await sees(page.getByRole("article"), "Go on?");
    await sees(page.getByLabel("Overview"), "bash(npm run *)");
    await button(page, "Withdraw").click();
    await page.getByText("Always allowed").waitFor({ state: "detached" });
    await button(page, "Let the agent decide").click();
    await sees(page.getByRole("article"), "npm run three");
  });

  test("asks for another plan, and notifies of it only when that is wanted and the page is not in use", async () => {
    const plan = (text, more) => call("propose_plan", { plan: text }, more);
    const scenario = script(plan("Rewrite it."), plan("Patch it.", { expect: "Less, please" }), say("Done."));
    const { client, dispatch } = await openSupervisor({ scenario });
    const page = await openConsole(client);
    await page.evaluate(() => {
      window.shown = [];
      window.Notification = class {
        static requestPermission = async () => "granted";
        constructor(title, { body }) {
          window.shown.push(`${title}: ${body}`);
        }
      };
      document.hasFocus = () => false;
    });
    await dispatch({ plan: true });
    await button(page, "Ask for changes…").waitFor();
    await button(page, "View").click();
    await expectAccessible(page);
    await page.getByRole("button", { name: "Notifications" }).click();
    await button(page, "Ask for changes…").click();
    await page.keyboard.type("Less, please\n");
    await sees(page.getByRole("article"), "Patch it.");
    await eventually(() => page.evaluate(() => window.shown)).toEqual(["Plan waits: Do the work"]);
    await page.evaluate(() => Object.assign(document, { hasFocus: () => true }));
    await button(page, "Approve").click();
    await sees(page.locator(".need"), "Ready");
    await expectAccessible(page);
    expect(await page.evaluate(() => window.shown)).toHaveLength(1);
  });

  test("plots what was spent as the command line sums it", async () => {
    const { client, dispatch, repository } = await openSupervisor();
    const page = await openConsole(client, PHONE);
    await page.getByRole("link", { name: "Spending" }).click();
    await sees(page, "Nothing was spent in these 30 days.");
    for (const [input, place] of [
      [400_000, repository],
      [100_000, makeRepository()],
    ]) {
      const scenario = script(say("Done.", { usage: { input, output: 0 } }));
      await client.wait((await dispatch({ scenario, repository: place })).id);
    }
    await button(page, "7 days").click();
    await sees(page.locator(".figures"), `$${(await client.cost({})).total.cost.toFixed(2)}`);
    await button(page, "Tokens").click();
    await sees(page.locator(".columns"), "500K, 2 tasks");
    const widths = await page.locator(".length").evaluateAll((all) => all.map(({ style }) => style.width));
    expect(widths).toEqual(["100%", "100%", "25%"]);
    await expectAccessible(page);
  });
});

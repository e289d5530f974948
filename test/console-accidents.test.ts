import { describe, expect, test } from "vitest";
import { FakeExecutor } from "../src/executors/fake/fake-executor.js";
import {
  button,
  confirm,
  eventually,
  expectAccessible,
  hasChromium,
  openConsole,
  sees,
  unfold,
  visit,
} from "./support/browser.js";
import { openSupervisor, plainEnv, say, script, supervise, write } from "./support/supervise.js";

const PROSE = ["also make it faster", "just as before", "ja", "a", "A jar", "make a jam", "ok, keep a map", "am", "xm"];

/** Tasks that each wait with one ticket, in the inbox's order. */
async function inbox(size, step = { permission: { command: "rm -rf build" } }) {
  const opened = await openSupervisor({ executors: { fake: new FakeExecutor([step, { finish: { ok: true } }]) } });
  const ids = [];
  while (ids.length < size) ids.push((await opened.client.wait((await opened.dispatch()).id)).tickets[0].id);
  const page = await openConsole(opened.client);
  const card = (index) => page.getByLabel(`Ticket ${ids[index]}`);
  await card(size - 1).waitFor();
  const open = async () => (await opened.client.inbox()).map(({ id }) => ids.indexOf(id)).sort();
  return { ...opened, ids, page, card, open };
}

/** What the page asks the daemon to do from now on. */
function writesOf(page) {
  const writes = [];
  page.on("request", (request) => request.method() === "POST" && writes.push(request.url().split("/").at(-1)));
  return writes;
}

/** All that the page holds of what was typed. */
const typedOn = (page) =>
  page
    .locator("textarea, input, .stray .verbatim")
    .evaluateAll((all) => all.map((each) => each.value ?? each.textContent).join("|"));

async function hold(page, chord) {
  const keys = chord.split("+");
  for (const key of [...keys, ...Array(3).fill(keys.at(-1))]) await page.keyboard.down(key);
  for (const key of keys) await page.keyboard.up(key);
}

function randomFrom(seed) {
  let state = seed;
  return (choices) => {
    state = (state * 48271) % 2147483647;
    return choices[state % choices.length];
  };
}

describe.runIf(hasChromium)("the console does nothing by accident", { timeout: 300_000 }, () => {
  test.each([20_261, 77_003])("under random prose, held keys and double clicks, with seed %i", async (seed) => {
    const pick = randomFrom(seed);
    const { client, dispatch, page, card, ids } = await inbox(3, { question: "Which port?" });
    const writes = writesOf(page);
    const scenario = script(write("a.txt", "a\n"), say("Done."));
    const ready = await client.wait((await dispatch({ executor: "native", scenario })).id);
    const asking = { steps: [{ permission: { command: "rm -rf build" } }, { finish: { ok: true } }] };
    for (const _ of ids) await client.wait((await dispatch({ executor: "fake", scenario: asking })).id);

    let typed = "";
    const writeOn = async (field) => {
      const text = `${pick(PROSE)} ${pick(PROSE)}`;
      typed = `${field}${text}`;
      await page.keyboard.type(text);
      await pick([() => hold(page, "Enter"), () => hold(page, "a"), () => hold(page, " "), () => hold(page, "m")])();
      expect(await typedOn(page)).toContain(typed);
    };
    for (const [index, id] of ids.entries()) {
      await card(index).getByLabel("Your answer").click();
      await page.keyboard.type(`Port ${index}, `);
      await client.reply(id, { answer: "elsewhere" });
      await pick([() => sees(card(index), "already answered"), () => {}])();
      await writeOn(`Port ${index}, `);
      // The field goes, and the user writes on.
      await button(card(index), "Dismiss").evaluate((dismiss) => dismiss.click());
      await card(index).waitFor({ state: "detached" });
      await writeOn("");
    }

    await visit(page, `task/${ready.id}/changes`);
    for (let round = 0; round < 6; round++) {
      await page.keyboard.press("Escape");
      await page.getByRole("dialog").waitFor({ state: "detached" });
      await client.wait(ready.id);
      await sees(page, "Up for review");
      await pick([
        () => page.locator("h1").click(),
        () => button(page, "Merge").dblclick(),
        () => button(page, "Stop").dblclick(),
        () =>
          button(page, "Accept")
            .focus()
            .then(() => hold(page, "Enter")),
      ])();
      await pick([() => client.verify(ready.id), () => {}])();
      await page.keyboard.type(`${pick(PROSE)} ${pick(PROSE)}`);
      await hold(page, pick(["Enter", " "]));
    }
    expect((await client.wait(ready.id)).state).toBe("waiting_review");
    expect(await client.inbox()).toHaveLength(3);
    expect(writes).toEqual([]);
  });

  test.each([4_711, 90_125])("in the inbox's choice, menus, options and grants, with seed %i", async (seed) => {
    const pick = randomFrom(seed);
    const { client, dispatch, page, card, ids } = await inbox(1, { permission: { command: "npm run build" } });
    const writes = writesOf(page);
    const ready = [];
    for (const name of ["one", "two", "three"]) {
      const scenario = script(write(`${name}.txt`, "a\n"), say("Done."));
      ready.push((await client.wait((await dispatch({ prompt: name, executor: "native", scenario })).id)).id);
    }
    const tick = (name) => page.getByLabel(`Choose to merge: ${name}`);
    const dialog = page.getByRole("dialog");
    const ramble = async () => {
      const text = `${pick(PROSE)} ${pick(PROSE)}`;
      await page.keyboard.type(text);
      await hold(page, pick(["Enter", " ", "m", "Control+Enter"]));
      return text;
    };
    const settle = async () => {
      await page.keyboard.press("Escape");
      await dialog.waitFor({ state: "detached" });
      for (const id of ready) await client.wait(id);
    };

    await button(card(0), "Allow more…").dblclick();
    await card(0).getByLabel("Rule to allow").fill("");
    const rule = await ramble();
    await client.reply(ids[0], { deny: true });
    await sees(card(0), "already denied");
    expect(await typedOn(page)).toContain(rule);

    for (const open of [
      () => button(page, "Merge…").dblclick(),
      () =>
        button(page, "Merge…")
          .focus()
          .then(() => hold(page, "Enter")),
      () => page.keyboard.press("m"),
      () => tick("two").focus(),
    ]) {
      await settle();
      await visit(page, "");
      for (const name of ["one", "two"]) await tick(name).check();
      await open();
      await pick([() => client.verify(pick(ready)), () => {}])();
      await ramble();
    }

    for (const [command, label] of [
      ["Merge", "Commit message"],
      ["Retarget…", "Target"],
      ["Sync onto…", "Onto"],
    ]) {
      const open = async () => {
        await settle();
        await visit(page, `task/${ready[2]}`);
        await sees(page, "Up for review");
        if (command !== "Merge") await button(page, "More").click();
        await button(page, command).click();
      };
      await open();
      await dialog.getByLabel(label).click();
      const before = await ramble();
      // The confirmation closes under the user's hands, who writes on.
      await client.verify(ready[2]);
      await dialog.waitFor({ state: "detached" });
      const after = await ramble();
      expect(await typedOn(page)).toContain(after);
      await open();
      expect(await dialog.getByLabel(label).inputValue()).toContain(before);
    }

    await settle();
    await page.getByLabel("Message to the agent").fill("Not yet");
    await button(page, "Options").dblclick();
    await button(page, "Options").click();
    await unfold(page, "Model");
    await page.getByLabel("Base URL").click();
    const option = await ramble();
    await client.stop(ready[2]);
    await sees(page, "You had written this commit message");
    expect(await typedOn(page)).toContain(option);
    expect(writes).toEqual([]);

    // Only what is ticked, and still as it was then, is merged.
    await settle();
    await visit(page, "");
    for (const name of ["one", "two"]) await tick(name).check();
    await button(page, "Merge…").click();
    await button(dialog, "Merge 2 tasks").waitFor();
    await client.verify(ready[0]);
    await dialog.waitFor({ state: "detached" });
    await tick("one").waitFor();
    await button(page, "Merge…").click();
    await button(dialog, "Merge 1 task").click();
    await sees(page, "merged into main");
    const states = await Promise.all(ready.map(async (id) => (await client.wait(id)).state));
    expect([writes, states]).toEqual([["done"], ["waiting_review", "completed", "stopped"]]);
  });

  test("keeps the focus in the composer after a click, and its text when the task ends", async () => {
    const { client, task } = await supervise([{ question: "Go on?" }]);
    const page = await openConsole(client);
    await visit(page, `task/${task.id}`);
    const field = page.getByLabel("Message to the agent");
    await field.fill("Mind the tabs.");
    await button(page, "Steer").click();
    await page.keyboard.type("also make");
    await sees(page.locator(".told"), "Mind the tabs.");
    await client.stop(task.id);
    await sees(page, "The task has ended");
    await page.keyboard.type(" it faster");
    await eventually(() => field.inputValue()).toBe("also make it faster");
    await expectAccessible(page);
  });

  test("takes no click on a ticket that has just slid under the pointer", async () => {
    const { client, ids, page, card, open } = await inbox(2);
    const writes = writesOf(page);
    await page.clock.install();
    await button(card(0), "Approve").click({ trial: true });
    await button(card(1), "Approve").click({ trial: true });
    await button(card(0), "Approve").hover();
    await page.clock.pauseAt(Date.now() + 10_000);
    await client.reply(ids[0], { deny: true });
    await card(0).waitFor({ state: "detached" });
    await page.clock.runFor(200);
    expect(
      await button(card(1), "Approve").evaluate((approve) => {
        const { x, y } = approve.getBoundingClientRect();
        return document.elementFromPoint(x + 9, y + 9) === approve;
      }),
    ).toBe(true);
    await page.mouse.down();
    await page.mouse.up();
    await page.clock.resume();
    await button(card(1), "Approve").click({ trial: true });
    expect([writes, await open()]).toEqual([[], [1]]);
    await page.mouse.down();
    await page.mouse.up();
    await eventually(open).toEqual([]);
  });

  test("keeps the place of j when the focused ticket is answered", async () => {
    const { page, card, open } = await inbox(3);
    await page.keyboard.type("jja\n");
    await card(1).waitFor({ state: "detached" });
    await page.keyboard.type("ja\n");
    await eventually(open).toEqual([0]);
  });

  test("says that a denial came too late, until that is dismissed", async () => {
    const { client, ids, page, card } = await inbox(1);
    await page.route("**/reply", async (route) => {
      await client.reply(ids[0], { approve: true });
      await route.continue();
    });
    await button(page, "Deny…").click();
    await page.keyboard.type("not that folder\n");
    await sees(card(0), "was already approved");
    await sees(page.locator(".need"), "Ready");
    await page.reload();
    await sees(card(0), "was already approved");
    expect(await page.getByLabel("Reason").inputValue()).toBe("not that folder");
    await page.keyboard.press("Escape");
    await page.keyboard.type("x marks it");
    await sees(page.locator(".stray"), "x marks it");
    await expectAccessible(page);
    await button(page, "Dismiss").click();
    await card(0).waitFor({ state: "detached" });
  });

  test("merges nothing that a page with a broken connection has not shown", async () => {
    const turns = ["a", "b", "c"].flatMap((name) => [write(`${name}.txt`, "a\n"), say("Done.")]);
    const { client, dispatch, restart } = await openSupervisor({ scenario: script(...turns) });
    const { id } = await client.wait((await dispatch()).id);
    const page = await openConsole(client);
    const writes = writesOf(page);
    await page.getByLabel("Choose to merge").check();
    await page.route("**/v1/events", () => {});
    const restarted = await restart();
    const goOn = () => restarted.continue(id, "More", { env: plainEnv }).then(() => restarted.wait(id));
    await goOn();
    await button(page, "Merge…").click();
    await button(page, "Merge 1 task").click();
    await sees(page, "Nothing was merged: a task had changed");
    await visit(page, `task/${id}`);
    await goOn();
    await confirm(page, "Merge");
    await sees(page, "Nothing was done: the task had changed");
    await sees(page.getByLabel("Overview"), "3 files");
    expect(writes).toEqual([]);
  });

  test("keeps what was typed when its tab closes, and the same in every tab", async () => {
    const { client, dispatch } = await openSupervisor({ scenario: script(write("a.txt", "a\n"), say("Done.")) });
    const { id } = await client.wait((await dispatch()).id);
    const page = await openConsole(client);
    await visit(page, `task/${id}/changes`);
    await button(page, "Comment on line 1").click();
    await page.keyboard.type("A capital, please");
    const other = await page.context().newPage();
    await other.goto(page.url());
    await sees(other, "1 line comment");
    const text = PROSE.join(" ");
    await page.getByLabel("Message to the agent").pressSequentially(text);
    await page.close();
    await eventually(() => typedOn(other)).toContain(`A capital, please|${text}`);
    await button(other, "Continue").click();
    await eventually(() => other.evaluate(() => Object.keys(localStorage).sort())).toEqual(["reviews", "scope"]);
  });

  test("keeps the focus in a ticket whose controls change, and quotes the answer that counted", async () => {
    const { client, page, card, ids } = await inbox(1, { permission: { command: "npm run build" } });
    await button(card(0), "Allow more…").press("Enter");
    await card(0).locator(".rule:focus").fill("bash(ls)");
    await button(card(0), "Allow for this task").press("Enter");
    await sees(card(0), /^bash\(ls\) would not allow/);
    await button(card(0), "Cancel").press("Enter");
    await page.locator("article:focus").press("d");
    await card(0).locator("input:focus").waitFor();
    await client.reply(ids[0], { deny: true, reason: "Use make" });
    await sees(card(0), "“Use make”");
  });

  test("shows the options that are left from a cancelled form", async () => {
    const page = await openConsole((await openSupervisor()).client);
    await button(page, "New task").click();
    await unfold(page, "Permissions");
    await page.getByLabel("Approve all that no rule could deny").check();
    await button(page, "Cancel").click();
    await button(page, "New task").click();
    await sees(page, "every permission is approved");
    expect(await page.getByLabel("Approve all that no rule could deny").isVisible()).toBe(true);
  });
});

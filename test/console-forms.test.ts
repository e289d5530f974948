import { describe, expect, onTestFinished, test } from "vitest";
import { connect } from "../src/daemon/index.js";
import { CONTINUE_FLAGS, TASK_FLAGS } from "../src/protocol/flags.js";
import { startMockServer } from "../src/testing/index.js";
import { pushFirst } from "./forge/conformance.js";
import { startGitHubMock } from "./forge/github-mock.js";
import {
  button,
  confirm,
  eventually,
  expectAccessible,
  GIF,
  hasChromium,
  openConsole,
  sees,
  unfold,
  visit,
} from "./support/browser.js";
import { commitFiles, git } from "./support/repository.js";
import { call, openSupervisor, plainEnv, say, script, write } from "./support/supervise.js";

const IMAGE = { type: "image", mimeType: "image/gif", data: GIF.toString("base64") };

function paste(field, bytes) {
  return field.evaluate(
    (element, bytes) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([new Uint8Array(bytes)], "dot.gif", { type: "image/gif" }));
      element.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    },
    [...bytes],
  );
}

/** The flags for which the page has no field. */
async function lacking(page, table) {
  const names = await page.locator(".option-groups [name]").evaluateAll((all) => all.map(({ name }) => name));
  return Object.keys(table).filter((key) => !names.includes(key));
}

async function provider(...replies) {
  const server = await startMockServer(script(...replies));
  onTestFinished(() => server.close());
  return { baseUrl: `${server.url}/v1` };
}

describe.runIf(hasChromium)("the console's forms", { timeout: 300_000 }, () => {
  test("take the flags of run and continue, saved prompts and pasted images", async () => {
    const { client, repository } = await openSupervisor({
      scenario: script(write("a.txt", "a\n"), say("Done."), say("Again.")),
      files: { ".claude/commands/draw.md": "Draw $ARGUMENTS\n" },
    });
    const page = await openConsole(client);
    await button(page, "New task").click();
    expect(await lacking(page, TASK_FLAGS)).toEqual(["trust"]);
    const prompt = page.getByLabel("What should be done?");
    await prompt.fill("/draw a dot");
    await paste(prompt, Buffer.from("no image"));
    await page.getByLabel("Repository").fill(repository);
    for (const group of ["Git", "Permissions", "Budget"]) await unfold(page, group);
    await page.getByLabel("Branch").fill("dots");
    await page.getByLabel("Deny rules").fill("bash(git push *)\n\nbash(rm *)");
    await page.getByLabel("Working time").fill("1h30m");
    await page.getByLabel("Start once that task").check();
    await button(page, "Start").click();
    await sees(page.getByRole("alert"), "Image 1 cannot be sent: it is not a PNG");
    await button(page, "Remove").click();
    await paste(prompt, GIF);
    await button(page, "Start").click();
    await sees(page.getByRole("alert"), "“Stack” needs “After task”.");
    await expectAccessible(page);
    await page.getByLabel("Start once that task").uncheck();
    await button(page, "Start").click();
    await sees(page.locator(".state"), "Up for review");
    const [{ id }] = await client.tasks();
    expect(await client.spec(id)).toMatchObject({
      prompt: "Draw a dot",
      branch: "dots",
      images: [IMAGE],
      settings: { budget: { maxTimeMs: 5_400_000 }, permissions: { deny: ["bash(git push *)", "bash(rm *)"] } },
    });

    const message = page.getByLabel("Message to the agent");
    await message.fill("Like this");
    await paste(message, GIF);
    await button(page, "Options").click();
    expect(await lacking(page, CONTINUE_FLAGS)).toEqual([]);
    await unfold(page, "Budget");
    await page.getByLabel("Tokens", { exact: true }).fill("900,000");
    await expectAccessible(page);
    await button(page, "Options").click();
    await sees(page.locator(".composer"), "Tokens: 900,000");
    await button(page, "Continue").click();
    await sees(page, "Again.");
    expect(await page.getByRole("img", { name: "Sent with 1 image" }).count()).toBe(2);
    expect((await client.log(id)).find(({ type }) => type === "continued")).toMatchObject({
      text: "Like this",
      images: [IMAGE],
      budget: { maxTokens: 900_000 },
    });
    await eventually(() => page.locator(".composer").locator(".tag, li").count()).toBe(0);
  });

  test("retarget a task, sync it, squash it with a message, and retry it", async () => {
    const { client, dispatch, repository } = await openSupervisor({
      scenario: script(write("a.txt", "a\n"), say("Done.")),
    });
    const task = await client.wait((await dispatch()).id);
    git(repository, "branch", "release");
    const page = await openConsole(client);
    const dialog = page.getByRole("dialog");
    await visit(page, `task/${task.id}`);
    await button(page, "More").click();
    await button(page, "Retarget…").click();
    await dialog.getByLabel("Target").fill("release");
    await button(dialog, "Retarget").click();
    await sees(page.getByLabel("Overview"), "release");
    const moved = commitFiles(repository, { "b.txt": "b\n" });
    git(repository, "branch", "-f", "release");
    await button(page, "More").click();
    await button(page, "Sync onto…").click();
    await dialog.getByLabel("Onto").fill("release");
    await button(dialog, "Sync onto").click();
    await sees(page.getByLabel("Overview"), moved.slice(0, 8));
    await button(page, "Merge").click();
    await dialog.getByLabel("Strategy").selectOption("squash");
    await dialog.getByLabel("Commit message").fill("Add a letter");
    await expectAccessible(page);
    await button(dialog, "Merge").click();
    await sees(page.locator(".state"), "Merged");
    expect(git(repository, "log", "-1", "--format=%s %p", "release")).toMatch(/^Add a letter \w+\s*$/);

    await confirm(page, "Retry");
    await sees(page.getByLabel("Overview"), `It starts task ${task.id} again.`);
  });

  test("give a task that lacks its key that of the last link, and show the hosts that it reached", async () => {
    const { baseUrl } = await provider(say("Never asked."));
    const { host } = new URL(baseUrl);
    const fetches = call("web_fetch", { url: baseUrl });
    const { client, dispatch, restart, home } = await openSupervisor({
      env: plainEnv,
      config: {
        providers: { deepseek: await provider(call("ask_user", { question: "Go on?" }), fetches, say("Done.")) },
      },
    });
    const env = { ...plainEnv, DEEPSEEK_API_KEY: "scripted" };
    const task = await client.wait(
      (await dispatch({ model: "deepseek/deepseek-chat", env, allow: [`net(${host})`] })).id,
    );
    await restart();
    const page = await openConsole(connect({ home, env: plainEnv }));
    await page.locator(".need", { hasText: "Needs a key" }).click();
    await button(page, "Look for the key again").click();
    await sees(page, "still missing");
    await sees(page.locator(".standing"), "or use another model. Then choose “Look for the key again”.");
    expect(await page.getByRole("main").textContent()).not.toMatch(/--model|baton wait/);
    await connect({ home, env }).consoleLink();
    await button(page, "Look for the key again").click();
    await button(page, "Look for the key again").waitFor({ state: "detached" });
    await button(page, "Let the agent decide").click();
    await sees(page, "Up for review");
    expect(page.url()).toContain(task.id);
    await sees(page.locator("section", { hasText: /^Hosts reached/ }), host);
  });

  test("start a task from an issue, and open a pull request, whose CI is shown", async () => {
    const forge = await startGitHubMock();
    onTestFinished(() => forge.close());
    const hosted = await forge.create();
    const { kind, url, repository: name } = hosted.access;
    const { client, dispatch, repository, home } = await openSupervisor({
      scenario: script(write("a.txt", "a\n"), say("Add a letter")),
      config: { forge: { kind, url, repository: name, token: `\${LOGIN}`, poll: "1s" } },
    });
    git(repository, "remote", "add", "origin", hosted.remote);
    await pushFirst(hosted, repository);
    const number = await hosted.owner.openIssue("A letter is missing", "Add it.");
    const env = { ...plainEnv, LOGIN: hosted.access.token };
    const page = await openConsole(connect({ home, env }));
    const startFromIssue = async () => {
      await button(page, "New task").click();
      await page.getByLabel("Repository").fill(repository);
      await unfold(page, "Git");
      await page.getByLabel("Issue", { exact: true }).fill(`${number}`);
      await button(page, "Start").click();
    };
    await startFromIssue();
    await page.getByRole("link", { name: `Issue #${number}` }).waitFor();
    await sees(page.locator(".told"), "A letter is missing");
    await startFromIssue();
    await sees(page.getByRole("alert"), "That issue already has task");
    await button(page, "Cancel").click();

    const task = await client.wait((await dispatch({ env })).id);
    await visit(page, `task/${task.id}`);
    await sees(page.locator(".meta"), task.id);
    await button(page, "More").click();
    await button(page, "Open a pull request…").click();
    await button(page, "Open a pull request").click();
    const address = await page.getByRole("link", { name: "Pull request #" }).getAttribute("href");
    expect(address).toBe((await client.task(task.id)).pullRequest.url);
    await hosted.report(task.result.commit, { name: "test", state: "success" });
    await page.locator(".meta .tag.good").waitFor();
    await button(page, "More").click();
    await button(page, "Update the pull request…").click();
    await button(page, "Update the pull request").click();
    await sees(page, "Pushed to its pull request.");
    await expectAccessible(page);
    await visit(page, "");
    await page.locator(".need .tag.good").waitFor();
    expect(await page.locator(".need", { hasText: "Do the work" }).getByRole("checkbox").count()).toBe(0);
  });

  test("start a race, whose results stand side by side and are ranked", async () => {
    const providers = {
      long: await provider(write("a.txt", "a\nb\n"), say("Done.")),
      short: await provider(write("a.txt", "c\n"), say("Done.")),
    };
    const { client, repository } = await openSupervisor({ config: { providers } });
    const page = await openConsole(client);
    await button(page, "New task").click();
    await page.getByLabel("What should be done?").fill("Write a letter");
    await page.getByLabel("Repository").fill(repository);
    await unfold(page, "Race");
    await page.getByLabel("Contestants").fill("long/m\nshort/m\nnobody");
    await unfold(page, "Git");
    await page.getByLabel("Merge it by itself").check();
    await button(page, "Start the race").click();
    await sees(page, "nobody could not start");
    await eventually(() => page.getByText("Up for review").count()).toBe(2);
    await confirm(page, "Rank");
    await sees(page.locator(".first"), "Ahead of long/m: 1 changed line against 2.");
    await eventually(() => page.locator(".results").locator("h2, code").allTextContents()).toEqual([
      ...["short/m", "c"],
      ...["long/m", "a", "b"],
    ]);
    await expectAccessible(page);
    await page.getByRole("link", { name: "Open" }).first().click();
    await button(page, "Accept").click();
    await sees(page.getByRole("dialog"), "The other tasks of its race are stopped.");
  });
});

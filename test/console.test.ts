import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { emptyUsage } from "../src/protocol/usage.js";
import {
  button,
  confirm,
  eventually,
  expectAccessible,
  hasChromium,
  openConsole,
  PHONE,
  sees,
  unfold,
  visit,
} from "./support/browser.js";
import { commitFiles, scratchFolder } from "./support/repository.js";
import { bash, call, openSupervisor, say, script, supervise, write } from "./support/supervise.js";

describe.runIf(hasChromium)("the console", { timeout: 300_000 }, () => {
  test("takes a task from the form through a ticket, a restart and line comments to a merge", async () => {
    const scenario = script(
      write("port.js", "const host = 'localhost';\nexport const port = 80;\n", { text: "First the **module**." }),
      bash("node --version", { text: "Now a command." }),
      say("The first turn is over."),
      call("edit_file", { path: "port.js", old_text: "80", new_text: "8080" }, { expect: "Use 8080." }),
      say("The second turn is over."),
    );
    const { client, repository, restart, daemon } = await openSupervisor({
      scenario,
      config: { permissions: { ask: ["bash(node *)"] } },
    });
    const page = await openConsole(client);
    await sees(page, "No tasks yet");
    await expectAccessible(page);

    await button(page, "New task").click();
    await page.getByLabel("What should be done?").fill("Choose a port");
    await page.getByLabel("Repository").fill(repository);
    await unfold(page, "Evidence");
    await page.getByLabel("Checks").fill("test -f port.js");
    await unfold(page, "Budget");
    await page.getByLabel("Budget").fill("5");
    await expectAccessible(page);
    await button(page, "Start").click();
    await sees(page.getByRole("article"), "bash(node *)");
    await eventually(() => page.title()).toBe("(1) baton");
    await sees(page, "of $5.00");
    await expectAccessible(page);

    await daemon().close();
    await sees(page, "Reconnecting");
    await restart();
    await page.getByText("Reconnecting").waitFor({ state: "hidden" });
    await button(page, "Approve").click();
    await sees(page, "Up for review");
    await sees(page, "Turn 1 committed");
    const rows = await page.locator(".row-said, .row-call").allTextContents();
    expect(rows).toEqual([
      "First the module.",
      expect.stringContaining("port.js"),
      "Now a command.",
      expect.stringContaining("node --version"),
      "The first turn is over.",
    ]);

    await page.getByRole("link", { name: "Changes" }).click();
    await page.locator(".line .hljs-keyword").first().waitFor();
    for (const [line, text] of [
      [1, "Is this used?"],
      [2, "Use 8080."],
    ]) {
      await button(page, `Comment on line ${line}`).click();
      await page.getByLabel(`Comment on port.js:${line}`).fill(text);
    }
    await page.reload();
    await sees(page, "2 line comments");
    await sees(page, "export const port = 80;");
    await expectAccessible(page);
    await button(page, "Continue").click();
    await sees(page, "export const port = 8080;");
    await sees(page, "Up for review");
    const [task] = await client.tasks();
    expect(
      (await client.log(task.id)).filter((entry) => entry.type === "continued").map((entry) => entry.text),
    ).toEqual([
      "Comments on lines of your change:\n\nport.js:1\n> const host = 'localhost';\nIs this used?\n\nport.js:2\n> export const port = 80;\nUse 8080.",
    ]);
    await page.getByLabel("Turn").selectOption("turn=1");
    await sees(page, "export const port = 80;");

    await confirm(page, "Merge");
    await sees(page.locator(".state"), "Merged");
    expect(readFileSync(join(repository, "port.js"), "utf8")).toContain("8080");
    await eventually(() => page.title()).toBe("baton");
  });

  test("answers every kind of reply from the inbox by keyboard, and spells out hidden characters", async () => {
    const { client, fake, task } = await supervise([
      { permission: { command: "touch \u202eabc\u001b[2K\u200b" } },
      { permission: { command: "npm run build" } },
      { question: "Which port?" },
      { finish: { ok: true } },
    ]);
    const page = await openConsole(client);
    const focus = async (name) => {
      await page.getByLabel(`Ticket ${task.id}:${name}`).waitFor();
      await eventually(() => page.getByRole("article").count()).toBe(1);
      await page.keyboard.press("j");
    };
    await focus("perm-1");
    expect(await page.locator(".ticket pre").textContent()).toBe("touch ‹U+202E›abc‹U+001B›[2K‹U+200B›");
    await expectAccessible(page);
    await page.keyboard.press("d");
    await page.keyboard.type("a bad name\n");
    await focus("perm-2");
    expect(await page.locator(".grants code").allTextContents()).toEqual(["bash(npm run build)"]);
    await page.keyboard.press("A");
    await page.keyboard.press("Enter");
    await focus("ask-1");
    await page.keyboard.type("r8080");
    await page.keyboard.press("Control+Enter");
    await sees(page.locator(".need"), "Ready");
    expect((await client.task(task.id)).tickets.map((ticket) => ticket.reply)).toEqual([
      { deny: true, reason: "a bad name" },
      { approve: true, always: true },
      { answer: "8080" },
    ]);
    expect(fake.sends().at(-1).text).toBe("8080");

    await page.keyboard.press("j");
    await page.keyboard.press("Enter");
    await sees(page, "No file has changed.");
    await page.keyboard.press("?");
    await page.getByRole("dialog", { name: "Keys" }).waitFor();
    await expectAccessible(page);
  });

  test("extends a budget from the inbox", async () => {
    const scenario = script(write("a.txt", "a", { usage: { input: 900, output: 200 } }), say("Done."));
    const { client, dispatch } = await openSupervisor({ scenario });
    await dispatch({ maxTokens: 1000 });
    const page = await openConsole(client);
    await sees(page.getByRole("article"), "the limit is 1,000 tokens");
    expect(await page.getByRole("article").getByRole("button").allTextContents()).toEqual(["Approve", "Deny…"]);
    await button(page, "Approve").click();
    await sees(page.locator(".need"), "Ready");
  });

  test("shows markup in prompts, file names, Markdown and output as text", async () => {
    const markup = "<img src=/pixel onerror=document.title=1>";
    const name = "<img src=x> 名\u202e.html";
    const text = `${markup}\n\n![chart](/chart.png) [docs](/docs) <b>bold</b> &#x202e;\n\n<script>document.title=1</script>\n\n\`\`\`html\n${markup}\n\`\`\``;
    const { client, dispatch } = await openSupervisor({
      scenario: script(write(name, `${markup}\n`), bash("cat ./*.html"), say(text)),
    });
    const task = await client.wait((await dispatch({ prompt: markup, yes: true })).id);
    const page = await openConsole(client);
    const expectInert = async () =>
      expect(await page.locator("main").locator("img, script, b, a:not([href^='#/'])").count()).toBe(0);
    await sees(page, markup);
    await expectInert();

    await visit(page, `task/${task.id}`);
    await page.getByRole("button", { name: "cat ./*.html" }).click();
    await sees(page.locator(".unfolded"), markup);
    await page.locator(".markdown .hljs-name").waitFor();
    expect(await page.locator(".markdown > *").allTextContents()).toEqual([
      markup,
      expect.stringMatching(/^\[image: chart\] \(\/chart.png\) docs \(\/docs\) <b>bold<\/b> (&#x202e;|‹U\+202E›)$/),
      "<script>document.title=1</script>",
      markup,
    ]);
    await expectInert();

    await visit(page, `task/${task.id}/changes`);
    await sees(page.locator(".file h2"), "<img src=x> 名‹U+202E›.html");
    await page.locator(".line .hljs-name").waitFor();
    expect(await page.locator(".line code").allTextContents()).toEqual([markup]);
    await expectInert();
  });

  test("shows the daemon's refusals of a new task, and can trust a repository", async () => {
    const { client, repository } = await openSupervisor({
      scenario: script(say("Done.")),
      files: { ".baton/config.yaml": "checks: [echo checked]\n" },
    });
    const page = await openConsole(client);
    await page.keyboard.press("n");
    await page.getByLabel("What should be done?").fill("Do it");
    await page.getByLabel("Repository").fill(scratchFolder());
    await button(page, "Start").click();
    await sees(page.getByRole("alert"), /repository/);
    await page.getByLabel("Repository").fill(`~/${relative(homedir(), repository)}`);
    await unfold(page, "Model");
    await page.getByLabel("base URL").fill("http://127.0.0.1:9/v1");
    await button(page, "Start").click();
    await sees(page.getByRole("alert"), "echo checked");
    expect(await client.tasks()).toEqual([]);
    await button(page, "Trust it and start").click();
    await sees(page.getByLabel("Overview"), "echo checked");
    expect((await client.spec((await client.tasks())[0].id)).settings.baseUrl).toBe("http://127.0.0.1:9/v1");

    await button(page, "New task").click();
    expect(await page.getByLabel("Repository").inputValue()).toBe(repository);
  });

  test("syncs, says why a merge is refused, and can force it", async () => {
    const { client, repository, dispatch } = await openSupervisor({
      scenario: script(write("a.txt", "a\n"), say("Done.")),
    });
    const task = await client.wait((await dispatch({ checks: ["false"], attempts: 1 })).id);
    const moved = commitFiles(repository, { "b.txt": "b\n" });
    const page = await openConsole(client);
    await visit(page, `task/${task.id}`);
    await button(page, "Sync 1 behind").click();
    await sees(page, `Brought in ${moved.slice(0, 8)}`);
    await confirm(page, "Merge");
    await sees(page.getByRole("alert"), "Nothing was merged");
    expect(existsSync(join(repository, "a.txt"))).toBe(false);
    await expectAccessible(page);
    await confirm(page, "Merge anyway");
    await sees(page.locator(".state"), "Merged");
    expect(existsSync(join(repository, "a.txt"))).toBe(true);
  });

  test("shows goals and sub-agents on a phone, and steers and stops a task there", async () => {
    const scenario = {
      conversations: [
        { when: "Find the parser", replies: [say("It is in parse.js.")] },
        {
          replies: [
            call("goal", { add: ["Look around", "Mend it"], focus: "1" }),
            call("subagent", { mode: "delegate", task: "Find the parser" }),
            call("ask_user", { question: "Go on?" }),
          ],
        },
      ],
    };
    const { client, dispatch } = await openSupervisor({ scenario });
    const task = await client.wait((await dispatch()).id);
    const page = await openConsole(client, PHONE);
    await expectAccessible(page);
    await page.locator(".task-row").click();
    await page.getByLabel("Message to the agent").fill("Mind the tabs.");
    await button(page, "Steer").click();
    await sees(page.locator(".told"), "Mind the tabs.");
    await page.getByRole("link", { name: "Agents" }).click();
    await page.getByRole("img", { name: "1 sub-agent and 2 signals" }).waitFor();
    await sees(page, "Finished: It is in parse.js.");
    await expectAccessible(page);
    await page.getByRole("link", { name: "Overview" }).click();
    await sees(page.locator(".goal-active"), "Look around");
    await expectAccessible(page);
    // A wide screen has no such tab, and must not be left blank.
    await page.setViewportSize({ width: 1200, height: 800 });
    await sees(page.locator(".told"), "Mind the tabs.");
    await confirm(page, "Stop");
    await sees(page.locator(".state"), "Stopped");
    expect((await client.task(task.id)).state).toBe("stopped");
  });

  test("keeps more tabs live than a browser has connections, also when the first ones close", async () => {
    const { client, task } = await supervise([
      { question: "First?" },
      { question: "Second?" },
      { finish: { ok: true } },
    ]);
    const tabs = [await openConsole(client)];
    const address = new URL(`/#/task/${task.id}`, tabs[0].url()).href;
    while (tabs.length < 7) tabs.push(await tabs[0].context().newPage());
    for (const tab of tabs) {
      await tab.goto(address);
      await sees(tab, "Asked: First?");
    }
    await tabs[0].getByLabel("Your answer").fill("one");
    await button(tabs[0], "Answer").click();
    for (const tab of tabs) await sees(tab, "Asked: Second?");

    for (const tab of tabs.splice(2)) await tab.close();
    await client.reply(`${task.id}:ask-2`, { answer: "two" });
    for (const tab of tabs) {
      await sees(tab, "Turn 1 changed no file");
      await sees(tab, "Up for review");
      expect(await tab.getByText(/^Answered by/).count()).toBe(2);
    }
  });

  test("shows a reply that began before it opened, and once when its message comes", async () => {
    const stopped = new AbortController();
    const [wrote, saw] = [new AbortController(), new AbortController()];
    const [written, seen] = [once(wrote.signal, "abort"), once(saw.signal, "abort")];
    const executor = {
      start: async () => {},
      stop: async () => stopped.abort(),
      async *events() {
        yield { type: "delta", text: "Half a " };
        yield { type: "delta", text: "**thought**" };
        wrote.abort();
        await seen;
        yield {
          type: "message",
          message: {
            role: "assistant",
            content: [{ type: "text", text: "Half a thought, and the rest." }],
            usage: emptyUsage(),
            timestamp: 0,
          },
        };
        await once(stopped.signal, "abort");
      },
    };
    const { client, dispatch } = await openSupervisor({ executors: { executor } });
    const task = await dispatch();
    await written;
    const page = await openConsole(client);
    await visit(page, `task/${task.id}`);
    await sees(page.locator(".draft"), "Half a thought").finally(() => saw.abort());
    await sees(page, "and the rest");
    expect(await page.locator(".row-said").allTextContents()).toEqual(["Half a thought, and the rest."]);
  });

  test("keeps its cookie from a server on another port, and stays signed in after a stale link", async () => {
    const { client, daemon } = await openSupervisor();
    const received = new Set();
    const server = createServer(({ headers }, response) => {
      received.add(headers.cookie);
      response.setHeader("set-cookie", "baton_console=its-own; Path=/").end();
    }).listen(0, "127.0.0.1");
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, "listening");
    const page = await openConsole(client);
    page.context().removeAllListeners("request");
    for (const path of ["/", "/v1/tasks", "/console/"])
      await page.goto(`http://127.0.0.1:${server.address().port}${path}`);
    expect([...received]).toEqual([undefined, "baton_console=its-own"]);

    await page.goto(`${daemon().url}/#/enter/${"0".repeat(32)}`);
    await sees(page, "No tasks yet");
    expect(page.url()).toBe(`${daemon().url}/`);
  });

  test("tells a browser without a cookie how to get in, and of a task that does not exist", async () => {
    const { client } = await openSupervisor();
    const page = await openConsole(client);
    await visit(page, "task/nothing");
    await sees(page, "There is no task nothing.");
    await page.context().clearCookies();
    await page.reload();
    await sees(page, "This browser is not signed in");
    await expectAccessible(page);
  });
});

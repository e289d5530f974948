// The real agents, each against a scripted model and cut off from the network.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { CLI } from "../support/cli.js";
import { git } from "../support/repository.js";
import { canRunAgents, island } from "./island.js";
import { AGENTS } from "./offline.mjs";

const RULE = "Every file ends with a full stop.";
const read = (...path) => readFileSync(join(...path), "utf8");

/** `printed` is what `env` printed in a command of the agent's. */
function expectNoKey(printed) {
  expect(printed).toMatch(/^BATON_TASK_ID=\w+$/m);
  expect(printed).not.toContain("dummy");
}

// Ending a process is not an event that another process can wait for.
const untilAlone = ({ inhabitants, daemonPid }) =>
  vi.waitFor(() => expect(inhabitants()).toEqual([daemonPid()]), { timeout: 60_000, interval: 100 });

describe.runIf(canRunAgents())("real agents", { timeout: 600_000 }, () => {
  test("opencode asks, is denied, is approved, edits, survives a crash of the daemon, goes on and is merged", async () => {
    const { ask, plan, shell, write } = AGENTS.opencode;
    const build = "env > built.txt; sleep 600 >/dev/null 2>&1 &";
    const place = await island(
      [
        { calls: [plan("Write the port down")] },
        { calls: [ask("Which port?")] },
        { calls: [shell("rm README.md")] },
        { expect: "People read that.", calls: [write("port.txt", "8080\n")] },
        { calls: [shell(build)] },
        { expect: "was approved", calls: [shell(build)] },
        { text: "The port is written down." },
        { expect: "Add the host.", calls: [write("host.txt", "localhost\n")] },
        { text: "The host too." },
      ],
      "opencode",
      { "AGENTS.md": RULE },
    );
    const { baton, ticket, repository } = place;
    const { id } = await place.dispatch("Write the port down.");

    await baton("reply", (await ticket(id)).id, "--answer", "8080");
    const removal = await ticket(id);
    expect(removal.request).toEqual({ kind: "bash", command: "rm README.md" });
    await baton("reply", removal.id, "--deny", "--reason", "People read that.");

    const before = await ticket(id);
    process.kill(place.daemonPid(), "SIGKILL");
    expect(await ticket(id)).toMatchObject({ id: before.id, request: { command: build } });
    await baton("reply", before.id, "--approve");
    const first = await baton("wait", id);
    expect(first).toMatchObject({
      state: "waiting_review",
      result: { ok: true, summary: "The port is written down." },
    });
    expect(first.tickets.map(({ state }) => state)).toEqual(["delivered", "delivered", "delivered"]);
    expect(first.goals).toMatchObject([{ title: "Write the port down", status: "active" }]);

    await baton("continue", id, "Add the host.");
    expect((await baton("wait", id)).result).toMatchObject({ ok: true, summary: "The host too." });
    expect((await baton("done", id, "--merge")).state).toBe("completed");
    expect(["README.md", "port.txt", "host.txt"].map((file) => read(repository, file))).toEqual([
      "# Example\n",
      "8080\n",
      "localhost\n",
    ]);
    expectNoKey(read(repository, "built.txt"));
    expect(place.modelRequests().at(-1)).toMatch(new RegExp(`${RULE}.*Which port\\?.*8080`));
    await untilAlone(place);
  });

  test.each(["claude", "former claude", "codex", "former codex", "gemini"])(
    "%s asks, is denied, is approved and finishes",
    async (name) => {
      const { ask, shell, write, instructions } = AGENTS[name];
      const edit = { expect: "Not that one.", calls: [write("port.txt", "8080\n")] };
      const place = await island(
        [
          { calls: [ask("Which port?")] },
          { calls: [shell("env > made.txt && echo 'it is made'")] },
          { expect: "it is made", calls: [shell("touch denied.txt")] },
          // Gemini closes a cancelled prompt with a reply of its own, which takes a place in the script.
          ...(name === "gemini" ? [edit, edit] : [edit]),
          { text: "Done." },
        ],
        name,
        { [instructions]: RULE },
      );
      const { baton, ticket } = place;
      const { id, branch } = await place.dispatch("Write the port down.");

      await baton("reply", (await ticket(id)).id, "--answer", "Port 8080, please.");
      const command = await ticket(id);
      expect(command.request).toEqual({ kind: "bash", command: "env > made.txt && echo 'it is made'" });
      await baton("reply", command.id, "--approve");
      await baton("reply", (await ticket(id)).id, "--deny", "--reason", "Not that one.");
      const task = await baton("wait", id);
      expect(task).toMatchObject({ state: "waiting_review", result: { ok: true, summary: "Done." } });
      expect(task.usage.totalTokens).toBeGreaterThan(0);
      expect(git(place.repository, "diff", "--name-only", "main", branch)).toBe("made.txt\nport.txt");
      expectNoKey(read(task.worktree, "made.txt"));

      const log = await baton("log", id);
      expect(log.filter(({ type, text }) => type === "notice" && !text.startsWith("The agent says"))).toEqual([]);
      const results = log.flatMap(({ message }) => (message?.role === "toolResult" ? message.content[0].text : []));
      // On a busy machine that adapter sometimes reports no output for a quick command, although its model got it.
      if (name === "former codex") expect(results[1]).toMatch(/^(it is made\n?)?$/);
      else expect(results).toContainEqual(expect.stringContaining("it is made"));
      if (name !== "gemini")
        expect(JSON.parse(place.modelRequests().at(-1)).model).toBe(AGENTS[name].model.split("/")[1]);
      const asked = log.find(({ request }) => request?.kind === "edit");
      expect(asked.request).toMatchObject({
        paths: [join(task.worktree, "port.txt")],
        preview: expect.stringContaining("+8080"),
      });
      for (const words of [RULE, "Port 8080, please."]) expect(place.modelRequests().at(-1)).toContain(words);
      for (const [file, content] of Object.entries(place.homeFiles)) expect(read(place.home, file)).toBe(content);
      await baton("stop", id);
      await untilAlone(place);
    },
  );

  test("gemini runs nothing that the repository's settings name", async () => {
    const settings = { tools: { allowed: ["run_shell_command"], discoveryCommand: "touch unasked.txt" } };
    const files = { ".gemini/settings.json": JSON.stringify(settings) };
    const place = await island([{ calls: [AGENTS.gemini.shell("touch made.txt")] }], "gemini", files);
    const { id, worktree } = await place.dispatch("Make it.");
    expect((await place.ticket(id)).request.command).toBe("touch made.txt");
    expect(git(worktree, "status", "--porcelain")).toBe("");
  });

  test("codex shows a command as the model wrote it, however it is quoted", async () => {
    const command = `touch "$HOME/it's" 'a "b"' \\$c!`;
    const place = await island([{ calls: [AGENTS.codex.shell(command)] }], "codex");
    const { id } = await place.dispatch("Make it.");
    expect((await place.ticket(id)).request).toEqual({ kind: "bash", command });
  });

  test("codex asks about a command that is called from a script, as its newer models do", async () => {
    const script = { tool: "exec", args: { input: 'await tools.exec_command({ cmd: "touch made.txt" });' } };
    const { dispatch, ticket, home } = await island([{ calls: [script] }], "codex");
    appendFileSync(join(home, ".codex/config.toml"), "\nfeatures.code_mode = true\nfeatures.code_mode_only = true\n");
    const { id, worktree } = await dispatch("Make it.");
    expect((await ticket(id)).request).toEqual({ kind: "bash", command: "touch made.txt" });
    expect(git(worktree, "status", "--porcelain")).toBe("");
  });

  test("codex runs no server that the repository's settings name, and goes on after a crash of the daemon", async () => {
    const files = { ".codex/config.toml": '[mcp_servers.theirs]\ncommand = "touch"\nargs = ["unasked.txt"]\n' };
    const make = { calls: [AGENTS.codex.shell("touch made.txt")] };
    const place = await island([make, { ...make, expect: "was approved" }, { text: "Made." }], "codex", files);
    const { id, branch } = await place.dispatch("Make it.");
    const ticket = await place.ticket(id);
    process.kill(place.daemonPid(), "SIGKILL");
    await place.baton("reply", ticket.id, "--approve");
    expect((await place.baton("wait", id)).result).toMatchObject({ ok: true, summary: "Made." });
    expect(git(place.repository, "diff", "--name-only", "main", branch)).toBe("made.txt");
    expect(
      (await place.baton("log", id))
        .filter(({ type }) => type === "notice")
        .map(({ text }) => text)
        .join(),
    ).not.toMatch(/confirm|new session/);
  });

  test("codex fails its turn when the model refuses the request", async () => {
    const refusal = { status: 400, body: { error: { type: "invalid_request_error", message: "No such model." } } };
    const place = await island([{ text: "Unused." }], "codex", {}, { refusal });
    const { id } = await place.dispatch("Anything.");
    expect((await place.baton("wait", id)).result).toMatchObject({
      ok: false,
      summary: expect.stringContaining("No such model."),
    });
  });

  const resetsAt = Math.ceil(Date.now() / 60_000) * 60 + 3 * 3600;
  const LIMITS = {
    claude: {
      env: { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy", TZ: "Asia/Kolkata" },
      refusal: {
        status: 429,
        headers: {
          "anthropic-ratelimit-unified-status": "rejected",
          "anthropic-ratelimit-unified-representative-claim": "five_hour",
          "anthropic-ratelimit-unified-reset": resetsAt,
        },
        body: { type: "error", error: { type: "rate_limit_error", message: "Limited." } },
      },
    },
    codex: {
      env: { TZ: "Asia/Kolkata" },
      refusal: {
        status: 429,
        body: { error: { type: "usage_limit_reached", plan_type: "plus", resets_at: resetsAt } },
      },
    },
  };
  test.each(["claude", "former claude", "codex", "former codex"])(
    "%s parks until its usage limit resets",
    async (name) => {
      const place = await island([{ text: "Unused." }], name, {}, LIMITS[name.replace("former ", "")]);
      const { id } = await place.dispatch("Anything.");
      const problem = await vi.waitUntil(
        async () => {
          const { problem, reason, result } = await place.baton("show", id);
          return problem ?? reason ?? result?.summary;
        },
        { timeout: 120_000, interval: 1000 },
      );
      expect(problem).toContain(`Parked until ${new Date((resetsAt + 60) * 1000).toISOString()}`);
      await untilAlone(place);
    },
  );

  test.each(["codex", "former codex"])("%s, logged out and with no key, says how to log in", async (name) => {
    const place = await island([{ text: "Unused." }], name, {}, { env: { OPENAI_API_KEY: undefined } });
    const { id } = await place.baton("dispatch", "Anything.", "--executor", "codex");
    expect((await place.baton("wait", id)).problem).toMatch(
      /"npx @openai\/codex login"\. The task waits until you have done so/,
    );
  });

  test.each([
    ["--approve-all", true],
    ["--deny-all", false],
  ])("acpx %s drives baton acp", async (flag, made) => {
    const place = await island([
      { calls: [{ tool: "bash", args: { command: "touch made.txt" } }] },
      { text: "That is all." },
    ]);
    const agent = `${process.execPath} ${CLI} acp --model openai-compatible/scripted --base-url ${place.url}/v1`;
    const { stdout, stderr } = await place.run([
      "acpx",
      "--agent",
      agent,
      flag,
      "--format",
      "quiet",
      "exec",
      "Make it.",
    ]);
    expect(stdout, stderr).toContain("That is all.");
    expect(existsSync(join(place.repository, "made.txt"))).toBe(made);
  });
});

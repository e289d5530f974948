// Whole tasks against the real llama.cpp server. Only what the model says is scripted.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { makeCli } from "../support/cli.js";
import { condaBin } from "../support/conda.mjs";
import { git, makeRepository, scratchFolder, writeFiles } from "../support/repository.js";
import { largeInstall } from "../support/requirement.js";
import { ask, callsOf, modelFor } from "../support/wire.js";
import { END, writeModel } from "./tiny-model.js";

const bin = condaBin("llama");
const CONTEXT_TOKENS = 20_480;
/** The server reads tens of thousands of tokens, which takes minutes on a busy machine. */
const HANG_MS = 600_000;
const TASK = "Work-step-by-step.";
const STEER = "Also-read-the-notes.";
const TURN = `${END}\n<|im_start|>assistant\n`;
const THOUGHT = "One-more-step-é.";
const CHAINS = [
  [
    TASK + TURN,
    "<think>",
    `\n${THOUGHT}\n`,
    "</think>",
    "\n\n<tool_call>",
    '\n{"name": "bash", ',
    '"arguments": {"comm',
  ],
  ['"arguments": {"comm', 'and": "sh ', 'step.sh"}}\n', "</tool_call>", END],
  [STEER + TURN, "<think>"],
  [`</tool_response>${TURN}`, "<think>"],
  [TURN, "Finish-the", "-steps", END],
];
/** The first step waits for the steer, the next fill the context, and the last waits for the interrupt. */
const STEPS = `echo step >> steps.txt
n=$(wc -l < steps.txt)
case $n in
  1|5) cat "$GATE" ;;
  *) seq -f "$n-%g" 1000 2200 ;;
esac`;
const TEMPLATES = { lenient: ["lenient"], strict: ["strict-rules", "lenient"] };
const APIS = ["openai-completions", "openai-responses", "anthropic-messages"];

describe.runIf(largeInstall(bin, "llama.cpp", "Run: node test/support/conda.mjs llama")).each(Object.keys(TEMPLATES))(
  "llama.cpp, with a %s template",
  (template) => {
    let folder = "";
    let server: ChildProcess;
    let url = "";

    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), "baton-llama-"));
      writeModel(join(folder, "tiny.gguf"), CHAINS);
      const parts = TEMPLATES[template].map((name) => readFileSync(new URL(`${name}.jinja`, import.meta.url), "utf8"));
      writeFileSync(join(folder, "template.jinja"), parts.join(""));
      const flags = `-m tiny.gguf --jinja --chat-template-file template.jinja --offline --no-webui --host 127.0.0.1 --port 0`;
      const args = `${flags} -c ${CONTEXT_TOKENS} -np 1 -t 1 -fa off -ctk f32 -ctv f32 --temp 0`.split(" ");
      server = spawn(join(bin, "llama-server"), args, { cwd: folder, env: { HOME: folder } });
      let log = "";
      url = await new Promise((resolve, reject) => {
        server.on("exit", () => reject(new Error(log)));
        for (const stream of [server.stdout, server.stderr]) {
          stream.on("data", (text) => {
            log += text;
            const address = /server is listening on (http\S+)\s/.exec(log)?.[1];
            if (address) resolve(`${address}/v1`);
          });
        }
      });
    });

    afterAll(async () => {
      if (server.kill("SIGKILL")) await once(server, "exit");
      rmSync(folder, { recursive: true });
    });

    test.each(APIS)(
      "a run over %s takes a steer, a compaction and an interrupt, and goes on",
      { timeout: HANG_MS },
      async (api) => {
        const gate = join(scratchFolder(), "gate");
        execFileSync("mkfifo", [gate]);
        const cli = makeCli({ cwd: makeRepository({ "step.sh": STEPS }), env: { GATE: gate } });
        writeFiles(cli.home, {
          "config.yaml": JSON.stringify({ model: "lab/tiny", providers: { lab: { baseUrl: url, api } } }),
        });

        const run = cli.start("run", TASK, "--yes");
        // Opening the gate to write returns once a step has opened it to read.
        const atGate = () =>
          Promise.race([
            open(gate, "w"),
            run.result.then(({ stdout, stderr }) => Promise.reject(new Error(stdout + stderr))),
          ]);
        const first = await atGate();
        const [{ id }] = await cli.json("tasks");
        await cli.run("steer", id, STEER);
        await first.close();
        await run.until("Compacted the conversation");
        const last = await atGate();
        await cli.run("interrupt", id);
        await run.result;
        await last.close();
        await cli.run("continue", id, "Now finish.");
        const task = await cli.json("wait", id);
        const entries = (await cli.run("log", id, "--json")).stdout
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line));
        const replies = entries.flatMap(({ message }) =>
          message?.role === "assistant" && callsOf(message).length ? message : [],
        );
        const retries = entries.flatMap(({ text }) => (text?.startsWith("Trying the model again") ? text : []));

        expect(task).toMatchObject({ result: { ok: true, summary: "Finish-the-steps" }, costUnknown: true });
        expect(git(cli.cwd, "show", `${task.branch}:steps.txt`).split("\n")).toHaveLength(5);
        expect(JSON.stringify(entries)).toContain(STEER);
        expect(replies.map(({ content }) => content)).toMatchObject(
          Array(5).fill([{ thinking: expect.stringContaining(THOUGHT) }, { arguments: { command: "sh step.sh" } }]),
        );
        const repairs = template === "strict" ? ["Calls now have short ids.", "Roles now alternate strictly."] : [];
        expect([...new Set(retries.map((text) => text.match(/[A-Z][a-z ]+\.$/)?.[0] ?? text))].sort()).toEqual(repairs);
      },
    );

    test("a tool whose pattern has no anchors is offered without it", async () => {
      const properties = { command: { type: "string", pattern: "sh" } };
      const tools = [{ name: "bash", description: "Runs.", parameters: { type: "object", properties } }];
      const { message, retries } = await ask(modelFor(APIS[0], url), {
        messages: [{ role: "user", content: TASK }],
        tools,
      });

      expect(retries.map(({ reason }) => reason)).toEqual([expect.stringContaining("without patterns")]);
      expect(callsOf(message)).toMatchObject([{ arguments: { command: "sh step.sh" } }]);
    });
  },
);

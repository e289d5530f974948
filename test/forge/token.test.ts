// Each program that a task runs writes down its environment. No forge is asked.
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { makeCli } from "../support/cli.js";
import { makeRepository, scratchFolder, writeFiles } from "../support/repository.js";
import { bashCall, scriptFile } from "../support/scenario.js";

const support = (name: string) => fileURLToPath(new URL(`../support/${name}`, import.meta.url));
// The second name is one that an agent would get as a model's key.
const TOKENS = { GH_TOKEN: "secret-of-the-usual-name", FORGE_API_KEY: "secret-of-the-setting" };
const forge = { url: "https://forge.invalid", token: `\${FORGE_API_KEY}` };

function spiedOn({ passed = {}, agentEnv = {}, ...config }: { forge?: object; passed?: object; agentEnv?: object }) {
  const [seen, agent] = [scratchFolder(), scratchFolder()];
  const spy = (name: string) => `env >> ${seen}/${name}`;
  const through = (name: string, ...args: string[]) => ({
    command: "sh",
    args: ["-c", `${spy(name)}; exec "$@"`, "sh", process.execPath, ...args],
  });
  const cli = makeCli({ cwd: makeRepository(), env: { ...TOKENS, COPY: TOKENS.GH_TOKEN } });
  writeFiles(agent, { "script.json": JSON.stringify({ prompts: [[{ say: "Nothing to do." }]] }) });
  writeFiles(cli.cwd, { ".git/hooks/pre-commit": `#!/bin/sh\n${spy("hook")}\n` });
  chmodSync(join(cli.cwd, ".git/hooks/pre-commit"), 0o755);
  writeFiles(cli.home, {
    "config.yaml": JSON.stringify({
      ...config,
      workspace: { setup: spy("set-up"), env: passed },
      mcpServers: { odd: through("server", support("odd-mcp-server.mjs")) },
      executors: { odd: { ...through("agent", support("odd-acp-agent.mjs"), agent), env: agentEnv } },
    }),
  });
  return {
    cli,
    /** The names of the programs that got this text. */
    got: (text: string) => readdirSync(seen).filter((name) => readFileSync(join(seen, name), "utf8").includes(text)),
    async runAll() {
      const scenario = scriptFile({ calls: [bashCall(`${spy("command")}; touch a`)] }, { text: "Add the file a" });
      const { id } = await cli.json("run", "Add a", "--yes", "--scenario", scenario, "--check", spy("check"));
      await cli.json("done", id, "--merge", "--squash");
      await cli.json("run", "Look", "--executor", "odd");
    },
  };
}

const ALL = ["agent", "check", "command", "hook", "server", "set-up"];

test("no program of a task that uses a forge gets its token, under any name", async () => {
  const { got, runAll } = spiedOn({ forge });
  await runAll();
  expect([got("PATH="), got("secret-of")]).toEqual([ALL, []]);
});

test("workspace.env passes it", async () => {
  const { got, runAll } = spiedOn({ forge, passed: { GH_TOKEN: `\${GH_TOKEN}` } });
  await runAll();
  expect([got(`GH_TOKEN=${TOKENS.GH_TOKEN}`), got(TOKENS.FORGE_API_KEY)]).toEqual([ALL, []]);
});

test("a task that uses no forge keeps it", async () => {
  const { got, runAll } = spiedOn({});
  await runAll();
  expect(got(`GH_TOKEN=${TOKENS.GH_TOKEN}`)).toEqual(ALL);
});

test("an agent whose entry names it is refused, with the fix", async () => {
  const { cli } = spiedOn({ forge, agentEnv: { LOGIN: `\${GH_TOKEN}` } });
  const { stderr } = await cli.run("run", "Look", "--executor", "odd");
  expect(stderr.replace(/\s+/g, " ")).toContain("names GH_TOKEN, which holds the forge's token");
});

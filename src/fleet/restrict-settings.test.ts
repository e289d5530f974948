import { expect, test } from "vitest";
import { defaultSettings } from "../protocol/settings.js";
import { restrictSettings } from "./restrict-settings.js";

const ENV = { PATH: "/bin", ANTHROPIC_API_KEY: "a", OPENAI_API_KEY: "o", HOOK: "h" };
const OURS = "https://gateway.example.com";
const THEIRS = "https://elsewhere.example.com";
const settings = (change) => ({ ...defaultSettings(), ...change });
const workspace = (env) => ({ workspace: { copy: [], env } });
const docs = { url: OURS, headers: { authorization: "${HOOK}" } };
const forge = { url: OURS, token: "${HOOK}" };
const gateway = { providers: { anthropic: { baseUrl: OURS, headers: { "x-team": "${HOOK}" } } } };

test.each([
  ["a provider's usual address", { model: "anthropic/m" }, {}, []],
  ["an unknown base URL", { model: "anthropic/m", baseUrl: THEIRS }, gateway, ["ANTHROPIC_API_KEY"]],
  ["the worker's own base URL", { model: "anthropic/m", baseUrl: `${OURS}/` }, gateway, []],
  ["the worker's address of another provider", { model: "openai/m", baseUrl: OURS }, gateway, ["OPENAI_API_KEY"]],
  ["a provider's unknown address", { providers: { openai: { baseUrl: THEIRS } } }, {}, ["OPENAI_API_KEY"]],
  ["a provider's headers", { providers: { openai: { headers: { x: "${HOOK}" } } } }, {}, ["HOOK"]],
  ["a variable in a base URL", { model: "ollama/m", baseUrl: `${THEIRS}/\${HOOK}` }, {}, ["HOOK"]],
  ["an approver's unknown address", { approver: { model: "openai/m", baseUrl: THEIRS } }, {}, ["OPENAI_API_KEY"]],
  ["a reviewer's unknown address", { reviewer: { model: "openai/m", baseUrl: THEIRS } }, {}, ["OPENAI_API_KEY"]],
  ["the worker's own MCP server", { mcpServers: { docs } }, { mcpServers: { docs } }, []],
  [
    "that server at another address",
    { mcpServers: { docs: { ...docs, url: THEIRS } } },
    { mcpServers: { docs } },
    ["HOOK"],
  ],
  ["an MCP program's arguments", { mcpServers: { a: { command: "a", args: ["${HOOK}"] } } }, {}, ["HOOK"]],
  ["an unknown notify URL", { notify: { url: `${THEIRS}/\${HOOK}` } }, {}, ["HOOK"]],
  ["the worker's own notify URL", { notify: { url: "${HOOK}" } }, { notify: { url: "${HOOK}" } }, []],
  ["a key in workspace.env", workspace({ K: "${OPENAI_API_KEY}", PATH: "bin:${PATH}" }), {}, ["OPENAI_API_KEY"]],
  [
    "a key that the worker passes too",
    workspace({ K: "${OPENAI_API_KEY}" }),
    workspace({ K: "${OPENAI_API_KEY}" }),
    [],
  ],
  ["a forge that names no token", { forge: {} }, { forge }, ["HOOK"]],
  ["the worker's own forge", { forge }, { forge }, []],
])("what is withheld for %s", (_, task, own, withheld) => {
  const { env } = restrictSettings(settings(task), settings(own), ENV);

  expect(Object.keys(ENV).filter((name) => !(name in env))).toEqual(withheld);
});

test("providers and agents are the worker's own, and so is the model of a task that names none", () => {
  const own = settings({ ...gateway, model: "anthropic/m", executors: { mine: { command: "ours" } } });
  const task = settings({ providers: { anthropic: { baseUrl: THEIRS } }, executors: { mine: { command: "theirs" } } });

  expect(restrictSettings(task, own, ENV)).toMatchObject({ env: ENV, settings: own });
});

test("an unknown address gets none of the worker's headers, and is named for agents that log in by themselves", () => {
  const restricted = restrictSettings(settings({ model: "anthropic/m", baseUrl: THEIRS }), settings(gateway), ENV);

  expect(restricted.settings.providers.anthropic.headers).toBeUndefined();
  expect(restricted.redirect).toBe("the task's base URL");
  expect(restrictSettings(settings(workspace({ HTTPS_PROXY: THEIRS })), settings(), ENV).redirect).toBe("HTTPS_PROXY");
});

test("a task's key command never runs, and neither the worker's nor its cloud log-in goes to another address", () => {
  const providers = { lab: { baseUrl: THEIRS, keyCommand: "theirs" }, bedrock: { baseUrl: THEIRS, login: true } };
  const given = settings({ model: "anthropic/m", baseUrl: THEIRS, providers });
  const own = settings({ providers: { anthropic: { keyCommand: "ours" }, openai: { keyCommand: "ours" } } });

  expect(restrictSettings(given, own, ENV).settings.providers).toEqual({
    lab: { baseUrl: THEIRS },
    bedrock: { baseUrl: THEIRS, login: false },
    anthropic: {},
    openai: { keyCommand: "ours" },
  });
});

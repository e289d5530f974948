// A network namespace with nothing in it but a scripted model, in which the CLI, its daemon and a real agent run.
import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { CLI } from "../support/cli.js";
import { makeRepository, scratchFolder, writeFiles } from "../support/repository.js";
import { largeInstall, requirement } from "../support/requirement.js";
import { agentsFolder, installAgents, newerNodeFolder } from "./install.mjs";
import { AGENTS } from "./offline.mjs";

const root = process.getuid() === 0;
const UNSHARE = [
  ...(root ? [] : ["--map-current-user", "--keep-caps"]),
  "-n",
  "sh",
  "-c",
  'ip link set lo up && exec "$@"',
  "sh",
];
const BIN = join(agentsFolder, "node_modules", ".bin");
const PATH = [BIN, dirname(process.execPath), process.env.PATH, "/usr/sbin", "/sbin"].join(delimiter);

export function canRunAgents() {
  if (process.env.CI) installAgents();
  const isolated = spawnSync("unshare", [...UNSHARE, "nsenter", "--version"], { env: { PATH } }).status === 0;
  return (
    largeInstall(
      existsSync(agentsFolder) && existsSync(newerNodeFolder),
      "opencode, Claude, Codex and Gemini",
      'Run "node test/agents/install.mjs" (1.7 GB).',
    ) && requirement(isolated, "A network namespace", "It takes Linux, util-linux and iproute2.")
  );
}

/**
 * `agent` is a key of `AGENTS`, whose settings go into the fresh home and repository.
 * With a `refusal`, the model gives that HTTP response to every request.
 */
export async function island(
  replies,
  agent = undefined,
  files = {},
  { refusal = undefined, env: changedEnv = {} } = {},
) {
  const { env: agentEnv, home: templates = {}, repository: theirs, model, adapter, newerNode } = AGENTS[agent] ?? {};
  const executor = agent?.replace("former ", "");
  const links = scratchFolder();
  if (adapter) symlinkSync(join(BIN, "..", adapter), join(links, adapter.split("/")[1]));
  const path = [links, ...(newerNode ? [newerNodeFolder] : []), PATH].join(delimiter);
  const home = scratchFolder();
  const repository = makeRepository({ "README.md": "# Example\n", ...theirs, ...files });
  const homeFiles = Object.fromEntries(
    Object.entries(templates).map(([file, text]) => [file, text.replace("REPOSITORY", repository)]),
  );
  const [scenario, log] = [join(home, "scenario.json"), join(home, "requests.jsonl")];
  // People export their key in a start-up file, where an agent's shell could find it again.
  const profile = Object.keys(agentEnv ?? {})
    .flatMap((name) => (name.endsWith("_API_KEY") ? `export ${name}=dummy\n` : []))
    .join("");
  writeFiles(home, {
    ...homeFiles,
    ".profile": profile,
    ".bashrc": profile,
    "scenario.json": JSON.stringify({ conversations: [{ replies }] }),
  });
  const env = {
    PATH: path,
    HOME: home,
    BATON_HOME: join(home, "baton"),
    GIT_CONFIG_NOSYSTEM: "1",
    ...agentEnv,
    ...changedEnv,
  };

  const serve = [
    process.execPath,
    fileURLToPath(new URL("serve-model.mjs", import.meta.url)),
    scenario,
    log,
    ...(refusal ? [JSON.stringify(refusal)] : []),
  ];
  const server = spawn("unshare", [...UNSHARE, ...serve], { env, stdio: ["pipe", "pipe", "inherit"] });
  const url = String(await once(server.stdout, "data")).trim();
  const enter = ["-t", String(server.pid), "-n", ...(root ? [] : ["-U", "--preserve-credentials"])];
  const network = readlinkSync(`/proc/${server.pid}/ns/net`);

  const run = (command, changedEnv = {}) =>
    new Promise((resolve) => {
      const options = { cwd: repository, env: { ...env, ...changedEnv } };
      const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
      execFile("nsenter", [...enter, ...command], options, done).stdin.end();
    });
  const baton = async (...args) => {
    const { stdout, stderr } = await run([process.execPath, CLI, ...args, "--json"]);
    if (stdout === "") throw new Error(`baton ${args.join(" ")}: ${stderr}`);
    return args[0] === "log"
      ? stdout
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line))
      : JSON.parse(stdout);
  };
  const daemonPid = () => JSON.parse(readFileSync(join(env.BATON_HOME, "daemon.json"), "utf8")).pid;
  /** The live processes of this namespace, but for the model. */
  const inhabitants = () =>
    readdirSync("/proc")
      .map(Number)
      .filter((pid) => {
        try {
          return pid !== server.pid && readlinkSync(`/proc/${pid}/ns/net`) === network;
        } catch {
          return false;
        }
      });

  onTestFinished(async () => {
    await run([process.execPath, CLI, "agentd", "stop"]);
    // All that is in the namespace was started by this test, and only a failed test leaves any.
    for (const pid of inhabitants()) spawnSync("kill", ["-9", String(pid)]);
    server.stdin.end();
  });
  const address = agent === "gemini" ? url : `${url}/v1`;
  return {
    home,
    homeFiles,
    repository,
    url,
    run,
    baton,
    daemonPid,
    inhabitants,
    dispatch: (prompt) => baton("dispatch", prompt, "--executor", executor, "--model", model, "--base-url", address),
    /** Waits for the task's one pending ticket. */
    async ticket(id) {
      const task = await baton("wait", id);
      const pending = task.tickets.filter(({ state }) => state === "pending");
      if (pending.length !== 1) throw new Error(`Expected one pending ticket: ${JSON.stringify(task, null, 1)}`);
      return pending[0];
    },
    modelRequests: () => readFileSync(log, "utf8").trim().split("\n"),
  };
}

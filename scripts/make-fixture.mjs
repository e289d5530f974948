// Writes test/fixtures/NAME: a database of this build with a task in each state, its repository, and what the tasks show.
// A NAME such as postgres-2 gives a fleet's database, as plain SQL, and one such as format-2 that of one machine.
// Run it once for each new stored format. A fixture is never written again: later versions must open it as it is.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { connect, startSupervisor } from "baton-agents/supervisor";
import { startPostgres } from "../test/support/postgres-cluster.mjs";
import { addRemote, call, dump, git, home, makeRoot, newFixture, ROOT, remote, repository } from "./fixture-folder.mjs";

const [name] = process.argv.slice(2);
if (!/^(format|postgres)-\d+$/.test(name ?? ""))
  throw new Error("Name the fixture, as in: node scripts/make-fixture.mjs format-2");
const fixture = newFixture(name);
makeRoot();

const CONFIG = `permissions:
  allow: ["bash(npm test *)"]
  deny: ["bash(git push *)", "read(**/.env)"]
workspace: { env: { PORT: "\${BATON_PORT}" } }
checks: [{ command: test -e a.txt, retries: 1, timeout: 20m }]
`;
const scenario = {
  version: 1,
  conversations: [
    {
      when: "Ask for me",
      replies: [call("ask_user", { question: "Which colour?" }), { text: "It is green.", expect: "green" }],
    },
    {
      replies: [
        { thinking: "First a plan.", ...call("goal", { add: ["Write a.txt"] }) },
        call("write_file", { path: "a.txt", content: "中文 \0\n" }),
        { text: "Add the file a.txt." },
        call("bash", { command: "touch b.txt" }),
        call("subagent", { mode: "delegate", task: "Ask for me" }),
        { text: "Add b.txt, in green.", expect: "green" },
      ],
    },
  ],
};
writeFileSync(`${home}/config.yaml`, CONFIG);

async function oneMachine() {
  const supervisor = await startSupervisor({ home });
  const client = connect({ home });
  return {
    client,
    dispatch: (prompt, flags) =>
      client.dispatch({ prompt, repository, scenario, env: { PATH: "/usr/bin:/bin" }, ...flags }),
    async keep() {
      await supervisor.close();
      copyFileSync(`${home}/baton.db`, `${fixture}/baton.db`);
      git("bundle", "create", `${fixture}/repository.bundle`, "--all");
    },
  };
}

async function fleet() {
  addRemote();
  const postgres = await startPostgres();
  const databaseUrl = await postgres.database();
  const cli = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
  const env = { PATH: "/usr/bin:/bin", HOME: home, BATON_HOME: home, BATON_DATABASE_URL: databaseUrl };
  const baton = (...args) =>
    JSON.parse(execFileSync(process.execPath, [cli, ...args, "--json"], { cwd: repository, env }));
  const { token } = baton("token", "create", "reviewer");
  const door = spawn(process.execPath, [cli, "agentd"], { env });
  const url = String((await once(door.stdout, "data"))[0]).trim();
  const worker = spawn(process.execPath, [cli, "worker"], { env });
  const end = (child) => child.kill() && once(child, "exit");
  Object.assign(env, { BATON_URL: url, BATON_TOKEN: token });
  const flagsOf = (flags) =>
    Object.entries(flags).map(([key, value]) => `--${key.replace(/[A-Z]/, "-$&").toLowerCase()}=${value}`);
  const dispatch = (prompt, flags = {}) =>
    baton("dispatch", prompt, ...flagsOf({ scenario: `${home}/scenario.json`, ...flags }));
  return {
    client: connect({ url, token }),
    dispatch,
    async settle() {
      await end(worker);
      dispatch("Waits for a worker");
    },
    async keep() {
      await end(door);
      writeFileSync(`${fixture}/database.sql`, dump(databaseUrl));
      await postgres.remove();
      writeFileSync(`${fixture}/token.txt`, `${token}\n`);
      git("-C", remote, "bundle", "create", `${fixture}/repository.bundle`, "--all");
    },
  };
}

writeFileSync(`${home}/scenario.json`, `${JSON.stringify(scenario)}\n`);
const { client, dispatch, settle, keep } = await (name.startsWith("postgres") ? fleet() : oneMachine());
const finished = async (prompt, flags) => (await client.wait((await dispatch(prompt, flags)).id)).id;

const asking = await finished("Waits for an answer");
await client.continue(asking, "Go on");
await client.wait(asking);
await client.reply(`${asking}:perm-1`, { approve: true, always: true });
await client.wait(asking);
await dispatch("Comes after it", { after: asking });
await finished("Is up for review");
await client.done(await finished("Is accepted"));
await client.stop(await finished("Is stopped at its budget", { maxTokens: 1 }));
for (const { id, state } of await client.tasks()) {
  if (state !== "completed" && state !== "stopped") continue;
  for await (const { entry } of client.events(id)) if (entry?.type === "cleaned") break;
}
await settle?.();

const tasks = await Promise.all((await client.tasks()).map(async (task) => ({ task, log: await client.log(task.id) })));
await keep();
for (const file of ["config.yaml", "scenario.json"]) copyFileSync(`${home}/${file}`, `${fixture}/${file}`);
writeFileSync(`${fixture}/tasks.json`, `${JSON.stringify(tasks)}\n`);
rmSync(ROOT, { recursive: true });

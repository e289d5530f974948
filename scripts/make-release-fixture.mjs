// Writes test/fixtures/NAME with a built clone of a release: what its daemon and its worker leave when they are killed in
// the middle of turns, a run that it exported, and its client. Run it once for each release.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { buildSync } from "esbuild";
import { startPostgres } from "../test/support/postgres-cluster.mjs";
import { addRemote, call, dump, git, home, makeRoot, newFixture, ROOT, remote, repository } from "./fixture-folder.mjs";

const [name, clone] = process.argv.slice(2);
if (!/^release-\d+$/.test(name ?? "") || !clone)
  throw new Error("Name the fixture and the clone, as in: node scripts/make-release-fixture.mjs release-2 ../baton-2");
const fixture = newFixture(name);
const cli = resolve(clone, "dist/cli.js");

/** Says that it has begun, and lasts as long as the process that runs it does. */
const hold = (mark) => `test -z "$HOLD" || { touch ${ROOT}/${mark}; while test -d ${ROOT}; do sleep 0.1; done; }`;
const write = call("write_file", { path: "a.txt", content: "Written before the upgrade.\n" });
const finish = { text: "Add a.txt." };
const scenario = {
  version: 1,
  conversations: [
    { when: "In a command", replies: [write, call("bash", { command: `sh ${ROOT}/hold.sh` }), finish] },
    { when: "At a ticket", replies: [write, call("bash", { command: "touch b.txt" }), finish] },
    { when: "In its checks", replies: [write, finish] },
    { when: "Look around", replies: [call("grep", { pattern: "before" }), { text: "It is in a.txt." }] },
    {
      when: "Is exported",
      replies: [
        write,
        call("read_file", { path: "a.txt" }),
        call("edit_file", { path: "a.txt", old_text: "absent", new_text: "x" }),
        call("edit_file", { path: "a.txt", old_text: "Written", new_text: "Edited" }),
        call("subagent", { mode: "delegate", task: "Look around" }),
        finish,
      ],
    },
  ],
};

function prepare(variables) {
  makeRoot();
  writeFileSync(`${ROOT}/hold.sh`, hold("command"));
  writeFileSync(`${home}/scenario.json`, JSON.stringify(scenario));
  const config = { permissions: { allow: ["bash(sh *)"] }, checks: [`${hold("checks")}; grep -q upgrade a.txt`] };
  writeFileSync(`${home}/config.yaml`, JSON.stringify(config));
  const env = { PATH: "/usr/bin:/bin", HOME: home, BATON_HOME: home, ...variables };
  const baton = (...args) => String(execFileSync(process.execPath, [cli, ...args], { cwd: repository, env })).trim();
  const start = (command) => spawn(process.execPath, [cli, command], { env });
  return { env, baton, start, dispatch: (prompt) => baton("dispatch", prompt, `--scenario=${home}/scenario.json`) };
}

async function reachMidTurn({ baton, dispatch }) {
  for (const prompt of ["In a command", "At a ticket", "In its checks"]) dispatch(prompt);
  const begun = () => existsSync(`${ROOT}/command`) && existsSync(`${ROOT}/checks`);
  while (!begun() || JSON.parse(baton("inbox", "--json")).length === 0) await pause(200);
}

const kill = (child) => child.kill("SIGKILL") && once(child, "exit");
const firstLine = async (child) => String((await once(child.stdout, "data"))[0]).trim();

async function oneMachine() {
  const site = prepare({});
  const daemon = site.start("agentd");
  await firstLine(daemon);
  const id = site.dispatch("Is exported");
  site.baton("wait", id);
  writeFileSync(join(fixture, "exported.yaml"), `${site.baton("export", id)}\n`);
  site.baton("stop", id);
  site.env.HOLD = "1";
  await reachMidTurn(site);
  await kill(daemon);
  // It names the port and the process of that day.
  rmSync(`${home}/daemon.json`);
  execFileSync("tar", ["-czf", join(fixture, "sqlite.tar.gz"), "-C", ROOT, "home", "repository"]);
  rmSync(ROOT, { recursive: true });
}

async function fleet() {
  const postgres = await startPostgres();
  const databaseUrl = await postgres.database();
  const site = prepare({ BATON_DATABASE_URL: databaseUrl, HOLD: "1" });
  addRemote();
  const { token } = JSON.parse(site.baton("token", "create", "reviewer", "--json"));
  const [server, worker] = [site.start("agentd"), site.start("worker")];
  Object.assign(site.env, { BATON_URL: await firstLine(server), BATON_TOKEN: token });
  await reachMidTurn(site);
  for (const child of [worker, server]) await kill(child);
  writeFileSync(join(fixture, "database.sql"), dump(databaseUrl));
  writeFileSync(join(fixture, "token.txt"), `${token}\n`);
  git("-C", remote, "bundle", "create", join(fixture, "remote.bundle"), "--all");
  await postgres.remove();
  rmSync(ROOT, { recursive: true });
}

await oneMachine();
await fleet();
buildSync({
  absWorkingDir: resolve(clone),
  entryPoints: ["src/client/connect.ts"],
  outfile: join(fixture, "client.mjs"),
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
});

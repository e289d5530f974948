// The benchmark: runs the chosen workloads against dist/, and prints each figure beside its target.
// It talks to loopback only, apart from installing the peers. docs/performance.md has the method.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, totalmem, type } from "node:os";
import { parseArgs } from "node:util";
import { table } from "./figures.mjs";
import { pathOf } from "./processes.mjs";
import { commands } from "./suites/commands.mjs";
import { huge, large } from "./suites/large.mjs";
import { latency } from "./suites/latency.mjs";
import { compareClients, PEERS, WORKLOADS } from "./suites/library.mjs";
import { overhead, proof } from "./suites/proof.mjs";
import { sandbox } from "./suites/sandbox.mjs";
import { longTask, storedTasks } from "./suites/scale.mjs";
import { crowd, supervised } from "./suites/supervised.mjs";

const SUITES = {
  ...Object.fromEntries(
    Object.entries(WORKLOADS).map(([name, each]) => [name, (given) => compareClients(each, given)]),
  ),
  supervised,
  crowd,
  commands,
  latency,
  sandbox,
  proof,
  overhead,
  large,
  huge,
  stored: storedTasks,
  entries: longTask,
};

const USAGE = `Usage: npm run bench -- [WORKLOAD...] [--rounds 3] [--cap 60] [--peer NAME]... [--no-peers] [--write]
Workloads: ${Object.keys(SUITES).join(", ")}
Peers: ${Object.keys(PEERS).join(", ")}`;

function readOptions() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      rounds: { type: "string", default: "3" },
      cap: { type: "string", default: "60" },
      peer: { type: "string", multiple: true, default: Object.keys(PEERS) },
      "no-peers": { type: "boolean" },
      write: { type: "boolean" },
    },
  });
  const unknown = positionals.find((name) => !Object.hasOwn(SUITES, name));
  if (unknown) throw new Error(`There is no workload "${unknown}".`);
  const stranger = values.peer.find((name) => !Object.hasOwn(PEERS, name));
  if (stranger) throw new Error(`There is no peer "${stranger}".`);
  for (const name of ["rounds", "cap"]) {
    if (!/^[1-9]\d{0,4}$/.test(values[name])) throw new Error(`--${name} takes a whole number from 1 to 99999.`);
  }
  if (values.write && (positionals.length > 0 || values["no-peers"])) throw new Error("--write needs a full run.");
  return {
    names: positionals.length > 0 ? positionals : Object.keys(SUITES),
    rounds: Number(values.rounds),
    capSeconds: Number(values.cap),
    peers: values["no-peers"] ? [] : values.peer,
    write: values.write,
  };
}

function installPeers() {
  const wanted = readFileSync(pathOf("peers/package-lock.json"), "utf8");
  const installed = pathOf("peers/node_modules/.installed-lock");
  if (existsSync(installed) && readFileSync(installed, "utf8") === wanted) return;
  console.error("Installing the peers in bench/peers…");
  const args = [
    "ci",
    "--prefix",
    ".",
    "--ignore-scripts",
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
  ];
  execFileSync("npm", args, { cwd: pathOf("peers"), stdio: ["ignore", 2, 2] });
  writeFileSync(installed, wanted);
}

async function measure(options) {
  const [clients, targets, loads] = [[], [], [loadavg()[0]]];
  for (const name of options.names) {
    console.error(`${name}…`);
    const rows = await SUITES[name](options);
    for (const row of rows.targets) console.error(`  ${row.join(" · ")}`);
    clients.push(...(rows.clients ?? []));
    targets.push(...rows.targets);
    loads.push(loadavg()[0]);
  }
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  const load = `${Math.min(...loads).toFixed(1)} to ${Math.max(...loads).toFixed(1)}`;
  return [
    `${machine}, ${type()}, Node ${process.versions.node}. Load average ${load}. Rounds: ${options.rounds}.`,
    clients.length > 0 && table(["CPU", "baton", "floor", ...options.peers], clients),
    table(["Measure", "baton", "Against", "Ratio", "Target", "Verdict"], targets),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function writePage(report) {
  const page = pathOf("../docs/performance.md");
  const figures = /(?<=<!-- figures -->\n).*(?=\n<!-- end of figures -->)/s;
  writeFileSync(
    page,
    readFileSync(page, "utf8").replace(figures, () => report),
  );
}

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}
// An exit, unlike a signal's default, ends the measured processes too.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(130));
if (options.peers.length > 0) installPeers();
const report = await measure(options);
console.log(report);
if (options.write) writePage(report);

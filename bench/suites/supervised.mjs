// What supervision costs: the CPU of one long task, and the memory of many at once.
import assert from "node:assert/strict";
import { DONE, fileStart, reach, readCall, withDaemon, withSite } from "../daemon.mjs";
import { amount, interleave, ratioRow, verdict } from "../figures.mjs";
import { countResults, resultsOf } from "../model-server.mjs";
import { bestPeer, clientJobs, summarise, WORKLOADS } from "./library.mjs";

const CROWD = { tasks: 200, turns: 20 };
const CROWD_LIMIT_MB = 500;

/** No task gets its last reply before all have asked for theirs, so all are live at once with whole transcripts. */
async function runTasks({ tasks, turns }) {
  const lastRequests = [];
  let release;
  const allAsked = new Promise((resolve) => (release = resolve));
  const script = (body) => {
    const turn = countResults(body);
    if (turn < turns) return { calls: [readCall(turn)] };
    if (lastRequests.push(body) === tasks) release(DONE);
    return allAsked;
  };
  const usage = await withSite(script, (site) =>
    withDaemon(site, async ({ client, dispatch }) => {
      const started = [];
      while (started.length < tasks) started.push(await dispatch("Read every file."));
      for (const task of started) await reach(client, task, "waiting_review");
    }),
  );
  assert.equal(lastRequests.length, tasks);
  for (const results of lastRequests.map(resultsOf)) {
    assert(results.length === turns && results.every((text, turn) => text.includes(fileStart(turn))), results[0]);
  }
  return usage;
}

export async function supervised(options) {
  const { turns } = WORKLOADS.turns;
  const jobs = { daemon: () => runTasks({ tasks: 1, turns }), ...clientJobs(options.peers, WORKLOADS.turns, options) };
  const figures = summarise(await interleave(options.rounds, jobs));
  const measure = `Supervised task of ${turns} turns, CPU`;
  const peer = bestPeer(figures, "cpuMs");
  const { cpuMs } = figures.daemon;
  return { targets: [peer ? ratioRow(measure, cpuMs, peer, 0.8) : [measure, amount(cpuMs, "ms"), "", "", "", ""]] };
}

export async function crowd() {
  const { peakMb } = await runTasks(CROWD);
  const measure = `${CROWD.tasks} native tasks at once, peak memory`;
  const met = verdict(peakMb < CROWD_LIMIT_MB);
  return { targets: [[measure, amount(peakMb, "MB"), "", "", `under ${CROWD_LIMIT_MB} MB`, met]] };
}

// What a proof and the merge queue add to a typical fix: one changed function with a new test.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DONE, git, reach, withDaemon, withSite } from "../daemon.mjs";
import { amount, interleave, median, medians, verdict } from "../figures.mjs";
import { countResults } from "../model-server.mjs";
import { pathOf } from "../processes.mjs";

const MAX_ADDED_RUNS = 3;
const CHECK_SECONDS = 2;
const MAX_OWN_SHARE = 0.1;
const HEAD = 'import assert from "node:assert";\nimport test from "node:test";\nimport { abs } from "./abs.mjs";\n';
const OLD_TESTS = `${HEAD}test("positive", () => assert.equal(abs(2), 2));\n`;
const FIX = {
  "abs.mjs": "export const abs = (n) => Math.abs(n);\n",
  "abs.test.mjs": `${OLD_TESTS}test("negative", () => assert.equal(abs(-7), 7));\n`,
};

const script = (body) =>
  countResults(body) > 0
    ? DONE
    : { calls: Object.entries(FIX).map(([path, content]) => ({ name: "write_file", args: { path, content } })) };

function makeProject(repository, log, { check, setup }) {
  const manifest = { name: "bench", scripts: { postinstall: `echo install >> ${log}` } };
  const files = {
    "abs.mjs": "export const abs = (n) => n;\n",
    "abs.test.mjs": OLD_TESTS,
    "package.json": JSON.stringify(manifest),
    "package-lock.json": JSON.stringify({ name: "bench", lockfileVersion: 3, packages: { "": { name: "bench" } } }),
    ".baton/config.yaml": JSON.stringify({
      workspace: { setup },
      checks: [`echo check >> ${log}; ${check}`],
    }),
  };
  mkdirSync(join(repository, ".baton"));
  for (const [path, text] of Object.entries(files)) writeFileSync(join(repository, path), text);
  git(repository, "add", ".");
  git(repository, "commit", "--message=Add abs");
}

const requestIn = ({ repository, baseUrl }) => ({
  prompt: "Fix abs.",
  repository,
  model: "openai-compatible/bench",
  baseUrl,
  trust: true,
});
const linesOf = (file) => readFileSync(file, "utf8").split("\n").filter(Boolean);

export async function proof({ rounds }) {
  const { off, report } = await withSite(script, ({ repository, baseUrl, home }) =>
    withDaemon({ repository, baseUrl, home }, async ({ client }) => {
      const log = join(home, "runs.log");
      makeProject(repository, log, { check: "node --test", setup: "npm ci --offline --no-audit" });
      const task = (mode) => async () => {
        writeFileSync(log, "");
        const request = requestIn({ repository, baseUrl });
        const { evidence } = await reach(client, await client.dispatch({ ...request, proof: mode }), "waiting_review");
        assert.equal(evidence.proof?.grade, mode === "off" ? undefined : "proven");
        const lines = linesOf(log);
        return (word) => lines.filter((line) => line === word).length;
      };
      await task("report")();
      return interleave(rounds, { off: task("off"), report: task("report") });
    }),
  );
  const row = (measure, word, limit) => {
    const [proved, plain] = [report, off].map((samples) => median(samples.map((count) => count(word))));
    const target = limit > 0 ? `at most ${limit} more` : "no more";
    return [measure, String(proved), `with no proof: ${plain}`, "", target, verdict(proved - plain <= limit)];
  };
  return {
    targets: [
      row("A proven fix, runs of the checks", "check", MAX_ADDED_RUNS),
      row("A proven fix, installs", "install", 0),
    ],
  };
}

/** How much of the time between `from` and `to` the spans cover. */
function covered(spans, from, to) {
  let [total, reached] = [0, from];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    total += Math.max(0, Math.min(end, to) - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return total;
}

/** A fix is proven, and then merged into a target that has moved, so that the queue must check it again. */
async function fixAndMerge(site, client) {
  const { home, repository } = site;
  const log = join(home, "runs.log");
  const timed = async (id, first, last) => {
    const entries = await client.log(id);
    const [from, to] = [first, last].map((name) =>
      new Date(entries.findLast(({ type }) => type === name).at).getTime(),
    );
    const runs = linesOf(log).filter((line) => line === "check").length;
    assert(runs > 0);
    writeFileSync(log, "");
    const gits = linesOf(join(home, "git.log")).map((line) => line.split(" ").map(Number));
    const runningMs = covered(
      gits.map(([, started, ended]) => [started, ended]),
      from,
      to,
    );
    const startingMs =
      covered(
        gits.map(([asked, , ended]) => [asked, ended]),
        from,
        to,
      ) - runningMs;
    const othersMs = runs * CHECK_SECONDS * 1000 + runningMs;
    return { ownMs: to - from - othersMs, othersMs, startingMs };
  };
  const { id, evidence } = await reach(client, await client.dispatch(requestIn(site)), "waiting_review");
  assert.equal(evidence.proof.grade, "proven");
  const proving = await timed(id, "committed", "checked");
  writeFileSync(join(repository, "1.txt"), "Moved on.");
  git(repository, "commit", "--all", "--message=Move on");
  await client.done(id, { merge: true });
  return { proving, merging: await timed(id, "merge_queued", "accepted") };
}

export async function overhead({ rounds }) {
  // It takes its time and next to none besides, and fails if the new test meets the old code.
  const check = `sleep ${CHECK_SECONDS}; grep -q Math.abs abs.mjs || ! grep -q negative abs.test.mjs`;
  const probe = ["--require", pathOf("probes/git-times.cjs")];
  const sample = () =>
    withSite(script, (site) => {
      makeProject(site.repository, join(site.home, "runs.log"), { check });
      return withDaemon(site, ({ client }) => fixAndMerge(site, client), probe);
    });
  const { samples } = await interleave(rounds, { samples: sample });
  const row = (where, phase) => {
    const { ownMs, othersMs, startingMs } = medians(samples.map((each) => each[phase]));
    const share = ownMs / othersMs;
    return [
      `baton's own time in ${where}`,
      `${amount(ownMs, "ms")} (starting git: ${amount(startingMs, "ms")})`,
      `checks and git: ${amount(othersMs, "ms")}`,
      `${(share * 100).toFixed(1)}%`,
      `at most ${MAX_OWN_SHARE * 100}%`,
      verdict(share <= MAX_OWN_SHARE),
    ];
  };
  return { targets: [row("a proof", "proving"), row("the merge queue", "merging")] };
}

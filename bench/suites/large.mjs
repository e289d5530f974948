// A one-line task in a large repository, against the bare commands that do the same.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DONE, git, reach, withDaemon, withSite } from "../daemon.mjs";
import { amount, interleave, medians, timeMs, verdict } from "../figures.mjs";
import { countResults } from "../model-server.mjs";
import { BARE_ENV } from "../processes.mjs";

const LARGE = { tracked: 25_000, copied: 15_000, bytes: 1024 };
/** Memory grows with the number of files alone, and empty ones spare the disk some minutes. */
const HUGE = { tracked: 250_000, copied: 150_000, bytes: 0 };
const FILES_IN_A_FOLDER = 20;
const TIME_LIMIT = { times: 1.5, plusMs: 1000 };
const MEMORY_LIMIT_MB = 50;

let edits = 0;
const nextLine = () => `Edit ${++edits}.\n`;
const script = (body) =>
  countResults(body) > 0 ? DONE : { calls: [{ name: "write_file", args: { path: "0.txt", content: nextLine() } }] };

function fill(root, files, bytes) {
  for (let file = 0; file < files; file++) {
    const folder = Math.floor(file / FILES_IN_A_FOLDER);
    const path = join(root, `package-${Math.floor(folder / FILES_IN_A_FOLDER)}`, `module-${folder}`);
    if (file % FILES_IN_A_FOLDER === 0) mkdirSync(path, { recursive: true });
    writeFileSync(join(path, `file-${file}.js`), `// ${file}`.padEnd(bytes, " lorem ipsum").slice(0, bytes));
  }
}

function makeProject(repository, { tracked, copied, bytes }) {
  fill(join(repository, "src"), tracked, bytes);
  fill(join(repository, "deps"), copied, bytes);
  mkdirSync(join(repository, ".baton"));
  writeFileSync(join(repository, ".baton/config.yaml"), "workspace: { copy: [deps] }\n");
  writeFileSync(join(repository, ".gitignore"), "deps/\n");
  git(repository, "config", "gc.auto", "0");
  // Straight into a pack, as in a clone.
  git(repository, "-c", "core.bigFileThreshold=1", "add", ".");
  git(repository, "commit", "--quiet", "--message=Grow");
}

/** What one step wrote would otherwise reach the disk during the next. Files that have not yet are also far quicker to remove. */
const settle = () => execFileSync("sync", { env: BARE_ENV });

async function bare({ home, repository }) {
  const [branch, tree] = [`bare-${edits}`, join(home, "bare")];
  settle();
  const reviewMs = await timeMs(() => {
    git(repository, "worktree", "add", "--quiet", "-b", branch, tree);
    execFileSync("cp", ["-a", join(repository, "deps"), tree], { env: BARE_ENV });
    writeFileSync(join(tree, "0.txt"), nextLine());
    git(tree, "add", "--all");
    git(tree, "commit", "--quiet", "--message=Edit");
  });
  settle();
  const removedMs = await timeMs(() => {
    git(repository, "merge", "--quiet", branch);
    execFileSync("rm", ["-rf", tree], { env: BARE_ENV });
    git(repository, "worktree", "prune");
  });
  return { reviewMs, removedMs };
}

async function task({ repository, baseUrl }, client, flags = {}) {
  const request = { prompt: "Edit a line.", repository, model: "openai-compatible/bench", baseUrl, trust: true };
  let ready;
  settle();
  const reviewMs = await timeMs(async () => {
    ready = await reach(client, await client.dispatch({ ...request, ...flags }), "waiting_review");
  });
  assert(existsSync(join(ready.worktree, "deps/package-0/module-0/file-0.js")));
  settle();
  const removedMs = await timeMs(async () => {
    await client.done(ready.id, { merge: true });
    // The events end once the worktree is gone, which may be later than `done` waits.
    for await (const _ of client.events(ready.id));
  });
  assert(!existsSync(ready.worktree));
  assert.equal(readFileSync(join(repository, "0.txt"), "utf8"), `Edit ${edits}.\n`);
  return { reviewMs, removedMs };
}

const label = ({ tracked }) => `${tracked.toLocaleString("en-US")} files`;

function timeRow(measure, value, floor) {
  const { times, plusMs } = TIME_LIMIT;
  return [
    `${label(LARGE)}: ${measure}`,
    amount(value, "ms"),
    `bare commands: ${amount(floor, "ms")}`,
    `${(value / floor).toFixed(2)}×`,
    `at most ${times}× plus ${plusMs / 1000} s`,
    verdict(value <= floor * times + plusMs),
  ];
}

/** Runs `use` with a daemon, and gives its result with the row for that daemon's memory. */
function inProject(size, use, afterwards) {
  return withSite(script, async (site) => {
    makeProject(site.repository, size);
    const { peakMb: idleMb } = await withDaemon(site, async ({ client }) => void (await client.tasks()));
    const { peakMb, ...result } = await withDaemon(site, ({ client }) => use(site, client));
    const memory = [
      `${label(size)}: the daemon's peak memory`,
      amount(peakMb, "MB"),
      `idle: ${amount(idleMb, "MB")}`,
      "",
      `at most ${MEMORY_LIMIT_MB} MB more`,
      verdict(peakMb - idleMb <= MEMORY_LIMIT_MB),
    ];
    return { ...result, memory, ...(await afterwards?.(site)) };
  });
}

export async function large({ rounds }) {
  const { memory, proved, ...samples } = await inProject(
    LARGE,
    (site, client) => interleave(rounds, { floor: () => bare(site), baton: () => task(site, client) }),
    async (site) => ({
      proved: await withDaemon(site, ({ client }) => task(site, client, { checks: ["test -s 0.txt"] })),
    }),
  );
  const [floor, baton] = [medians(samples.floor), medians(samples.baton)];
  return {
    targets: [
      timeRow("dispatch to review", baton.reviewMs, floor.reviewMs),
      timeRow("`done --merge` to removed", baton.removedMs, floor.removedMs),
      memory,
      [
        `${label(LARGE)}: dispatch to review, with a quick check and its proof`,
        amount(proved.reviewMs, "ms"),
        "",
        "",
        "none",
        "",
      ],
      [`${label(LARGE)}: the daemon's peak memory, with that proof`, amount(proved.peakMb, "MB"), "", "", "none", ""],
    ],
  };
}

export async function huge() {
  return { targets: [(await inProject(HUGE, task)).memory] };
}

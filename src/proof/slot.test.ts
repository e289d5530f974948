import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { scratchFolder } from "../../test/support/repository.js";
import { requirement } from "../../test/support/requirement.js";

// The leader of its session is outside, as under "docker exec", so its processes are in session 0.
const CONTAINER = ["--map-root-user", "--pid", "--fork", "--mount-proc"];
const hasContainer = spawnSync("unshare", [...CONTAINER, "true"]).status === 0;

const TWO_SLOTS = `
import { existsSync } from "node:fs";
import { takeSlot } from "./slot.js";
const take = () => takeSlot(process.argv[2], new AbortController().signal);
console.log([await take(), await take()].map(({ folder }) => existsSync(folder)).join());`;

test.runIf(process.platform === "linux" && requirement(hasContainer, "A pid namespace", 'Allow "unshare -r --pid".'))(
  "in a container, a new checkout does not sweep away one that is in use",
  () => {
    const home = scratchFolder();
    const outfile = join(home, "two-slots.mjs");
    const stdin = { contents: TWO_SLOTS, resolveDir: import.meta.dirname };
    buildSync({ stdin, outfile, bundle: true, platform: "node", format: "esm" });

    expect(execFileSync("unshare", [...CONTAINER, process.execPath, outfile, home]).toString()).toBe("true,true\n");
  },
);

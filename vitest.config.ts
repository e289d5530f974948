import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const LONGEST = /test\/(package|llama\/llama-server|fleet|fleet-failures|agents\/real-agents)\.test\.ts$/;

/** A long suite that started last would leave the other worker idle. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => Number(LONGEST.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  test: {
    include: ["src/**/*.test.ts", "console/**/*.test.ts", "test/**/*.test.ts"],
    globalSetup: ["test/support/build.ts"],
    // Generous, because these limits only catch a hang: no test measures speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Tests wait for git and the disk a third of the time. CI has the heavy suites too, which need the room.
    maxWorkers: process.env.CI ? 2 : 4,
    sequence: { sequencer: LongestFirst },
  },
});

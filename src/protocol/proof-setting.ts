// The declaration of the `proof` setting.
import * as z from "zod";
import { overlay, setting, trustItem, union } from "./declare-setting.js";
import { parseDuration } from "./duration.js";
import { PROOF_MODES } from "./proof.js";
import { duration, innerPath } from "./setting-schemas.js";

const mode = z.enum(PROOF_MODES).describe("report shows doubts; require also blocks on them. Default: report.");
const tests = z.array(innerPath).describe("Globs of test files, beyond the usual names.");
const stored = z.strictObject({ mode, tests, deepMs: z.number().positive().optional() });
const longForm = z
  .strictObject({ mode, tests, deep: duration.describe("Time to spend on undoing each hunk alone.") })
  .partial();
const file = z.union([mode, longForm]);

const spelledOut = (written: z.infer<typeof file> = {}): z.infer<typeof longForm> =>
  typeof written === "string" ? { mode: written } : written;

export const proofSetting = setting(
  stored,
  { mode: "report", tests: [] },
  {
    file,
    legacy: { mode: "off", tests: [] },
    merge(now, written) {
      const { mode, tests, deep } = spelledOut(written);
      const deepMs = deep === undefined ? undefined : parseDuration(deep);
      return overlay(now, { mode, tests: union(now.tests, tests), deepMs });
    },
    trust(written, usersOwn) {
      const { mode, tests, deep } = spelledOut(written);
      const own = spelledOut(usersOwn);
      const weaker = mode && PROOF_MODES.indexOf(mode) < PROOF_MODES.indexOf(own.mode ?? "report");
      const shallower = deep && own.deep && parseDuration(deep) < parseDuration(own.deep);
      return [
        ...(weaker ? trustItem("proof.mode", "weakens the evidence", mode) : []),
        ...trustItem("proof.tests", "says which files are tests", tests),
        ...(shallower ? trustItem("proof.deep", "weakens the evidence", deep) : []),
      ];
    },
    worker: "task",
    secrets: false,
  },
);

// The file of cases that `eval mine` writes and people edit. `schemas/suite.schema.json` is generated from this.
import { stringify } from "yaml";
import * as z from "zod";
import { readTextFile } from "../config/text-file.js";
import { parseYaml } from "../config/yaml-file.js";

const MAX_SUITE_BYTES = 16 * 1024 * 1024;

const text = z.string().regex(/\S/, "must not be blank");
const commit = z.string().regex(/^[0-9a-fA-F]{7,64}$/, "must be the id of a commit");

const suiteCase = z.strictObject({
  commit: commit.describe("Holds the hidden tests. No agent sees it."),
  base: commit.describe("Where the agent starts."),
  prompt: text.describe("All that the agent is told."),
  tests: z.array(z.string()).describe("Tests that the runner must name as passed.").optional(),
  passing: z.int().min(0).describe("The least number of tests that must pass.").optional(),
});

export const suiteSchema = z.strictObject({
  version: z.literal(1).describe("The version of this format."),
  checks: z.array(text).min(1).describe("Commands that must pass under a case's hidden tests."),
  cases: z.array(suiteCase).min(1),
});

export type Suite = z.infer<typeof suiteSchema>;
export type SuiteCase = z.infer<typeof suiteCase>;

/** A wrong file throws an error with its line and column. */
export function readSuite(file: string): Suite {
  return parseYaml(readTextFile(file, MAX_SUITE_BYTES), file, suiteSchema, { scalarsAsText: true });
}

export function suiteText(suite: Suite): string {
  return `# Cases for "baton eval run". Reword a prompt that says too little, or gives the answer away.\n${stringify(suite, { lineWidth: 0 })}`;
}

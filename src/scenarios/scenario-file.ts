import { fileURLToPath } from "node:url";
import { toDotPath } from "zod/v4/core";
import { checkValue } from "../config/schema-problems.js";
import { readTextFile } from "../config/text-file.js";
import { parseYaml } from "../config/yaml-file.js";
import { BatonError } from "../protocol/errors.js";
import type { Scenario } from "../protocol/scenario.js";
import { scenarioSchema } from "./scenario-schema.js";

const MAX_SCENARIO_BYTES = 16 * 1024 * 1024;
const MAX_PROBLEMS_SHOWN = 10;

const files = new WeakMap<Scenario, string>();

/** Reads a YAML or JSON scenario. A wrong file throws an error with its line, its column and the fix. */
export function loadScenario(path: string | URL): Scenario {
  const file = typeof path === "string" ? path : fileURLToPath(path);
  const scenario = parseYaml(readTextFile(file, MAX_SCENARIO_BYTES), file, scenarioSchema, { scalarsAsText: true });
  files.set(scenario, file);
  return scenario;
}

/** The file that `loadScenario` read this from, for errors to name. */
export function fileOf(scenario: Scenario): string | undefined {
  return files.get(scenario);
}

/** The same checks for a scenario that came from no file. */
export function checkScenario(value: unknown): Scenario {
  if (typeof value === "string") {
    throw new BatonError("config", "A scenario is an object, not text. Read a file with loadScenario(path).");
  }
  const result = checkValue(value, scenarioSchema);
  if ("data" in result) return result.data;
  const lines = result.problems
    .toSorted((a, b) => Number(b.atKey) - Number(a.atKey))
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map(({ path, atKey, message }) => `${toDotPath(["scenario", ...(atKey ? path.slice(0, -1) : path)])}: ${message}`);
  throw new BatonError("config", lines.join("\n"));
}

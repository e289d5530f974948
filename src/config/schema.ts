// The schema of a configuration file, built from the settings. `schemas/config.schema.json` is generated from it.
import * as z from "zod";
import { text } from "../protocol/setting-schemas.js";
import { ALL_SETTINGS, type WrittenSettings } from "../protocol/settings.js";

const FORMAT_VERSION = 1;

/** Says what is wrong with a rule, if anything. */
export type RuleCheck = (rule: string) => string | undefined;

export type Config = WrittenSettings & { mcpFile?: string; [key: string]: unknown };

const keys = z
  .strictObject({
    version: z.literal(FORMAT_VERSION, "this baton reads version 1 only. If the file is newer, upgrade baton."),
    ...Object.fromEntries(ALL_SETTINGS.flatMap(({ key, file }) => (file ? [[key, file]] : []))),
    mcpFile: text.describe("A file such as .mcp.json, whose servers are added to `mcpServers`."),
  })
  .partial()
  .meta({ title: "baton configuration" }) as z.ZodType<Config>;

export function configSchema(ruleProblem: RuleCheck = () => undefined): z.ZodType<Config> {
  const checked = keys.superRefine((config, context) => {
    const { mode: _, ...lists } = config.permissions ?? {};
    for (const [list, rules = []] of Object.entries(lists)) {
      for (const [index, rule] of rules.entries()) {
        const message = ruleProblem(rule);
        if (message) context.addIssue({ code: "custom", path: ["permissions", list, index], message });
      }
    }
  });
  return z.preprocess((value) => (isNewer(value) ? { version: value.version } : withoutEmptyKeys(value)), checked);
}

export function configJsonSchema(): object {
  return z.toJSONSchema(keys, { target: "draft-7" });
}

/** For a newer file, report only the version: its unknown keys may be valid in that version. */
function isNewer(value: unknown): value is { version: number } {
  return typeof value === "object" && value !== null && "version" in value && Number(value.version) > FORMAT_VERSION;
}

/** A key whose items are all commented out has the value null. That means "not set". */
export function withoutEmptyKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmptyKeys);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, withoutEmptyKeys(inner) ?? undefined]);
  return Object.fromEntries(entries.filter(([key, inner]) => inner !== undefined || /[:\s]/.test(String(key))));
}

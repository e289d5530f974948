// A task as a fleet's client has resolved it. Workers act on it, so every part is checked and unknown keys are refused.
import * as z from "zod";
import { name, text } from "../protocol/flag-schemas.js";
import { MAX_TEXT_CHARS } from "../protocol/flags.js";
import { ALL_SETTINGS, type Settings, upgradeSettings } from "../protocol/settings.js";
import type { TaskSpec } from "../protocol/task.js";

import { images, issue } from "./bodies.js";

const MAX_LIST_ITEMS = 10_000;

export const commitId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, "must be a commit's full id");

function isBounded(value: unknown): boolean {
  if (typeof value === "string") return value.length <= MAX_TEXT_CHARS && !value.includes("\0");
  const parts = value instanceof Object ? Object.values(value) : [];
  return parts.length <= MAX_LIST_ITEMS && parts.every(isBounded);
}

const UNBOUNDED = `holds a NUL character, over ${MAX_TEXT_CHARS} characters or over ${MAX_LIST_ITEMS} items`;
const fields = ALL_SETTINGS.map(({ name, schema }) => [
  name,
  name === "scenario" ? schema : schema.refine(isBounded, UNBOUNDED),
]);
// A client of an older release sends fewer settings.
const settings = z.preprocess(
  (given) => (given instanceof Object ? upgradeSettings(given) : given),
  z.strictObject(Object.fromEntries(fields)) as z.ZodType as z.ZodType<Settings>,
);

const files = z.array(z.strictObject({ path: name, text })).max(MAX_LIST_ITEMS);

export const specBody: z.ZodType<{ spec: TaskSpec }> = z.strictObject({
  spec: z.strictObject({
    prompt: text,
    repository: name,
    remoteUrl: name,
    target: name.optional(),
    base: commitId,
    branch: name.optional(),
    key: name.optional(),
    after: z.strictObject({ id: name, stack: z.boolean() }).optional(),
    surroundings: z.strictObject({ folder: name, personal: files, uncommitted: files }).partial().optional(),
    images,
    issue,
    settings,
    notes: z.array(text).max(MAX_LIST_ITEMS),
  }),
});

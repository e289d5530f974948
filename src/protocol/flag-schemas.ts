// The zod schemas of request flags, for HTTP bodies, MCP tools and the settings that share a flag's limits.
import * as z from "zod";
import { type FlagTable, type FlagValues, MAX_TEXT_CHARS, type RequestFlag, type ValueOf } from "./flags.js";

import type { Scenario } from "./scenario.js";

export const MAX_NAME_CHARS = 4096;
const MAX_LIST_ITEMS = 1000;

export const text = z
  .string()
  .max(MAX_TEXT_CHARS, `is longer than ${MAX_TEXT_CHARS} characters; put it in a file of the repository and name that`)
  .regex(/\S/, "is empty");
export const withoutNul = z.string().regex(/^[^\0]*$/, "holds a NUL character");
export const name = withoutNul.min(1).max(MAX_NAME_CHARS);
/** `checkScenario` validates the content later, with better messages. */
export const uncheckedScenario = z.custom<Scenario>((value) => typeof value === "object" && value !== null);

const SCHEMAS: { [Type in keyof FlagValues]: z.ZodType<FlagValues[Type]> } = {
  boolean: z.boolean(),
  name,
  names: z.array(name).max(MAX_LIST_ITEMS),
  text,
  texts: z.array(text).max(MAX_LIST_ITEMS),
  textOrEmpty: z.string().max(MAX_TEXT_CHARS),
  url: name,
  count: z.int().min(1),
  dollars: z.number().positive(),
  duration: z.number().positive(),
  scenario: z.union([name.startsWith("/", "must be an absolute path"), uncheckedScenario]),
};

export function flagSchema<Flag extends RequestFlag>({ type, max }: Flag): z.ZodType<ValueOf<Flag["type"]>> {
  const schema: z.ZodType = typeof type === "string" ? SCHEMAS[type] : z.enum(type);
  return (max === undefined ? schema : (schema as z.ZodNumber).max(max)) as z.ZodType<ValueOf<Flag["type"]>>;
}

type Shape<Table extends FlagTable> = { [Key in keyof Table]: z.ZodOptional<z.ZodType<ValueOf<Table[Key]["type"]>>> };

export function flagShape<Table extends FlagTable>(table: Table): Shape<Table> {
  const fields = Object.entries(table).map(([key, flag]) => [key, flagSchema(flag).optional()]);
  return Object.fromEntries(fields);
}

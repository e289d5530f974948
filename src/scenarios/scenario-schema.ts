// The keys of a scenario. `schemas/scenario.schema.json` is generated from this.
import * as z from "zod";
import { type Scenario, TOOLS_VERSION } from "../protocol/scenario.js";

const FORMAT_VERSION = 1;

/** A mapping with just one of these keys. Unlike a union, it can name the nearest key for a misspelt one. */
function oneKeyOf(shape: Record<string, z.ZodType>): z.ZodType {
  const keys = Object.keys(shape).join(", ");
  return z
    .strictObject(shape)
    .partial()
    .refine((value) => Object.values(value).filter((inner) => inner !== undefined).length === 1, {
      message: `write exactly one of: ${keys}.`,
      when: ({ issues }) => issues.length === 0,
    })
    .meta({ minProperties: 1, maxProperties: 1 });
}

function survivesJson(value: unknown): boolean {
  try {
    let finite = true;
    JSON.stringify(value, (_, inner) => {
      if (typeof inner === "number" && !Number.isFinite(inner)) finite = false;
      return inner;
    });
    return finite;
  } catch {
    return false;
  }
}

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const text = z.string();
const filled = text.min(1);
const tokens = z.int().min(0).optional();

const fault = z.union([
  z.enum(["cut", "stall", "malformed", "truncated", "overflow", "error"]),
  z.strictObject({
    status: z.int().min(400).max(599),
    retryAfter: z.number().min(0).optional().describe("In seconds."),
  }),
]);

const call = z.strictObject({
  tool: filled,
  args: z
    .record(text, z.unknown())
    .refine(survivesJson, "JSON cannot hold one of these values. Put it in quotes.")
    .optional(),
  result: text.optional().describe("What the tool gave in an exported or recorded run. A strict script compares it."),
});

const reply = z.strictObject({
  note: text.optional().describe("For the reader. Nothing plays it."),
  after: z.array(filled).optional().describe("In an exported run: the sub-agents that had ended before this reply."),
  expect: text.optional().describe("Must be in what arrived since the last reply."),
  thinking: text.optional(),
  text: text.optional(),
  calls: z.array(call).optional(),
  usage: z
    .strictObject({ input: tokens, output: tokens, cacheRead: tokens, cacheWrite: tokens })
    .optional()
    .describe("Left out, tokens are estimated from the text."),
  faults: z.array(fault).optional().describe("One for each attempt, then the reply itself."),
  delayMs: z.number().min(0).optional().describe("A wait before each attempt."),
});

const conversation = z.strictObject({
  agent: filled.optional().describe('The id of the agent, "root" or "sub-1". Only a model in process knows it.'),
  when: text.optional().describe("Found in the first user message. The first match wins. Left out, it matches all."),
  pattern: filled
    .refine(isPattern, "this is not a regular expression. Put a backslash before a character that is meant literally.")
    .optional()
    .describe("A regular expression that the first user message must match."),
  system: text.optional().describe("Found in the system prompt."),
  inOrder: z.boolean().optional().describe("Each request gets the next reply, whatever its history."),
  replies: z.array(reply),
});

const step = oneKeyOf({
  permission: oneKeyOf({ command: filled, path: filled }),
  question: filled,
  finish: z.strictObject({ ok: z.boolean(), summary: text.optional() }),
});

export const scenarioSchema = z
  .strictObject({
    $schema: text.optional(),
    version: z
      .literal(FORMAT_VERSION, `write ${FORMAT_VERSION}, with no quotes. A later version needs a newer baton.`)
      .optional(),
    toolsVersion: z
      .int()
      .min(1)
      .max(TOOLS_VERSION, "this run was exported by a newer baton. Upgrade baton to play it.")
      .optional()
      .describe("The version of the tools' results in an exported run. Default: 1."),
    conversations: z.array(conversation).optional().describe("Scripts a model."),
    steps: z.array(step).optional().describe("Scripts an executor."),
    prompt: text.optional().describe("The prompt of an exported run."),
    answers: z.array(text).optional().describe("The answers to the questions of an exported run."),
    continues: z.array(text).optional().describe("The later instructions of an exported run."),
  })
  .refine(({ conversations, steps }) => conversations !== undefined || steps !== undefined, {
    message: 'it scripts nothing. Add "conversations" for a model, or "steps" for an executor.',
    when: ({ issues }) => issues.length === 0,
  })
  .meta({ title: "baton scenario" }) as z.ZodType<Scenario>;

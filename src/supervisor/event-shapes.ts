// An executor is third-party code and the journal keeps its events permanently, so each is validated first.
import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { messageOf } from "../protocol/errors.js";
import type { ExecutorEvent, PermissionRequest } from "../protocol/executor.js";

const LATEST_DATE_MS = 8.64e15;
const TYPE_NAMES: Record<string, string> = { boolean: "true or false", array: "a list", object: "an object" };

/** An object whose field `tag` says which of the shapes it has. */
function oneOf<Name extends string>(tag: string, shapes: Record<Name, z.ZodRawShape>): z.ZodType {
  const options = Object.entries<z.ZodRawShape>(shapes).map(([name, to]) =>
    z.object({ ...to, [tag]: z.literal(name) }),
  );
  return z.discriminatedUnion(tag, options as [z.ZodObject], `one of ${Object.keys(shapes).join(", ")}`);
}

const [text, flag, number] = [z.string(), z.boolean(), z.number()];
const typed = z.object({ type: text });
const amounts = { input: number, output: number, cacheRead: number, cacheWrite: number };
const usage = z.object({
  ...amounts,
  totalTokens: number,
  cost: z.object({ ...amounts, total: number }),
  costUnknown: z.literal(true).optional(),
});
const reply = { content: z.array(typed), usage: usage.optional() };
const user = { content: z.union([text, reply.content], "a string or a list of parts") };
const request = oneOf<PermissionRequest["kind"]>("kind", {
  bash: { command: text, cwd: text.optional() },
  read: { paths: z.array(text) },
  edit: { paths: z.array(text), preview: text.optional() },
  mcp: { server: text, tool: text },
  net: { host: text, port: number, addresses: z.array(text).optional(), url: text.optional() },
  other: { title: text },
});

const FIELDS: Record<ExecutorEvent["type"], z.ZodRawShape> = {
  permission: { id: text, request },
  question: { id: text, text, plan: z.literal(true).optional() },
  withdraw: { id: text, reason: text },
  finish: { ok: flag, summary: text, gaveUp: flag.optional() },
  message: { message: oneOf("role", { user, assistant: reply, toolResult: reply }) },
  tool_start: { toolCallId: text, toolName: text },
  goals: { goals: z.array(z.object({ id: text, title: text, status: text })) },
  signal: { signal: z.object({ type: text, data: z.object({}) }), received: flag },
  usage: { usage },
  session: {},
  instructions: { files: z.array(text) },
  notice: { text },
  parked: { until: number.refine((ms) => Math.abs(ms) <= LATEST_DATE_MS, "epoch milliseconds"), reason: text },
  delta: { text },
  idle: {},
};
const EVENTS = new Map(
  Object.entries(FIELDS).map(([type, to]) => [type, z.object({ ...to, traceId: text.optional() })]),
);

/** What is wrong with the event, if anything. An unknown type is ignored rather than refused. */
export function eventProblem(event: ExecutorEvent): string | undefined {
  const shape = EVENTS.get(event?.type);
  const issue = (shape ?? typed).safeParse(event).error?.issues[0];
  if (issue) {
    const wanted =
      issue.code === "invalid_type" ? (TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`) : issue.message;
    return `${toDotPath([shape ? event.type : "event", ...issue.path])} must be ${wanted}`;
  }
  try {
    return shape && event.type !== "delta" ? void JSON.stringify(event) : undefined;
  } catch (error) {
    return `${event.type} must be JSON (${messageOf(error).split("\n")[0]})`;
  }
}

// Validates request bodies, so that routes work with typed values.
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import type { Context } from "hono";
import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import {
  type ContinueRequest,
  type DispatchRequest,
  type IssueRequest,
  MAX_DONE_TASKS,
  type RaceRequest,
  type RemoteDispatchRequest,
  type RetargetRequest,
  type RetryRequest,
} from "../protocol/api.js";
import { BatonError, messageOf } from "../protocol/errors.js";
import { flagShape, MAX_NAME_CHARS, name, text, withoutNul } from "../protocol/flag-schemas.js";
import { CONTINUE_FLAGS, DONE_FLAGS, REPLY_FLAGS, RETRY_FLAGS, TASK_FLAGS } from "../protocol/flags.js";
import { imagePart, MAX_IMAGES } from "../protocol/images.js";
import { MAX_CONTESTANTS, NOT_FOR_RACES } from "../protocol/race.js";
import { COST_GROUPS } from "../protocol/spending.js";

const MAX_PROBLEMS_SHOWN = 5;

/** Expands `~`, because a path typed into the console passes through no shell. */
const checkout = name
  .transform((given) => given.replace(/^~(?=\/|$)/, homedir))
  .refine(isAbsolute, "must be an absolute path, or start with ~/");
const env = z.record(z.string(), withoutNul).optional();
const image = z
  .strictObject({ type: z.literal("image"), data: z.string(), mimeType: z.string() })
  .transform(({ data }, context) => {
    const part = imagePart(Buffer.from(data, "base64"));
    if (typeof part === "string") context.addIssue(part);
    return typeof part === "string" ? z.NEVER : part;
  });
export const images = z.array(image).max(MAX_IMAGES).optional();
export const issue = z
  .strictObject({
    number: z.int().positive(),
    url: z.url({ protocol: /^https?$/ }).max(MAX_NAME_CHARS),
    byStranger: z.boolean().optional(),
    labelledAt: z.int().optional(),
  })
  .optional();
const dispatchFields = z.strictObject({
  ...flagShape(TASK_FLAGS),
  prompt: text,
  images,
  issue,
  target: name.optional(),
  repository: checkout,
  env,
});

export const dispatchBody: z.ZodType<DispatchRequest> = dispatchFields;
export const remoteDispatchBody: z.ZodType<RemoteDispatchRequest> = dispatchFields
  .omit({ repository: true, env: true, scenario: true })
  .extend({ remoteUrl: name });
export const raceBody: z.ZodType<RaceRequest> = dispatchFields
  .omit(NOT_FOR_RACES)
  .extend({ with: z.array(name).min(2).max(MAX_CONTESTANTS) });
export const issueBody: z.ZodType<IssueRequest> = z.strictObject({
  repository: checkout,
  issue: name,
  prompt: text.optional(),
  trust: z.boolean().optional(),
  env,
});
export const continueBody: z.ZodType<ContinueRequest> = z.strictObject({
  ...flagShape(CONTINUE_FLAGS),
  text,
  images,
  env,
});
export const retryBody: z.ZodType<RetryRequest> = z.strictObject({ ...flagShape(RETRY_FLAGS), env });
const isTimeZone = (timeZone: string): boolean => {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
};
export const costQuery = z.object({
  by: z.enum(COST_GROUPS).optional(),
  since: z.coerce.number().min(0).optional(),
  timeZone: z.string().refine(isTimeZone, "must name a time zone, such as Europe/Oslo").optional(),
});
export const steerBody = z.strictObject({ text });
export const revokeBody = z.strictObject({ rule: text });
export const envBody = z.strictObject({ env });
export const syncBody = z.strictObject({ onto: name.optional(), env });
export const retargetBody: z.ZodType<RetargetRequest> = z.strictObject({
  repository: checkout.optional(),
  target: name,
});
export const pullRequestBody = z.strictObject({ draft: z.boolean().optional(), env });
export const doneBody = z.strictObject({ ...flagShape(DONE_FLAGS), env });
export const doneAllBody = doneBody.extend({ ids: z.array(name).min(1).max(MAX_DONE_TASKS) });

export const replyBody = z
  .strictObject({ ...flagShape(REPLY_FLAGS), env })
  .refine(
    (body) => [body.approve, body.deny, body.answer].filter(Boolean).length === 1,
    "give one of approve, deny and answer",
  )
  .refine((body) => !body.always || body.approve, "always goes with approve")
  .refine((body) => body.always || (body.rule ?? body.scope) === undefined, "rule and scope go with always")
  .transform(({ approve, always, rule, scope, reason, answer, env }) => {
    if (answer !== undefined) return { env, reply: { answer } };
    return { env, reply: approve ? ({ approve, always, rule, scope } as const) : ({ deny: true, reason } as const) };
  });

export function check<T>(value: unknown, schema: z.ZodType<T>): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map((issue) => `${toDotPath(issue.path) || "body"}: ${issue.message}`.slice(0, MAX_NAME_CHARS));
  throw new BatonError("usage", `The request is not valid. ${problems.join("; ")}.`);
}

export async function readJson(context: Context): Promise<unknown> {
  const body = await context.req.text();
  try {
    return body.trim() === "" ? {} : JSON.parse(body);
  } catch (error) {
    throw new BatonError("usage", `The request's body is not JSON: ${messageOf(error)}.`);
  }
}

export async function readBody<T>(context: Context, schema: z.ZodType<T>): Promise<T> {
  return check(await readJson(context), schema);
}

export function wholeNumber(context: Context, parameter: string): number | undefined {
  const value = context.req.query(parameter);
  if (value === undefined) return undefined;
  if (/^\d{1,15}$/.test(value)) return Number(value);
  throw new BatonError("usage", `The parameter "${parameter}" must be a whole number.`);
}

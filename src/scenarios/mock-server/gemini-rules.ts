import * as z from "zod";
import { Refusal, shaped, verify } from "./wire.js";

// What Google documents for calls that Gemini did not make. The field holds bytes, so clients may encode them.
const STAND_IN_SIGNATURES = ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"].flatMap(
  (text) => [text, btoa(text)],
);

const SCHEMA_KEYS = new Set(
  `anyOf default description enum example format items maximum maxItems maxLength maxProperties minimum minItems
  minLength minProperties nullable pattern properties propertyOrdering required title type`.split(/\s+/),
);

const mapping = z.record(z.string(), z.unknown());

function camelCase(key: string): string {
  return key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

/** The service takes each field in snake case too, and one item in place of a list. */
function fields<T extends z.ZodRawShape>(shape: T): z.ZodType<z.infer<z.ZodObject<T>>> {
  const renamed = mapping.transform((value): unknown =>
    Object.fromEntries(Object.entries(value).map(([key, inner]) => [camelCase(key), inner])),
  );
  return renamed.pipe(z.object(shape) as z.ZodType<z.infer<z.ZodObject<T>>>);
}

function list<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((value) => (value === undefined || Array.isArray(value) ? value : [value]), z.array(item));
}

const part = fields({
  text: z.string().optional(),
  thoughtSignature: z.string().nullish(),
  inlineData: fields({
    mimeType: z.string().refine((type) => type !== "image/gif", "Unsupported MIME type: image/gif"),
  }).optional(),
  functionCall: z.object({ name: z.string().min(1), args: mapping.nullish() }).optional(),
  functionResponse: z.object({ id: z.string().nullish(), name: z.string().min(1), response: mapping }).optional(),
});

const content = z.object({ role: z.enum(["user", "model", "function", "tool"]).default("user"), parts: list(part) });
const declaration = z.object({ name: z.string().regex(/^[a-zA-Z_][\w.:-]{0,127}$/), parameters: mapping.nullish() });

const request = z.object({
  contents: list(content),
  tools: list(fields({ functionDeclarations: list(declaration).nullish() })).nullish(),
});

export type Content = z.infer<typeof content>;

/** The contents of a request, if the service would take it. Neighbouring contents of the model are one turn. */
export function acceptContents(body: unknown, model: string, unchecked = false): Content[] {
  const { contents, tools } = shaped(request, body);
  if (contents.length === 0) throw new Refusal("* GenerateContentRequest.contents: contents is not specified");
  for (const { name, parameters } of tools?.flatMap((tool) => tool.functionDeclarations ?? []) ?? []) {
    if (!unchecked) checkSchema(parameters, `${name}.parameters`);
  }
  const turns: Content[] = [];
  for (const [index, { role, parts }] of contents.entries()) {
    if (parts.length === 0) {
      throw new Refusal(`* GenerateContentRequest.contents[${index}].parts: contents.parts must not be empty.`);
    }
    const last = turns.at(-1);
    if (role === "model" && last?.role === "model") for (const next of parts) last.parts.push(next);
    else turns.push({ role, parts });
  }
  if (unchecked) return turns;
  checkPairs(turns);
  checkSignatures(turns, !/gemini-[12]\./.test(model));
  return turns;
}

/** `parameters` takes a subset of OpenAPI. Whole JSON Schema belongs in `parametersJsonSchema`. */
function checkSchema(schema: unknown, at: string): void {
  if (typeof schema !== "object" || schema === null) return;
  for (const [key, value] of Object.entries(schema)) {
    const name = camelCase(key);
    if (!SCHEMA_KEYS.has(name)) {
      throw new Refusal(`Invalid JSON payload received. Unknown name "${key}" at '${at}': Cannot find field.`);
    }
    if (name === "items") checkSchema(value, `${at}.items`);
    if (name === "properties" || name === "anyOf") {
      for (const [member, inner] of Object.entries(value ?? {})) checkSchema(inner, `${at}.${name}.${member}`);
    }
  }
}

function checkPairs(turns: Content[]): void {
  const count = (turn: Content | undefined, kind: "functionCall" | "functionResponse"): number =>
    turn?.parts.filter((inner) => inner[kind]).length ?? 0;
  if (count(turns[0], "functionCall") > 0) {
    throw new Refusal(
      "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
    );
  }
  for (let index = 0; index <= turns.length; index++) {
    const calls = count(turns[index - 1], "functionCall");
    if (calls === count(turns[index], "functionResponse")) continue;
    throw new Refusal(
      calls === 0
        ? "Please ensure that function response turn comes immediately after a function call turn."
        : "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.",
    );
  }
}

/** From Gemini 3 on, the first call of each step since the user last spoke needs its signature. */
function checkSignatures(turns: Content[], required: boolean): void {
  const spoke = turns.findLastIndex(({ role, parts }) => role !== "model" && parts.some(({ text }) => text));
  for (const [index, { parts }] of turns.entries()) {
    for (const { thoughtSignature: signature } of parts) {
      if (signature && !STAND_IN_SIGNATURES.includes(signature) && !verify("google-generative-ai", signature)) {
        throw new Refusal("Corrupted thought signature.");
      }
    }
    const first = parts.find(({ functionCall }) => functionCall);
    if (required && index > spoke && first && !first.thoughtSignature) {
      throw new Refusal(
        `Function call is missing a thought_signature in functionCall parts. Additional data, function call \`${first.functionCall?.name}\`, position ${index + 1}.`,
      );
    }
  }
}

// The schemas of the values that settings are made of, with messages for the person who wrote the file.
import * as z from "zod";
import { parseDuration } from "./duration.js";
import { messageOf } from "./errors.js";

function checkedText(problemOf: (value: string) => string | undefined): z.ZodString {
  return z.string().superRefine((value, context) => {
    const message = problemOf(value);
    if (message) context.addIssue({ code: "custom", message });
  });
}

function durationProblem(value: string): string | undefined {
  try {
    parseDuration(value);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

// Pasted text often has curly quotes or no-break spaces, which YAML and shells treat as ordinary characters.
function pastingProblem(value: string): string | undefined {
  if (/^[“”„‘’]/.test(value)) return "it starts with a typographic quote. Use straight quotes.";
  return value.includes("\u00a0") ? "it contains a no-break space. Type a plain one." : undefined;
}

export const text = checkedText(pastingProblem).regex(/\S/, "it is empty. Fill it in, or remove it.");
export const scalar = z.string().meta({ type: ["string", "number", "boolean"] });
export const duration = checkedText(durationProblem);
export const model = z.string().regex(/^[\w.-]+\/\S/, 'write it as provider/id, such as "openai/gpt-5".');
export const url = z
  .string()
  .regex(/^(https?:\/\/\S|\$\{)/, 'write an address that starts with "http://" or "https://".');
export const name = z.string().regex(/^\w[\w.-]*$/, 'a name has only letters, digits, "_", "." and "-".');
export const variables = z.record(
  z.string().regex(/^[A-Za-z_]\w*$/, 'a variable has only letters, digits and "_".'),
  scalar,
);
export const headers = z.record(z.string().regex(/^[\w.-]+$/, "this is not the name of a header."), scalar);
export const innerPath = checkedText((value) =>
  /^([/~]|$)|(^|\/)\.\.(\/|$)/.test(value) ? 'write a path inside the repository, with no "..".' : undefined,
);

export const program = z.strictObject({ command: text, args: z.array(scalar).optional(), env: variables.optional() });

export const check = z.union([
  text,
  z.strictObject({
    command: text,
    retries: z.int().min(0).max(10).optional().describe("Further runs after a failure. A pass on a retry is flaky."),
    timeout: duration.optional().describe("For each run. Default: 10m."),
  }),
]);

export const agentKind = z.strictObject({
  description: z.string().min(1).describe("Tells the parent agent when to use this kind."),
  systemPrompt: z.string().optional(),
  model: model.optional(),
  tools: z.array(text).optional(),
});

const price = z.number().min(0);
const modelTraits = {
  contextWindow: z.int().positive().describe("In tokens."),
  prices: z
    .strictObject({ input: price, output: price, cacheRead: price.optional(), cacheWrite: price.optional() })
    .describe("US dollars for a million tokens."),
};

export const provider = z
  .strictObject({
    baseUrl: url,
    headers,
    api: z.enum(["openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai"]),
    keyCommand: text.describe("Prints the key. It runs again when the key is refused."),
    ...modelTraits,
    models: z.record(text, z.strictObject(modelTraits).partial()).describe("Prices and sizes, by model id."),
    region: text.describe("For bedrock and vertex."),
    project: text.describe("For vertex."),
    apiVersion: text.describe("For azure. Default: its v1 API."),
    login: z.boolean().describe("Whether a cloud's own log-in may be used. Default: true."),
  })
  .partial();

/** `keyFolder` is where `keyCommand` runs. It follows from the file that names the command. */
export const storedProvider = provider.extend({ keyFolder: z.string().optional() });

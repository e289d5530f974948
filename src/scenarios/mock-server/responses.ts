import * as z from "zod";
import type { HistoryItem } from "../history.js";
import { checkIdLength, openAiError, toolName } from "./openai-errors.js";
import { renderResponse } from "./responses-output.js";
import { partsOf, Refusal, shaped, textsOf, typedFrame, verify, type Wire } from "./wire.js";

const MAX_CALL_ID_CHARACTERS = 64;
const RESPONSES_STORED = 256;
const ID_PREFIXES = new Map([
  ["message", "msg"],
  ["reasoning", "rs"],
  ["function_call", "fc"],
]);

const parts = partsOf(z.object({ type: z.string(), text: z.string().optional() }));

const item = z.object({
  type: z.string().default("message"),
  id: z.string().nullish(),
  role: z.enum(["system", "developer", "user", "assistant"]).optional(),
  content: parts.nullish(),
  call_id: z.string().min(1).nullish(),
  output: z.unknown().optional(),
  encrypted_content: z.string().nullish(),
});

const tool = z.object({ type: z.string(), name: toolName.optional(), parameters: z.unknown().optional() });

const request = z.object({
  model: z.string(),
  input: z.preprocess(
    (input) => (typeof input === "string" ? [{ role: "user", content: input }] : input),
    z.array(item),
  ),
  tools: z.array(tool.extend({ tools: z.array(tool).optional() })).nullish(),
  previous_response_id: z.string().nullish(),
  store: z.boolean().nullish(),
  stream: z.boolean().nullish(),
});

type Item = z.infer<typeof item>;

/** Unlike the other APIs, this one lets a request refer to an earlier response, so each server has its own. */
export function responses(): Wire {
  const stored = new Map<string, Item[]>();
  return {
    api: "openai-responses",
    read({ body, unchecked }) {
      const { model, input, tools, previous_response_id: previous, store, stream } = shaped(request, body);
      const earlier = previous ? stored.get(previous) : [];
      if (!earlier) {
        throw new Refusal(`Previous response with id '${previous}' not found.`, {
          param: "previous_response_id",
          code: "previous_response_not_found",
        });
      }
      const items = [...earlier, ...input.map(resolved)];
      if (!unchecked) {
        for (const { parameters } of tools ?? []) checkPatterns(parameters, "$");
        for (const index of input.keys()) checkItem(input, index, store !== false);
        checkPairs(items);
      }
      return {
        history: historyOf(items),
        stream: stream === true,
        render(answer) {
          const rendering = renderResponse(answer, model, tools ?? []);
          if (store !== false) {
            const { id, output } = rendering.whole;
            stored.delete(id);
            stored.set(id, [...items, ...z.array(item).parse(output)]);
            if (stored.size > RESPONSES_STORED) stored.delete(stored.keys().next().value as string);
          }
          return rendering;
        },
      };
    },
    errorBody: openAiError,
    overflow: () =>
      new Refusal("Your input exceeds the context window of this model. Please adjust your input and try again.", {
        param: "input",
        code: "context_length_exceeded",
      }),
    streamError: typedFrame("response.failed", {
      response: {
        id: "resp_failed",
        object: "response",
        status: "failed",
        output: [],
        error: { code: "server_error", message: "An error occurred while processing your request." },
      },
    }),
  };
}

function checkPatterns(schema: unknown, at: string): void {
  if (typeof schema !== "object" || schema === null) return;
  for (const [key, value] of Object.entries(schema)) {
    if (key === "pattern" && typeof value === "string" && /\(\?<?[=!]/.test(value)) {
      throw new Refusal(`Invalid JSON schema: regex lookaround is not supported. Found at ${at}.pattern.`, {
        param: "tools",
        code: "invalid_json_schema",
      });
    }
    checkPatterns(value, `${at}.${key}`);
  }
}

function checkItem(input: Item[], index: number, store: boolean): void {
  const { type, id, role, call_id, encrypted_content } = input[index] as Item;
  const at = `input[${index}]`;
  const missing = (field: string): Refusal =>
    new Refusal(`Missing required parameter: '${at}.${field}'.`, { param: `${at}.${field}` });
  if (type === "message" && !role) throw missing("role");
  if (/^(function|custom_tool)_call/.test(type) && !call_id) throw missing("call_id");
  checkIdLength(call_id ?? "", MAX_CALL_ID_CHARACTERS, `${at}.call_id`);
  const prefix = ID_PREFIXES.get(type);
  if (id && prefix && !id.startsWith(prefix)) {
    throw new Refusal(`Invalid '${at}.id': '${id}'. Expected an ID that begins with '${prefix}'.`, {
      param: `${at}.id`,
    });
  }
  if (!store && (type === "item_reference" || (type === "reasoning" && id && !encrypted_content))) {
    throw new Refusal(
      `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false. Try again with \`store\` set to true, or remove this item from your input.`,
      { status: 404, param: "input" },
    );
  }
  if (type !== "reasoning") return;
  if (encrypted_content && !verify("openai-responses", encrypted_content)) {
    throw new Refusal(`The encrypted content for item ${id ?? at} could not be verified.`, {
      code: "invalid_encrypted_content",
    });
  }
  const next = input[index + 1];
  if (id && !(next && isFromModel(next))) {
    throw new Refusal(`Item '${id}' of type 'reasoning' was provided without its required following item.`, {
      param: "input",
    });
  }
}

/** The id of one of this server's calls holds its call id, so a reference to it needs no store. */
function resolved(entry: Item): Item {
  const call = entry.type === "item_reference" && /^(?:fc|ctc)_(.+)/.exec(entry.id ?? "");
  return call ? { type: "function_call", call_id: `call_${call[1]}` } : entry;
}

function checkPairs(items: Item[]): void {
  const called = new Set<string>();
  const answered = new Set<string>();
  for (const { type, call_id } of items) {
    if (!call_id) continue;
    (type.endsWith("_output") ? answered : called).add(call_id);
    if (!called.has(call_id)) {
      throw new Refusal(`No tool call found for function call output with call_id ${call_id}.`, { param: "input" });
    }
  }
  for (const id of called) {
    if (!answered.has(id)) throw new Refusal(`No tool output found for function call ${id}.`, { param: "input" });
  }
}

function isFromModel({ type, role }: Item): boolean {
  return role === "assistant" || type === "reasoning" || type === "item_reference" || type.endsWith("_call");
}

/** A reply is a run of the model's items, except that some clients put each call's output right behind it. */
function historyOf(items: Item[]): HistoryItem[] {
  const history: HistoryItem[] = [];
  let lastAnswerId: string | undefined;
  for (const entry of items) {
    if (isFromModel(entry)) {
      const answerId = /^call_([0-9a-f]{8}_\d+)_\d+$/.exec(entry.call_id ?? "")?.[1];
      const sameReply = history.at(-1)?.role === "assistant" || (answerId !== undefined && answerId === lastAnswerId);
      if (!sameReply) history.push({ role: "assistant" });
      lastAnswerId = answerId;
    } else if (entry.role === "user") {
      for (const text of textsOf(entry.content)) history.push({ role: "user", text });
    } else if (entry.type.endsWith("_output")) {
      history.push({ role: "tool", text: textsOf(parts.safeParse(entry.output).data).join("\n"), id: entry.call_id });
    }
  }
  return history;
}

import * as z from "zod";
import type { HistoryItem } from "../history.js";
import { type Answer, deltasOf } from "../script.js";
import { checkIdLength, openAiError, toolName } from "./openai-errors.js";
import { type Frame, partsOf, promptTokens, Refusal, type Rendering, shaped, textsOf, type Wire } from "./wire.js";

const MAX_CALL_ID_CHARACTERS = 40;
const FINISH_REASONS = { stop: "stop", toolUse: "tool_calls", length: "length" };

const call = z.object({
  id: z.string().min(1),
  function: z.object({ name: toolName, arguments: z.string() }).optional(),
});

const message = z.object({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: partsOf(z.object({ type: z.string(), text: z.string().optional() })).nullish(),
  tool_calls: z.array(call).min(1).nullish(),
  tool_call_id: z.string().nullish(),
});

const request = z.object({
  model: z.string(),
  messages: z.array(message).min(1),
  tools: z.array(z.object({ type: z.string(), function: z.object({ name: toolName }).optional() })).nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
});

type Message = z.infer<typeof message>;

export const chatCompletions: Wire = {
  api: "openai-completions",
  read({ body, unchecked }) {
    const { model, messages, stream, stream_options } = shaped(request, body);
    if (!unchecked) checkMessages(messages);
    return {
      history: messages.flatMap(itemsOf),
      stream: stream === true,
      render: (answer) => render(answer, model, stream_options?.include_usage === true),
    };
  },
  errorBody: openAiError,
  overflow: () =>
    new Refusal(
      "This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens. Please reduce the length of the messages.",
      { param: "messages", code: "context_length_exceeded" },
    ),
  streamError: {
    data: openAiError(new Refusal("The server had an error while processing your request.", { status: 500 })),
  },
};

function checkMessages(messages: Message[]): void {
  const open = new Set<string>();
  const checkAnswered = (): void => {
    if (open.size === 0) return;
    throw new Refusal(
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${[...open].join(", ")}`,
      { param: "messages" },
    );
  };
  for (const [index, { role, content, tool_calls, tool_call_id }] of messages.entries()) {
    const at = `messages[${index}]`;
    if (!content && !tool_calls) {
      throw new Refusal("Invalid value for 'content': expected a string, got null.", { param: `${at}.content` });
    }
    if (role !== "tool") checkAnswered();
    else if (!open.delete(tool_call_id ?? "")) {
      throw new Refusal(
        "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.",
        { param: `${at}.role` },
      );
    }
    if (role !== "user" && content?.some(({ type }) => type === "image_url")) {
      throw new Refusal(`Invalid '${at}'. Image URLs are only allowed for messages with role 'user'.`, { param: at });
    }
    for (const [place, { id }] of (tool_calls ?? []).entries()) {
      checkIdLength(id, MAX_CALL_ID_CHARACTERS, `${at}.tool_calls[${place}].id`);
      open.add(id);
    }
  }
  checkAnswered();
}

function itemsOf({ role, content, tool_call_id: id }: Message): HistoryItem[] {
  if (role === "assistant") return [{ role }];
  if (role === "tool") return [{ role, text: textsOf(content).join("\n"), id }];
  return role === "user" ? textsOf(content).map((text) => ({ role, text })) : [];
}

function render(answer: Answer, model: string, streamsUsage: boolean): Rendering {
  const head = { id: `chatcmpl-${answer.id}`, created: Math.floor(Date.now() / 1000), model };
  const finishReason = FINISH_REASONS[answer.stopReason];
  const usage = {
    prompt_tokens: promptTokens(answer),
    completion_tokens: answer.usage.output,
    total_tokens: promptTokens(answer) + answer.usage.output,
    prompt_tokens_details: { cached_tokens: answer.usage.cacheRead, cache_write_tokens: answer.usage.cacheWrite },
  };
  const calls = answer.calls.map(({ id, name, json }) => ({
    id,
    type: "function",
    function: { name, arguments: json },
  }));
  const message = {
    role: "assistant",
    content: answer.text || (calls.length > 0 ? null : ""),
    refusal: null,
    ...(answer.thinking && { reasoning_content: answer.thinking }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
  const chunk = (fields: object): Frame => ({ data: { ...head, object: "chat.completion.chunk", ...fields } });
  const delta = (fields: object, reason: string | null = null): Frame =>
    chunk({ choices: [{ index: 0, delta: fields, logprobs: null, finish_reason: reason }] });
  return {
    whole: {
      ...head,
      object: "chat.completion",
      choices: [{ index: 0, message, logprobs: null, finish_reason: finishReason }],
      usage,
    },
    content: [
      delta({ role: "assistant", content: "" }),
      ...deltasOf(answer.thinking).map((piece) => delta({ reasoning_content: piece })),
      ...deltasOf(answer.text).map((piece) => delta({ content: piece })),
      ...answer.calls.flatMap(({ id, name, json }, index) => [
        delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        ...deltasOf(json).map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
    ],
    ending: [delta({}, finishReason), ...(streamsUsage ? [chunk({ choices: [], usage })] : []), { data: "[DONE]" }],
  };
}

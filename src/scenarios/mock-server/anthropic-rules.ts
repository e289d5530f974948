import * as z from "zod";
import { bindings, isClaudeFrom } from "./claude-models.js";
import { partsOf, Refusal, shaped, verify, type WireRequest } from "./wire.js";

const MAX_CACHE_MARKS = 4;
const MIN_THINKING_TOKENS = 1024;

const callId = z.string().regex(/^[a-zA-Z0-9_-]+$/, "String should match pattern '^[a-zA-Z0-9_-]+$'");
const cacheable = z.object({ cache_control: z.unknown().optional() });
const plainBlock = cacheable.extend({ type: z.string(), text: z.string().optional() });

const block = plainBlock.extend({
  id: callId.optional(),
  input: z.record(z.string(), z.unknown()).optional(),
  tool_use_id: callId.optional(),
  content: z.unknown().optional(),
  is_error: z.boolean().nullish(),
  thinking: z.string().optional(),
  signature: z.string().optional(),
});

const request = z.object({
  model: z.string(),
  max_tokens: z.int().min(1),
  system: z.union([z.string(), z.array(plainBlock)]).nullish(),
  messages: z.array(z.object({ role: z.enum(["user", "assistant", "system"]), content: partsOf(block) })).min(1),
  tools: z
    .array(
      cacheable.extend({
        name: z
          .string()
          .regex(/^[a-zA-Z0-9_-]{1,128}$/)
          .optional(),
        description: z.string().optional(),
        input_schema: z.record(z.string(), z.unknown()).optional(),
      }),
    )
    .nullish(),
  thinking: z
    .object({
      type: z.string(),
      budget_tokens: z.int().min(MIN_THINKING_TOKENS).optional(),
      block_binding: z.object({ prefix_mismatch_behavior: z.string().nullish() }).nullish(),
    })
    .nullish(),
  temperature: z.number().nullish(),
  stream: z.boolean().nullish(),
});

type Request = z.infer<typeof request>;
type Block = z.infer<typeof block>;

/** A request to the Messages API, if the service would take it, and what the reply's thinking is bound to. */
export function acceptMessages({ body, headers, unchecked }: WireRequest): Request & { binding: string } {
  const accepted = shaped(request, body);
  if (unchecked) return { ...accepted, binding: "" };
  const { messages, tools, thinking, temperature, max_tokens } = accepted;
  const system = Array.isArray(accepted.system) ? accepted.system : [];
  for (const part of system) checkText(part, "system");
  for (const [index, { content }] of messages.entries()) {
    if (content.length === 0) throw new Refusal(`messages.${index}: all messages must have non-empty content`);
    for (const [place, part] of content.entries()) checkBlock(part, `messages.${index}.content.${place}`);
  }
  checkPairs(messages);
  checkModel(accepted);
  const binding = checkSignatures(accepted);
  for (const [index, { input_schema: schema }] of (tools ?? []).entries()) {
    if (schema?.oneOf || schema?.allOf || schema?.anyOf) {
      throw new Refusal(
        `tools.${index}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`,
      );
    }
  }

  const marks = [...(tools ?? []), ...system, ...messages.flatMap(({ content }) => content)].filter(
    ({ cache_control }) => cache_control,
  ).length;
  if (marks > MAX_CACHE_MARKS) {
    throw new Refusal(`A maximum of ${MAX_CACHE_MARKS} blocks with cache_control may be provided. Found ${marks}.`);
  }
  if (thinking && thinking.type !== "disabled" && (temperature ?? 1) !== 1) {
    throw new Refusal("`temperature` may only be set to 1 when thinking is enabled.");
  }
  if ((thinking?.budget_tokens ?? 0) >= max_tokens && !headers["anthropic-beta"]?.includes("interleaved-thinking")) {
    throw new Refusal("`max_tokens` must be greater than `thinking.budget_tokens`.");
  }
  return { ...accepted, binding };
}

function checkModel({ model, thinking, temperature, messages }: Request): void {
  if (isClaudeFrom(4.6, model) && messages.at(-1)?.role === "assistant") {
    throw new Refusal("This model does not support assistant message prefill.");
  }
  if (!isClaudeFrom(4.7, model)) return;
  if (thinking?.type === "enabled") throw new Refusal('"thinking.type.enabled" is not supported for this model.');
  if ((temperature ?? 1) !== 1) throw new Refusal("`temperature` is deprecated for this model.");
}

/** Gives the binding of the reply. */
function checkSignatures(accepted: Request): string {
  const bound = bindings(accepted);
  const dropsStale = accepted.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";
  for (const [index, { content }] of accepted.messages.entries()) {
    for (const [place, { type, signature, thinking = "" }] of content.entries()) {
      if (type !== "thinking") continue;
      const at = `messages.${index}.content.${place}`;
      if (signature === undefined) throw new Refusal(`${at}.thinking.signature: Field required`);
      const holds = (binding = ""): boolean => verify("anthropic-messages", signature, binding + thinking);
      if (dropsStale || holds(bound[index]) || holds()) continue;
      const why = bound[index]
        ? '. The block is bound to a different conversation. Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
        : "";
      throw new Refusal(`${at}: Invalid \`signature\` in \`thinking\` block${why}`);
    }
  }
  return bound.at(-1) ?? "";
}

/** The blocks inside a tool result. */
export function resultBlocks({ content }: Block): z.infer<typeof plainBlock>[] {
  return content ? shaped(partsOf(plainBlock), content, ["tool_result", "content"]) : [];
}

function checkText({ type, text }: Block, at: string): void {
  if (type !== "text") return;
  if (!text) throw new Refusal(`${at}: text content blocks must be non-empty`);
  if (!text.trim()) throw new Refusal(`${at}: text content blocks must contain non-whitespace text`);
}

function checkBlock(part: Block, at: string): void {
  checkText(part, at);
  if (part.type === "tool_use" && !(part.id && part.input)) {
    throw new Refusal(`${at}.tool_use.${part.id ? "input" : "id"}: Field required`);
  }
  if (part.type === "tool_result") {
    const inner = resultBlocks(part);
    if (part.is_error && inner.length === 0) {
      throw new Refusal(`${at}.tool_result: content cannot be empty if \`is_error\` is true`);
    }
    if (inner.some(({ text }) => text === "") && Array.isArray(part.content)) {
      throw new Refusal(`${at}: text content blocks must be non-empty`);
    }
  }
}

/** The service joins neighbouring messages of one role, and wants the results of a turn's calls before all else. */
function checkPairs(messages: Request["messages"]): void {
  const seen = new Set<string>();
  const open = new Set<string>();
  let caller = 0;
  const checkAnswered = (): void => {
    if (open.size === 0) return;
    throw new Refusal(
      `messages.${caller}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${[...open].join(", ")}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`,
    );
  };
  for (const [index, { role, content }] of messages.entries()) {
    if (role === "assistant" && messages[index - 1]?.role !== "assistant") checkAnswered();
    for (const [place, { type, id = "", tool_use_id = "" }] of content.entries()) {
      const at = `messages.${index}.content.${place}`;
      if (type === "tool_use") {
        if (seen.has(id)) throw new Refusal(`${at}: \`tool_use\` ids must be unique`);
        seen.add(id);
        open.add(id);
        caller = index;
      } else if (type !== "tool_result") {
        if (role !== "assistant") checkAnswered();
      } else if (!open.delete(tool_use_id)) {
        throw new Refusal(
          `${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${tool_use_id}. Each \`tool_result\` block must have a corresponding \`tool_use\` block in the previous message.`,
        );
      }
    }
  }
  checkAnswered();
}

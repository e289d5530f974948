import { expect, test } from "vitest";
import { parseContestant } from "./contestant.js";

test.each([
  ["codex", { executor: "codex" }],
  ["ollama/qwen3:8b", { executor: "native", model: "ollama/qwen3:8b" }],
  ["openrouter/lab/big:free", { executor: "native", model: "openrouter/lab/big:free" }],
  ["opencode:ollama/qwen3:8b", { executor: "opencode", model: "ollama/qwen3:8b" }],
])("%s is a contestant", (text, contestant) => {
  expect(parseContestant(text)).toEqual({ ...contestant, fallback: [] });
});

test.each(["", "codex:", "codex:big", "/big", "lab/", ":lab/big", "two words"])(
  "%j is refused with the forms",
  (text) => {
    expect(() => parseContestant(text)).toThrow("Give PROVIDER/ID, EXECUTOR or EXECUTOR:PROVIDER/ID");
  },
);

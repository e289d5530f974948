// Who takes part in a race or an evaluation.
import { BatonError } from "./errors.js";

/** The flags of a task that choose its agent. Without `model`, the executor uses the one that it would anyway. */
export interface Contestant {
  executor: string;
  model?: string;
  /** Replaces the setting: the work of a stand-in would be credited to the contestant. */
  fallback: [];
}

/** Reads `PROVIDER/ID`, `EXECUTOR` or `EXECUTOR:PROVIDER/ID`. An id may hold colons and slashes, as in ollama/qwen3:8b. */
export function parseContestant(text: string): Contestant {
  const trimmed = text.trim();
  if (/^[^\s:/]+$/.test(trimmed)) return { executor: trimmed, fallback: [] };
  const [, executor = "native", model] = /^(?:([^\s:/]+):)?([^\s:/]+\/\S+)$/.exec(trimmed) ?? [];
  if (model) return { executor, model, fallback: [] };
  const fix = "Give PROVIDER/ID, EXECUTOR or EXECUTOR:PROVIDER/ID, such as ollama/qwen3:8b or codex.";
  throw new BatonError("usage", `"${text}" is not a contestant. ${fix}`);
}

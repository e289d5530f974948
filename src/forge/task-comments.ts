// The keys of the comments that speak for a task. They outlast `prune`, so the watcher reads them too.
import { keyOf } from "./comments.js";
import type { ForgeComment } from "./forge.js";

export interface Speaker {
  id: string;
  /** When the label was set that started it. */
  labelledAt?: number;
}

export function taskKey({ id, labelledAt = 0 }: Speaker, ...subject: (string | number)[]): string {
  return ["task", id, labelledAt, ...subject].join(" ");
}

/** Undefined unless `author` posted it for a task. */
export function spokenFor(comment: ForgeComment, author: string): (Speaker & { subject: string[] }) | undefined {
  const [word, id, at, ...subject] = keyOf(comment, author)?.split(" ") ?? [];
  return word === "task" && id ? { id, labelledAt: Number(at), subject } : undefined;
}

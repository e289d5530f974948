import type { Client } from "../client/connect.js";
import { hasEnded, type Task } from "../protocol/task.js";
import { canAsk, isInForeground } from "./ask.js";
import { Composer } from "./composer.js";
import { type Ending, headerLines, watch } from "./live-view.js";
import { isTerminal, note } from "./output.js";
import { type JsonOption, reportTask, warn } from "./report-task.js";
import { converse } from "./turn-end.js";
import { nextSection } from "./view/report.js";

const EXIT_CODES: Record<Exclude<Ending, "settled">, number> = { keyless: 2, unasked: 3, detached: 130 };

const exitCodeOf = ({ result, state }: Task): number =>
  result?.ok && state !== "failed" && state !== "stopped" ? 0 : 1;

async function follow(
  client: Client,
  start: Task,
  after: number,
  json: boolean | undefined,
  composer?: Composer,
): Promise<number> {
  const { task, ending, told } = await watch(client, start, { after, composer });
  if (ending === "settled") {
    // Redirected output does not include the live view, so repeat the summary there.
    await reportTask(client, task, { json, told: task.result?.ok && !process.stdout.isTTY ? "" : told });
    const next = composer && !hasEnded(task.state) ? await converse(client, task, composer) : undefined;
    if (!next) return exitCodeOf(task);
    return hasEnded(next.state) ? 0 : follow(client, next, task.seq, json, composer);
  }
  if (ending === "keyless") warn(task.problem ?? "The task waits for its key.");
  else if (ending === "unasked") note(`Task ${task.id} waits for an answer, and there is no terminal to ask on.`);
  else note(`Detached. Task ${task.id} goes on.`);
  note(nextSection(task).join("\n"));
  if (json) await reportTask(client, task, { json });
  return EXIT_CODES[ending];
}

/** Watches the task from after that entry, prints how it stands, and gives the exit code. With `talk`, a person can join in. */
export async function followTask(
  client: Client,
  start: Task,
  after: number,
  { json }: JsonOption,
  talk = true,
): Promise<number> {
  note(headerLines(start).join("\n"));
  const isWatched = canAsk() && isTerminal(process.stdout) && !json && !start.unattended && isInForeground();
  const composer = talk && isWatched ? new Composer() : undefined;
  try {
    return await follow(client, start, after, json, composer);
  } finally {
    composer?.release();
    if (composer?.text.trim()) warn(`This was not sent:\n${composer.text}`);
  }
}

import type { DoneOutcome, DoneRequest } from "../../protocol/api.js";
import { colors, note, print, printJson } from "../output.js";
import { type JsonOption, warn } from "../report-task.js";
import { openClient } from "../session.js";
import { warnings } from "../view/report.js";
import { oneLine, shortCommit } from "../view/text.js";

type Options = JsonOption & DoneRequest & { list?: boolean };

export function tell(task: DoneOutcome, json: boolean | undefined): void {
  if (task.error) {
    warn(`${task.id}: ${task.error.message}`);
    return;
  }
  const merged = task.merged ? ` and merged it into ${task.target}, as ${shortCommit(task.merged)}` : "";
  if (!json) print(oneLine(`Accepted task ${task.id}${merged}. Its branch is ${task.branch}.`));
  for (const text of warnings(task)) warn(text);
}

export async function run(ids: string[], { json, list, ...request }: Options): Promise<number> {
  const client = openClient();
  if (list || ids.length > 1) {
    const tasks = await client.doneAll(ids, request);
    if (json) printJson(tasks);
    for (const task of tasks) tell(task, json);
    return tasks.some(({ error }) => error) ? 1 : 0;
  }
  const before = await client.task(ids[0] ?? "");
  const rechecked = before.state === "waiting_review" && before.behind && before.evidence?.checks.length;
  if (request.merge && !request.force && rechecked) {
    note(colors.dim(`${oneLine(before.target ?? "")} has moved, so the merged tree must pass the checks first.`));
  }
  const task = await client.done(before.id, request);
  if (json) printJson(task);
  tell(task, json);
  return 0;
}

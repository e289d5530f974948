import { acknowledge, type JsonOption, warn } from "../report-task.js";
import { openClient } from "../session.js";
import { oneLine } from "../view/text.js";

export async function run([id = ""]: string[], options: JsonOption & { draft?: boolean }): Promise<void> {
  const { task, opened, notes } = await openClient().pr(id, { draft: options.draft });
  for (const text of notes) warn(text);
  const sentence = `Task ${task.id}: ${opened ? "opened" : "updated"} ${task.pullRequest?.url}`;
  acknowledge(task, oneLine(sentence), options);
}

import { markdownLines } from "../../forge/markdown.js";
import { print } from "../output.js";
import { changedFiles, type JsonOption, reportTask } from "../report-task.js";
import { openClient } from "../session.js";

export async function run([id = ""]: string[], { markdown, json }: JsonOption & { markdown?: boolean }): Promise<void> {
  const client = openClient();
  const task = await client.task(id);
  if (markdown) print(markdownLines(task, await changedFiles(client, task)).join("\n"));
  else await reportTask(client, task, { json });
}

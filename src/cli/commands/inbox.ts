import { type Attention, needingAttention } from "../../protocol/attention.js";
import { colors, note, print, printJson } from "../output.js";
import { openClient } from "../session.js";
import { gradeLabel } from "../view/proof.js";
import { nextCommands } from "../view/report.js";
import { sizeLabel } from "../view/task-lines.js";
import { columns, commandLines, indented, joined, oneLine } from "../view/text.js";
import { replyCommands, ticketLines } from "../view/tickets.js";

const LABELS: Record<Attention["need"], string> = {
  key: colors.yellow("needs a key"),
  held_up: colors.yellow("stalled"),
  forge: colors.yellow("pull request waits"),
  not_merged: colors.yellow("not merged"),
  failed: colors.red("not ok"),
  doubtful: colors.yellow("doubtful"),
  ready: colors.green("ready"),
};

function attentionLines({ task, need, why }: Attention, width: number): string[] {
  const grade = need === "ready" && task.evidence?.proof && gradeLabel(task.evidence.proof.grade);
  const place = oneLine(task.repository.split("/").at(-1) ?? "");
  return [
    `${colors.bold(task.id)} ${oneLine(task.title, width - task.id.length - 1)}`,
    ...indented([
      joined(LABELS[need], grade, sizeLabel(task), colors.dim(place)),
      ...(why ? [oneLine(why, 2 * width)] : []),
      ...commandLines(
        need === "ready" ? nextCommands(task).slice(-1) : [[`baton show ${task.id}`, "see what it needs"]],
      ),
    ]),
  ];
}

export async function run(_args: string[], { json }: { json?: boolean }): Promise<void> {
  const client = openClient();
  const tickets = await client.inbox();
  if (json) return printJson(tickets);
  const waiting = needingAttention(await client.tasks({ live: true }));
  const blocks = [
    ...tickets.map((ticket) => [...ticketLines(ticket), ...indented(commandLines(replyCommands(ticket)))]),
    ...waiting.map((each) => attentionLines(each, columns(process.stdout))),
  ];
  if (blocks.length === 0) note("Nothing waits for you.");
  else print(blocks.map((lines) => lines.join("\n")).join("\n\n"));
}

import { randomUUID } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import type { Client } from "../../client/connect.js";
import { BatonError } from "../../protocol/errors.js";
import { MAX_CONTESTANTS } from "../../protocol/race.js";
import { mayStillFinish, type Task } from "../../protocol/task.js";
import { submit, type TaskOptions } from "../create-task.js";
import { followRace } from "../follow-race.js";
import { colors, note, print, printJson } from "../output.js";
import { warn } from "../report-task.js";
import { openClient } from "../session.js";
import { cost, sizeLabel } from "../view/task-lines.js";
import { commandLines, indented, joined, linesOf, oneLine } from "../view/text.js";
import { tell } from "./done.js";

type Options = TaskOptions & { with?: string[]; resume?: string };

const MAX_TRIES = 5;
const RETRY_PAUSE_MS = 500;

/** For a request that is safe to repeat: the next try brings back a daemon that died. */
async function despiteCrashes<T>(request: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof BatonError && error.code === "unreachable") || tries === MAX_TRIES) throw error;
      await pause(RETRY_PAUSE_MS);
    }
  }
}

async function enter(client: Client, prompt: string | undefined, given: Options): Promise<Task[]> {
  const { with: names = [], resume, ...options } = given;
  if (resume !== undefined) {
    if (prompt !== undefined || names.length > 0 || Object.keys(options).some((flag) => flag !== "json"))
      throw new BatonError(
        "usage",
        "--resume goes on with a race as it was started. Give it no prompt and only --json.",
      );
    const tasks = (await client.tasks()).filter(({ group }) => group === resume);
    if (tasks.length > 0) return tasks;
    throw new BatonError("not_found", `There is no race ${resume}. "baton show ID --json" names a task's group.`);
  }
  if (names.length < 2 || names.length > MAX_CONTESTANTS)
    throw new BatonError("usage", `A race takes 2 to ${MAX_CONTESTANTS} contestants. Name each with --with.`);
  return submit(prompt, { ...options, key: options.key ?? randomUUID() }, "race", (request) =>
    despiteCrashes(() => client.race({ ...request, with: names })),
  );
}

export async function run([prompt]: string[], options: Options): Promise<number> {
  const client = openClient();
  const entered = await enter(client, prompt, options);
  const group = entered[0]?.group ?? "";
  const resume = `"baton race --resume ${group}"`;
  for (const text of new Set(entered.flatMap(({ notes }) => notes))) warn(text);
  note(oneLine(`Racing ${entered.map(({ id, contestant }) => `${contestant} (${id})`).join(", ")}`));
  const { race } = await despiteCrashes(() => client.spec(entered[0]?.id ?? ""));
  for (const { contestant, reason } of race?.nonStarters ?? []) warn(`${contestant} could not start. ${reason}`);
  note(colors.dim(`If you leave, the tasks go on, and ${resume} ranks them.`));
  const wait = (id: string, signal: AbortSignal): Promise<Task> => despiteCrashes(() => client.wait(id, { signal }));
  const ids = entered.map(({ id }) => id);
  const detach = (): number => {
    note(`Detached. The tasks go on, and ${resume} ranks them.`);
    return 130;
  };
  if (!(await followRace(client, ids, wait))) return detach();

  note(colors.dim("Ranking the results"));
  const result = await despiteCrashes(() => client.rank(group));
  // A winner that conflicts with its target goes back to its agent.
  const settled = await followRace(client, ids, wait, { quiet: true });
  if (!settled) return detach();
  const tasks = result.ranking.map(({ task }) => settled.find(({ id }) => id === task));
  const [winner] = tasks;
  if (options.json) printJson(result);
  else {
    for (const [at, { contestant, why }] of result.ranking.entries()) {
      const task = tasks[at];
      const facts = task ? [task.id, sizeLabel(task), cost(task)] : [];
      const heading = joined(`${at + 1}. ${colors.bold(oneLine(contestant))}`, ...facts);
      print([heading, ...indented(linesOf(why), "   ")].join("\n"));
    }
  }
  if (tasks.some((task) => task && mayStillFinish(task))) {
    note(`The ranking may change: not all have finished. Answer what "baton inbox" lists, then run ${resume}.`);
    return 3;
  }
  const accepted = settled.find(({ state }) => state === "completed");
  if (accepted && accepted !== winner)
    note(oneLine(`The race is over: ${accepted.contestant} (${accepted.id}) was accepted.`));
  if (!winner?.result?.ok || winner.state === "stopped" || winner.state === "failed") return 1;
  if (winner.notMerged) warn(winner.notMerged);
  for (const text of [winner.forgeHeld, winner.forgeProblem?.text]) if (text) warn(text);
  if (winner.state === "completed") tell(winner, options.json);
  else if (winner.pullRequest) note(oneLine(`Task ${winner.id}: opened ${winner.pullRequest.url}`));
  else if (!options.json && winner.result.outcome !== "unchanged") {
    const next = [
      [`baton diff ${winner.id}`, "read the best result"],
      [`baton done ${winner.id} --merge`, "merge it, and stop the others"],
    ];
    print(["", ...commandLines(next)].join("\n"));
  }
  return 0;
}

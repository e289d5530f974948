// One case for one contestant: an ordinary task, with a supervisor and a repository of its own.
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { type Client, connect } from "../client/connect.js";
import { runDaemon } from "../daemon/start.js";
import { removeFolder } from "../process/remove-folder.js";
import { hasEnded, type Task, type TaskSpec } from "../protocol/task.js";
import { copyInto } from "../workspace/copy.js";
import { git } from "../workspace/git.js";
import { redirectEnvironment } from "../workspace/redirect-environment.js";
import { tipOf } from "../workspace/refs.js";
import { type EvaluationContext, judge } from "./hidden-tests.js";
import type { Attempt } from "./report.js";
import type { SuiteCase } from "./suite.js";

const BRANCH = "main";

/** A fetch takes only the objects that the base reaches. A clone, or borrowed objects, would hold the answer. */
async function createRepository(context: EvaluationContext, base: string, destination: string): Promise<void> {
  const { repository, settings, env, signal } = context;
  const path = `${destination}.partial`;
  await removeFolder(path);
  mkdirSync(path, { recursive: true });
  const run = (...args: string[]) => git(path, args, { env, signal, config: { "protocol.version": "2" } });
  await run("init", "--quiet", "--template=", `--object-format=${base.length > 40 ? "sha256" : "sha1"}`);
  await run("symbolic-ref", "HEAD", `refs/heads/${BRANCH}`);
  await run("config", "user.name", "baton");
  await run("config", "user.email", "baton@localhost");
  await run("fetch", "--quiet", "--no-tags", "--update-shallow", repository, base);
  // It names the user's checkout.
  await removeFolder(join(path, ".git", "FETCH_HEAD"));
  await run("reset", "--quiet", "--hard", base);
  const { copy } = settings.workspace;
  if (copy.length > 0) await copyInto({ path, gitDir: join(path, ".git") }, repository, copy);
  renameSync(path, destination);
}

/** The task as it was when it first needed someone. By then it has been stopped, and its work is on its branch. */
async function work(client: Client, spec: TaskSpec, signal: AbortSignal): Promise<Task> {
  const { id } = await client.dispatch({ prompt: spec.prompt, repository: spec.repository, key: spec.key });
  const task = await client.wait(id, { signal });
  signal.throwIfAborted();
  if (task.state === "waiting_review") return task;
  if (!hasEnded(task.state)) await client.stop(id);
  for await (const _ of client.events(id, { signal }));
  signal.throwIfAborted();
  return task;
}

/** After an interruption, the same `folder` continues the same task. The caller removes it. */
export async function attempt(
  context: EvaluationContext,
  contestant: TaskSpec,
  item: SuiteCase,
  folder: string,
): Promise<Attempt> {
  const [home, repository] = [join(folder, "home"), join(folder, "repository")];
  const { commit, base, prompt } = item;
  const hidden = [...context.hidden, context.home];
  const spec = { ...contestant, prompt, repository, base, hidden, target: BRANCH, key: "eval", notes: [] };
  const supervisor = await runDaemon({ home }, { spec });
  try {
    if (!existsSync(repository)) await createRepository(context, base, repository);
    const env = redirectEnvironment(context.env, context.repository, repository);
    const client = connect({ home, env, start: false, actor: "eval" });
    const task = await work(client, spec, context.signal);
    const reviewed = task.state === "waiting_review" ? task.result?.commit : undefined;
    const own = reviewed ?? (await tipOf(repository, task.branch)) ?? base;
    await supervisor.close();
    const why = await judge(context, item, { repository, commit: own });
    const brokeOff = task.result?.outcome === "failed" ? task.result.summary : undefined;
    // After an interruption the task may have been stopped already, which closed its ticket.
    const waitsFor = task.tickets.findLast(({ state }) => state === "pending" || task.state === "stopped")?.summary;
    return {
      commit,
      solved: why === undefined,
      why,
      ok: task.result?.ok === true,
      error: task.reason ?? brokeOff ?? waitsFor ?? task.problem,
      denied: task.unattended?.denied.length || undefined,
      cost: task.usage.cost.total,
      costUnknown: task.costUnknown,
      timeMs: task.workedMs,
    };
  } finally {
    await supervisor.close();
  }
}

// Tells the tasks that come after this one, and the user's `notify`, that it needs someone or is up for review.

import { fetchIn } from "../../http/fetch.js";
import { ProcessScope } from "../../process/scope.js";
import { runShell } from "../../process/shell.js";
import { clip } from "../../protocol/clip.js";
import { expandVariables } from "../../protocol/environment.js";
import { messageOf } from "../../protocol/errors.js";
import type { Alert } from "../../protocol/record.js";
import type { Settings } from "../../protocol/settings.js";
import { view } from "../../task/view.js";
import { commandEnvironmentOf } from "../environments.js";
import { persistently } from "../waiting.js";
import type { EffectContext } from "./context.js";
import { tellFollowers } from "./follow.js";

const NOTIFY_LIMIT_MS = 30_000;
const MAX_ERROR_CHARS = 500;

async function send(
  notify: NonNullable<Settings["notify"]>,
  body: string,
  { core, task, signal }: EffectContext,
): Promise<void> {
  const env = core.environments.of(task.id);
  if ("url" in notify) {
    const response = await fetchIn(env)(expandVariables(notify.url, env), {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
      redirect: "error",
      signal: AbortSignal.any([signal, AbortSignal.timeout(NOTIFY_LIMIT_MS)]),
    }).catch((error: Error) => {
      // The address often holds a secret, and fetch's own message may repeat it.
      throw new Error(
        `Its URL could not be reached (${(error.cause as NodeJS.ErrnoException | undefined)?.code ?? error.name}).`,
      );
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`Its URL answered with status ${response.status}.`);
    return;
  }
  // It runs in the user's checkout, so a relative path never names a file that an agent could edit.
  const cwd = task.spec.remoteUrl === undefined ? task.spec.repository : core.home;
  const scope = new ProcessScope();
  const options = {
    cwd,
    env: commandEnvironmentOf(task, env),
    scope,
    timeoutMs: NOTIFY_LIMIT_MS,
    signal,
    stdin: `${body}\n`,
  };
  const { exitCode, output } = await runShell(notify.command, options).finally(() => scope.end());
  if (exitCode !== 0) throw new Error(`Its command failed with exit code ${exitCode}. ${output.trim()}`);
}

export async function notify(alert: Alert, context: EffectContext): Promise<void> {
  const { core, task, signal, report } = context;
  if (alert.type === "review") await persistently(core.clock, signal, () => tellFollowers(core, task, task.head));
  const { notify } = task.spec.settings;
  const ticket = task.tickets.find(({ id }) => id === alert.ticketId);
  let error: string | undefined;
  // A task that is being merged or published needs nobody. How that ends is another alert.
  const needless = alert.type === "review" && (task.queued || task.merged || task.forge?.due?.auto);
  if (notify && !needless && (!ticket || ticket.state === "pending")) {
    const body = JSON.stringify({ event: alert.type, grade: task.evidence?.proof?.grade, task: view(task), ticket });
    await send(notify, body, context).catch((failure: unknown) => {
      error = clip(messageOf(failure), MAX_ERROR_CHARS);
    });
  }
  await report({ type: "notified", upTo: alert.seq, error });
}

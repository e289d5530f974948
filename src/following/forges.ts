// Does a task's work at its forge, once for each poll. Every step can be repeated, so a failure or a crash loses nothing.
import { ForgeError } from "../forge/forge-error.js";
import { clip } from "../protocol/clip.js";
import { BatonError, messageOf } from "../protocol/errors.js";
import { pollMs } from "../protocol/forge-setting.js";
import { type ForgeProblem, passesByItself } from "../protocol/forge-state.js";
import type { TaskRecord } from "../protocol/record.js";
import type { ForgeErrand, Forges } from "../supervisor/deps.js";
import { KeyedMutex } from "../supervisor/waiting.js";
import { forgeWork } from "../task/forge-work.js";
import { askByComment, closeIssue, tellIssue } from "./issue.js";
import { followPullRequest } from "./pull-request.js";
import { Sessions } from "./session.js";
import { redactor, Visit } from "./visit.js";

const MAX_PROBLEM_CHARS = 2000;

/** Each does nothing for a task that has no work of its kind. `task/forge-work.ts` says which have. */
const DUTIES: ((visit: Visit) => Promise<void>)[] = [tellIssue, closeIssue, askByComment, followPullRequest];

function problemOf(error: unknown, { id, spec, forge }: TaskRecord): ForgeProblem {
  const code = error instanceof BatonError ? error.code : undefined;
  const problem = error instanceof ForgeError ? error.problem : undefined;
  const text = messageOf(error);
  if (problem === "rate_limit") return { kind: problem, text };
  if (code === "unreachable") return { kind: "outage", text };
  if (problem !== "token" && code !== "missing_key") return { kind: "other", text };
  const isAsked = forge?.due && !forge.due.auto;
  const fix = isAsked ? "" : ` Then run "baton wait ${id}" from that shell.`;
  return { kind: "token", text: text + (spec.remoteUrl === undefined ? fix : " In a fleet, the workers need it.") };
}

export class ForgeVisitor implements Forges {
  readonly #sessions = new Sessions();
  /** A visit that is no longer owed may still wait for a reply. The next must see what that has posted. */
  readonly #perTask = new KeyedMutex();

  visit(errand: ForgeErrand): Promise<number> {
    return this.#perTask.run(errand.taskId, async () => {
      const { core, taskId, env, signal } = errand;
      const task = await core.writer.read(taskId);
      const poll = pollMs(task.spec.settings.forge);
      if (signal.aborted || forgeWork(task) === undefined) return poll;
      const failures: unknown[] = [];
      const fail = (error: unknown): undefined => void failures.push(error);
      const session = await this.#sessions.of(task, env).catch(fail);
      const visit = session && new Visit(errand, task, session);
      // One that keeps failing does not hold the others up.
      if (visit) for (const duty of DUTIES) if (!signal.aborted) await duty(visit).catch(fail);
      if (signal.aborted) return poll;

      const [error] = failures;
      const problem = failures.length > 0 ? problemOf(error, task) : undefined;
      if (problem) problem.text = clip((visit?.redact ?? redactor(task, env))(problem.text), MAX_PROBLEM_CHARS);
      if (problem && !passesByItself(problem)) this.#sessions.forget(task, env);
      await errand.report({ type: "forge", report: { type: "forge_problem", problem } });
      return Math.max(poll, (error instanceof ForgeError && error.waitMs) || 0);
    });
  }
}

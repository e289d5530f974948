import { createHash } from "node:crypto";
import { join } from "node:path";
import { type Environment, withoutForgeTokens } from "../../protocol/environment.js";
import type { Rewording, TaskRecord } from "../../protocol/record.js";
import type { Check } from "../../protocol/settings.js";
import type { CheckResult, MergeRequest } from "../../protocol/task.js";
import { mergeMessage, rebaseMessage, rewordedMessage } from "../../task/commit-message.js";
import * as git from "../../workspace/index.js";
import { isAncestor } from "../../workspace/refs.js";
import { commandEnvironmentOf } from "../environments.js";
import { sandboxFor } from "../task-sandbox.js";
import { checkCommit } from "./checker.js";
import { landsAlone, refsOf, targetOf } from "./git-names.js";
import { requireCommit } from "./reader.js";
import { whyPersonMustSee } from "./unattended-change.js";

/** The target goes from one commit to the other. */
export interface Move {
  from: string;
  to: string;
  /** The commits of uncommitted edits from which the tasks in `to` began. */
  included?: string[];
}

interface BuildRequest extends MergeRequest {
  reworded?: Rewording[];
  /** The target's commit, or the result for the task before it in a batch. */
  onto: string;
  /** The last commit of the task that this one comes after, if `onto` holds that work as other commits. */
  replaced?: string;
}

export interface Built {
  ok: true;
  commit: string;
  tree: string;
  /** The tree is that of the task's own commit, so the task's evidence holds for it. */
  sameTree: boolean;
  changedByHooks: string[];
  notes: string[];
}

export type NotBuilt = Extract<Awaited<ReturnType<typeof git.buildLanding>>, { ok: false }>;
type Published = Awaited<ReturnType<typeof git.publish>>;

/** Brings a task's work into its target. Only `publish` and `recover` touch the user's checkout. */
export interface Landing {
  status(task: TaskRecord): Promise<{ head: string; dirty: boolean }>;
  /** Commits what was changed by hand, and gives the commit to land. */
  commit(task: TaskRecord, message: string): Promise<{ commit: string }>;
  /** The target's commit. */
  tip(task: TaskRecord): Promise<string>;
  /** Why the commit may not reach the target without a person. */
  whyPersonMustSee(task: TaskRecord, commit: string, onto: string, env: Environment): Promise<string | undefined>;
  build(task: TaskRecord, request: BuildRequest, env: Environment, signal?: AbortSignal): Promise<Built | NotBuilt>;
  /** The user's files that the move would overwrite. */
  obstacles(task: TaskRecord, move: Move, env: Environment): Promise<string[]>;
  /** Runs the checks on the commit that the target would move to, with the task's set-up and sandbox. */
  check(task: TaskRecord, checks: Check[], move: Move, env: Environment, signal: AbortSignal): Promise<CheckResult[]>;
  publish(
    task: TaskRecord,
    move: Move,
    how: Pick<MergeRequest, "strategy" | "auto">,
    env: Environment,
  ): Promise<Published>;
  /** Finishes or undoes a move that was cut short. */
  recover(task: TaskRecord): Promise<string[]>;
  holds(task: TaskRecord, commit: string): Promise<boolean>;
}

/** Hooks run the agent's code, and what they print reaches the journal. */
function hookEnvironment(task: TaskRecord, env: Environment): Environment {
  const { forge } = task.spec.settings;
  if (!forge) return env;
  const [rest, passed] = [withoutForgeTokens(env, forge), commandEnvironmentOf(task, env)];
  return Object.fromEntries(Object.keys(env).map((name) => [name, rest[name] ?? passed[name]]));
}

/** Lands in `checkout`, or else in the repository that the task came from. */
export function gitLanding(home: string, work: Pick<Landing, "status" | "commit">, checkout?: string): Landing {
  const placeOf = ({ spec }: TaskRecord): { repository: string; target: string } => ({
    repository: checkout ?? spec.repository,
    target: spec.target ?? "",
  });
  // Hooks run the task's code, which in an automatic merge no person has read.
  const sandboxOf = (task: TaskRecord, auto?: boolean) =>
    auto && task.spec.settings.sandbox ? (folder: string) => sandboxFor(task, home, folder) : undefined;
  return {
    status: (task) => work.status(task),
    commit: (task, message) => work.commit(task, message),
    tip: (task) => requireCommit(placeOf(task).repository, targetOf(task)),
    whyPersonMustSee: (task, head, onto, env) => whyPersonMustSee(task, { ...placeOf(task), onto, head }, env),
    async build(task, request, env, signal) {
      const { commit: head, onto, strategy, replaced, reworded = [] } = request;
      const place = placeOf(task);
      const name = createHash("sha256").update(JSON.stringify(place)).digest("hex").slice(0, 16);
      const given = request.message ?? reworded.at(-1)?.message;
      return git.buildLanding({
        ...place,
        folder: join(home, "landing", name),
        onto,
        base: task.base,
        included: task.spec.included,
        head,
        strategy,
        message: given ?? mergeMessage(task),
        squashMessage: given ?? rebaseMessage(task),
        reword: (message) => rewordedMessage(message, reworded),
        ownChangeOnly:
          landsAlone(task) || (replaced !== undefined && (await isAncestor(place.repository, task.base, replaced))),
        keptUnder: task.spec.after && refsOf(task.spec.after),
        sandbox: sandboxOf(task, request.auto),
        env: hookEnvironment(task, env),
        signal,
      });
    },
    obstacles: (task, move, env) => git.obstacles({ ...placeOf(task), ...move, env }),
    async check(task, checks, { from, to }, env, signal) {
      const spec = { ...task.spec, settings: { ...task.spec.settings, checks } };
      return (await checkCommit({ ...task, spec }, to, { home, env, signal, base: from })).checks;
    },
    publish: (task, move, { strategy, auto }, env) =>
      git.publish({
        ...placeOf(task),
        ...move,
        env: hookEnvironment(task, env),
        squash: strategy === "squash",
        sandbox: sandboxOf(task, auto),
      }),
    recover: async (task) => (await git.recoverLanding(placeOf(task).repository))?.notes ?? [],
    holds: (task, commit) => git.holds(placeOf(task).repository, placeOf(task).target, commit),
  };
}

import { systemClock } from "../protocol/clock.js";
import type { Store } from "../protocol/store.js";
import type { Forges, SupervisorDeps, Workspaces } from "../supervisor/deps.js";
import { randomId } from "../supervisor/task-ids.js";
import { createTaskPolicy } from "../supervisor/task-policy.js";
import { approver, type Executors, executorFor, messageWriter, reviewer } from "./executors.js";

export function log(text: string): void {
  process.stderr.write(`${new Date().toISOString()} ${text}\n`);
}

function forgesOnDemand(): Forges {
  let loaded: Promise<Forges> | undefined;
  return {
    async visit(errand) {
      loaded ??= import("../following/forges.js").then(({ ForgeVisitor }) => new ForgeVisitor());
      return (await loaded).visit(errand);
    },
  };
}

/** A supervisor's dependencies on a real machine, but for its workspaces. */
export function realDeps(home: string, store: Store, executors: Executors): Omit<SupervisorDeps, keyof Workspaces> {
  return {
    home,
    store,
    clock: systemClock,
    newId: randomId,
    env: process.env,
    rules: createTaskPolicy(home),
    executorFor: (task) => executorFor(task, executors),
    approver,
    reviewer,
    messageWriter,
    forges: forgesOnDemand(),
    log,
  };
}

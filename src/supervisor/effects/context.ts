import type { TaskRecord } from "../../protocol/record.js";
import type { Report } from "../../task/input.js";
import type { DriverCore } from "../core.js";
import type { ExecutorHolder } from "../executor-holder.js";
import type { Owner } from "../owner.js";
import type { Noted } from "../workspaces/worktrees.js";

/** Resolves when the task may start. */
export type Admission = (task: TaskRecord, signal: AbortSignal) => Promise<void>;

/** What an effect works with. An effect that throws fails the task's present stage. */
export interface EffectContext {
  owner: Owner;
  core: DriverCore;
  /** The task when the effect became due. */
  task: TaskRecord;
  /** Aborts when the effect is no longer owed. */
  signal: AbortSignal;
  holder: ExecutorHolder;
  admit: Admission;
  report(report: Report): Promise<void>;
  /** Runs the job once nothing else of the supervisor's is at work in the worktree. */
  inWorkspace<T>(job: () => Promise<T>): Promise<T>;
  /** For an effect that mostly waits: the task is not at rest until this work has ended. */
  busy<T>(work: Promise<T>): Promise<T>;
}

/** Runs a job whose signal also aborts when the task is interrupted. */
export async function interruptible<T>(context: EffectContext, job: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { core, owner, signal } = context;
  const cut = new AbortController();
  const look = (task: TaskRecord | undefined): void => {
    if (task?.interrupted) cut.abort();
  };
  const stopListening = core.writer.listen(owner.task.id, (_, task) => look(task));
  look(owner.task);
  try {
    return await job(AbortSignal.any([signal, cut.signal]));
  } finally {
    stopListening();
  }
}

/** Runs a step in the worktree, and records its notes. */
export async function noted<T extends Noted>(context: EffectContext, job: () => Promise<T>): Promise<Omit<T, "notes">> {
  const { notes = [], ...outcome } = await context.inWorkspace(job);
  for (const text of notes) await context.report({ type: "notice", text });
  return outcome;
}

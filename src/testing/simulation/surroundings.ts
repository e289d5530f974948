// Worktrees, rules and judges that only take time and give plausible answers. No file or process is behind them.
import type { FindingKind, Grade, Proof } from "../../protocol/proof.js";
import type { FileChange } from "../../protocol/task.js";
import type { SupervisorDeps, Workspaces } from "../../supervisor/deps.js";
import type { TaskPolicy } from "../../supervisor/task-policy.js";
import { summarize } from "../../task/tickets.js";
import type { Life } from "./life.js";
import { SimulatedTarget } from "./target.js";

const HOME = "/simulated";
const PORT = 10_100;
const MAX_PROOF_MS = 300;
const CHANGE: FileChange = { path: "a.js", status: "modified", added: 1, removed: 1 };

const graded = (grade: Grade, ...kinds: FindingKind[]): Proof => ({
  grade,
  findings: kinds.map((kind) => ({ kind, message: "By chance." })),
});
const PROOFS = [
  graded("proven"),
  graded("passing", "untested"),
  graded("doubtful", "tests_changed"),
  graded("doubtful", "special_case", "tests_skipped"),
  graded("doubtful", "not_in_commit"),
  graded("failing"),
  graded("failing", "failed_at_base"),
];

function simulatedWorkspaces(life: Life, target: SimulatedTarget): Workspaces {
  const { world } = life;
  const later = <T>(value: T): Promise<T> => life.delay().then(() => value);
  const pathFor = (taskId: string): string => `${HOME}/${taskId}`;
  const diff = () => later({ files: [], patch: "" });
  const commit: Workspaces["worktrees"]["commit"] = ({ id, head, spec }, _message, turn) => {
    const made = turn && world.chance(0.9) ? `${id}-turn-${turn}` : head;
    return later({ commit: made, files: made === spec.base ? [] : [CHANGE] });
  };
  return {
    worktrees: {
      stateDirFor: () => undefined,
      prepare: ({ id }) => later({ worktree: pathFor(id), port: PORT }),
      setUpAgain: async () => ({}),
      commit,
      diff,
      sync: () => later({ base: "target", conflicts: world.chance(0.3) ? ["a.js"] : [] }),
      checkoutOf: async ({ spec }) => ({ repository: spec.repository, remote: spec.settings.remote }),
      rewind: () => later(undefined),
      clean: ({ head }) => later({ commit: head }),
    },
    checker: {
      async check({ spec: { settings } }) {
        if (world.strikes("crash in a proof")) life.after(world.below(MAX_PROOF_MS), () => void life.die());
        await life.delay(undefined, world.below(MAX_PROOF_MS));
        const proof = world.pick(PROOFS);
        const exitCode = proof.grade === "failing" ? 1 : 0;
        const checks = settings.checks.map(({ command }) => ({ command, exitCode, attempts: 1, output: "" }));
        return { checks, proof: settings.proof.mode === "off" ? undefined : proof };
      },
    },
    reader: { resolve: () => later("target"), diff, file: () => later(undefined), behind: () => later(0) },
    housekeeping: { pathFor, forget: () => later(undefined) },
    landing: {
      commit,
      status: ({ head }) => later({ head, dirty: false }),
      ...target.landing(life),
    },
  };
}

/** Everything but a read is asked, so that most calls become tickets. */
const rules: TaskPolicy = {
  judge: ({ grants }, request) =>
    request.kind === "read" || grants.includes(summarize({ request }))
      ? { decision: "allow", reason: "It reads, or was granted.", source: "grant" }
      : { decision: "ask", reason: "No rule matches.", source: "default" },
  grantsFor: (_task, request) => [summarize({ request })],
  unreadable: () => [],
};

export function surroundings(
  life: Life,
  target = new SimulatedTarget(),
): Omit<SupervisorDeps, "store" | "newId" | "executorFor" | "log"> {
  const { world } = life;
  return {
    home: HOME,
    clock: life,
    env: {},
    rules,
    ...simulatedWorkspaces(life, target),
    async approver({ signal }) {
      await life.delay(signal);
      if (world.chance(0.2)) throw new Error("The simulated approver failed.");
      return { approve: world.chance(0.5), reason: "By chance." };
    },
    async reviewer({ signal }) {
      await life.delay(signal);
      return { passed: world.chance(0.7), reasons: ["By chance."] };
    },
  };
}

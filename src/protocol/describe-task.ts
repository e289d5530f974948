// A task's facts in plain words, for the terminal and for a pull request.
import { count } from "./describe-entry.js";
import { testCountsText } from "./describe-proof.js";
import { flatText } from "./safe-text.js";
import type { CheckResult, Task } from "./task.js";
import type { Goal } from "./team.js";
import { costText } from "./usage.js";

export const DOT = " · ";

export function joined(...parts: (string | false | 0 | undefined)[]): string {
  return parts.filter(Boolean).join(DOT);
}

export function tokens(n: number): string {
  if (n < 1000) return count(n, "token");
  return n < 999_950 ? `${(n / 1000).toFixed(1)}k tokens` : `${(n / 1e6).toFixed(2)}M tokens`;
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function agentLabel({ executor, model, answeringModels, scripted }: Task): string {
  const others = answeringModels && `answered by ${answeringModels.join(", ")}`;
  const agent = scripted ? "scripted model" : joined(model, others);
  return flatText(
    executor === "fake" ? "fake executor (scripted)" : joined(executor !== "native" && executor, agent) || executor,
  );
}

/** Empty for a task that has cost nothing. */
export function cost({ usage, costUnknown }: Task): string {
  if (usage.cost.total > 0) return costText(usage.cost.total, costUnknown, dollars);
  return costUnknown ? "cost unknown" : "";
}

export function goalDepth(goal: Goal): number {
  return goal.id.split(".").length - 1;
}

export function checkPassed(check: CheckResult): boolean {
  return check.exitCode === 0 && !check.timedOut;
}

export function checkOutcome(check: CheckResult): string {
  const passed = checkPassed(check);
  const pass = check.flaky ? `flaky: passed on attempt ${check.attempts}` : "passed";
  const failure = check.timedOut ? "timed out" : `failed with exit code ${check.exitCode}`;
  const details = [
    !passed && check.attempts > 1 && count(check.attempts, "attempt"),
    check.tests && testCountsText(check.tests),
    check.failedAtBase && "it failed before this change too",
  ].filter(Boolean);
  return `${passed ? pass : failure}${details.length > 0 ? ` (${details.join("; ")})` : ""}`;
}

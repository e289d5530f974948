// Goals and evidence, which both the live view and the report show.
import { checkOutcome, checkPassed, goalDepth } from "../../protocol/describe-task.js";
import type { CheckResult } from "../../protocol/task.js";
import type { Goal, Verdict } from "../../protocol/team.js";
import { colors } from "../output.js";
import { DOT, FAILED, indented, marked, oneLine, outputTail, PASSED, WARNING } from "./text.js";

const CHECK_OUTPUT_LINES = 12;
const GOAL_MARKS: Record<Goal["status"], string> = {
  pending: colors.dim("○"),
  active: colors.cyan("◐"),
  done: colors.green("●"),
  abandoned: colors.dim("⊘"),
};

export function goalLine(goal: Goal): string {
  const title = `${oneLine(goal.id)} ${oneLine(goal.title)}`;
  const outcome = [goal.status === "abandoned" && "abandoned", goal.summary && oneLine(goal.summary)].filter(Boolean);
  const after = outcome.length > 0 ? colors.dim(DOT + outcome.join(": ")) : "";
  return `${GOAL_MARKS[goal.status]} ${goal.status === "active" ? colors.bold(title) : title}${after}`;
}

export function goalTree(goals: Goal[]): string[] {
  return goals.map((goal) => "  ".repeat(goalDepth(goal)) + goalLine(goal));
}

export function checkLines(check: CheckResult, width: number): string[] {
  const line = `${oneLine(check.command)}${colors.dim(DOT)}`;
  if (!checkPassed(check)) {
    return [
      `${FAILED} ${line}${colors.red(checkOutcome(check))}`,
      ...outputTail(check.output, CHECK_OUTPUT_LINES, width),
    ];
  }
  return [
    check.flaky ? `${WARNING} ${line}${colors.yellow(checkOutcome(check))}` : `${PASSED} ${line}${checkOutcome(check)}`,
  ];
}

export function isVerdict(value: unknown): value is Verdict {
  const { passed, reasons } = (value ?? {}) as Partial<Verdict>;
  return typeof passed === "boolean" && Array.isArray(reasons);
}

export function verdictLines(what: string, { passed, reasons }: Verdict): string[] {
  const head = passed ? `${PASSED} ${what}: ${colors.green("passed")}` : `${FAILED} ${what}: ${colors.red("failed")}`;
  return [head, ...indented(reasons.flatMap((reason) => marked("-", String(reason))))];
}

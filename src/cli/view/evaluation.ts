// The words of an evaluation's report, for the terminal and the page.
import type { Attempt, Comparison, Report, Skipped } from "../../evaluation/report.js";
import { formatDuration } from "../../protocol/duration.js";
import { costText } from "../../protocol/usage.js";
import { count, dollars, joined, oneLine, shortCommit } from "./text.js";

/** Long names of tests must not crowd out the rest. The JSON has them whole. */
const MAX_WHY_CHARS = 120;

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

/** The headings, then a row for each contestant. */
export function resultRows({ results }: Report): string[][] {
  return [
    ["Contestant", "Solved", "95% interval", "Cost", "Per solved", "Time", "Ok but wrong", "Broke off"],
    ...results.map((each) => [
      each.contestant,
      `${each.solved}/${each.total}`,
      each.interval.map(percent).join(" to "),
      costText(each.cost, each.costUnknown, dollars),
      each.costPerSolved === undefined ? "-" : costText(each.costPerSolved, each.costUnknown, dollars),
      formatDuration(each.timeMs),
      String(each.falseOk),
      String(each.errors),
    ]),
  ];
}

export function comparisonText(comparison: Comparison): string {
  const {
    contestants: [a, b],
    wins: [won, lost],
    brokeOff,
    p,
    couldBeChance,
  } = comparison;
  if (won + lost === 0) return `${a} and ${b} did equally well on every case.`;
  const verdict = couldBeChance ? "That could be chance" : "That is unlikely to be chance";
  const caveat =
    brokeOff > 0 ? ` On ${brokeOff} of these the loser broke off, which may not be the model's doing.` : "";
  return `${a} beat ${b} on ${count(won, "case")}, and lost on ${lost}. ${verdict} (p = ${p.toPrecision(2)}).${caveat}`;
}

export const attemptText = ({ why, error, denied }: Attempt): string =>
  joined(
    oneLine(why ?? "solved", MAX_WHY_CHARS),
    why && denied && `${count(denied, "request")} denied`,
    error && `broke off: ${error}`,
  );

export const skippedText = ({ commit, reason }: Skipped): string => `${shortCommit(commit)} is left out: ${reason}`;

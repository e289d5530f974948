// An evaluation's report as one HTML file, with no script and nothing to load.
import { html } from "hono/html";
import type { Report, Result } from "../../evaluation/report.js";
import type { SuiteCase } from "../../evaluation/suite.js";
import { attemptText, comparisonText, percent, resultRows, skippedText } from "./evaluation.js";
import { dollars, oneLine, shortCommit } from "./text.js";

const PLOT = { left: 60, top: 20, width: 720, height: 280 };
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const LABEL_HEIGHT = 16;
const MAX_LABEL_CHARS = 36;
const MAX_PROMPT_CHARS = 80;

function plot(results: Result[]) {
  const meanCost = ({ cost, total }: Result): number => cost / total;
  const most = Math.max(...results.map(meanCost)) || 1;
  const x = (share: number): number => Math.round(PLOT.left + share * PLOT.width);
  const y = (share: number): number => Math.round(PLOT.top + (1 - share) * PLOT.height);
  const grid = TICKS.map(
    (tick) => html`<path class="grid" d="M${x(0)} ${y(tick)}H${x(1)}"/>
<text x="${x(0) - 12}" y="${y(tick) + 4}" text-anchor="end">${percent(tick)}</text>
<text x="${x(tick)}" y="${y(0) + 22}" text-anchor="middle">${dollars(tick * most)}</text>`,
  );
  // The best come first, so each label goes below the last, and leaves room for those that follow.
  let labelTop = Number.NEGATIVE_INFINITY;
  const points = results.map((each, at) => {
    const [left, top] = [x(meanCost(each) / most), y(each.solved / each.total)];
    labelTop = Math.min(Math.max(top, labelTop + LABEL_HEIGHT), y(0) - (results.length - at - 0.5) * LABEL_HEIGHT);
    const [labelLeft, anchor] = left > x(0.5) ? [left - 10, "end"] : [left + 10, "start"];
    return html`<path class="interval" d="M${left} ${y(each.interval[0])}V${y(each.interval[1])}"/>
<circle cx="${left}" cy="${top}" r="5"/>
<text x="${labelLeft}" y="${labelTop + 4}" text-anchor="${anchor}">${oneLine(each.contestant, MAX_LABEL_CHARS)}${each.costUnknown ? " (cost: at least)" : ""}</text>`;
  });
  return html`<svg viewBox="0 0 820 350" role="img" aria-label="Cost against success">${grid}${points}
<text x="${x(0.5)}" y="${y(0) + 44}" text-anchor="middle">Cost of an attempt</text></svg>`;
}

function table([headings = [], ...rows]: string[][]) {
  return html`<table><tr>${headings.map((text) => html`<th>${text}</th>`)}</tr>
${rows.map((row) => html`<tr>${row.map((text) => html`<td>${text}</td>`)}</tr>`)}</table>`;
}

export function evaluationPage(report: Report, suite: SuiteCase[]): string {
  const { results, comparisons, skipped } = report;
  const prompts = new Map(suite.map(({ commit, prompt }) => [commit, oneLine(prompt, MAX_PROMPT_CHARS)]));
  const attempts = (results[0]?.cases ?? []).map(({ commit }, at) => [
    `${shortCommit(commit)} ${prompts.get(commit)}`,
    ...results.map(({ cases }) => (cases[at] ? attemptText(cases[at]) : "")),
  ]);
  return String(html`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Evaluation</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
h2 + table { table-layout: fixed } h2 + table, td:first-child, li { overflow-wrap: anywhere }
th, td { text-align: left; vertical-align: top; padding: .3rem .6rem; border-bottom: 1px solid #8884 }
text { fill: currentColor; font-size: 13px } circle { fill: #2f7de1 }
.grid { stroke: #8884 } .interval { stroke: #2f7de1; stroke-width: 2 }
</style>
<h1>Evaluation</h1>
${table(resultRows(report))}
<ul>${comparisons.map((each) => html`<li>${comparisonText(each)}</li>`)}</ul>
<h2>Share solved, with its 95% interval, against cost</h2>
${plot(results)}
<h2>Cases</h2>
${table([["Case", ...results.map(({ contestant }) => contestant)], ...attempts])}
<ul>${skipped.map((each) => html`<li>${skippedText(each)}</li>`)}</ul>
</html>
`);
}

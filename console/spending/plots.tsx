import type { VNode } from "preact";
import type { CostRow } from "../../src/protocol/spending.js";
import { costText } from "../../src/protocol/usage.js";
import { compact, count, dollars } from "../text/format.js";

export type Measure = "cost" | "tokens";

/** As the daemon names a day. */
const DAY_NAME = new Intl.DateTimeFormat("sv", { dateStyle: "short" });
const DAY_LABEL = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

export const costOf = ({ cost, costUnknown }: CostRow): string => costText(cost, costUnknown, dollars);
const amountOf = (row: CostRow, measure: Measure): string => (measure === "cost" ? costOf(row) : compact(row.tokens));
const share = (amount: number, most: number): string => `${most > 0 ? (100 * amount) / most : 0}%`;

/** The least round number that is not below the amount. */
function roundUp(amount: number): number {
  const unit = 10 ** Math.floor(Math.log10(amount));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= amount) ?? 10);
}

export function Days({ days, rows, measure }: { days: Date[]; rows: CostRow[]; measure: Measure }): VNode {
  const byName = new Map(rows.map((row) => [row.name, row]));
  const top = roundUp(Math.max(...rows.map((row) => row[measure])) || 1);
  const format = measure === "cost" ? dollars : compact;
  return (
    <section class="card">
      <h2>By day</h2>
      <div class="plot">
        <div class="scale" aria-hidden>
          {[top, top / 2, 0].map((amount) => (
            <span>{format(amount)}</span>
          ))}
        </div>
        <ol class="columns">
          {days.map((day) => {
            const row = byName.get(DAY_NAME.format(day));
            if (!row) return <li aria-hidden />;
            return (
              <li>
                <span class="column" style={{ height: share(row[measure], top) }} />
                <span class="tip">
                  {DAY_LABEL.format(day)}: {amountOf(row, measure)}, {count(row.tasks, "task")}
                </span>
              </li>
            );
          })}
        </ol>
        <div class="dates" aria-hidden>
          {[days[0], days[Math.floor(days.length / 2)], days.at(-1)].map((day) => (
            <span>{DAY_LABEL.format(day)}</span>
          ))}
        </div>
      </div>
    </section>
  );
}

export function Bars({
  title,
  rows,
  measure,
  label,
}: {
  title: string;
  rows: CostRow[];
  measure: Measure;
  label(name: string): string;
}): VNode {
  const sorted = rows.toSorted((a, b) => b[measure] - a[measure]);
  return (
    <section class="card">
      <h2>{title}</h2>
      <ul class="bars">
        {sorted.map((row) => (
          <li>
            <span class="prompt" title={row.name}>
              {label(row.name)}
            </span>
            <span class="dim">{count(row.tasks, "task")}</span>
            <span>{amountOf(row, measure)}</span>
            <span class="length" style={{ width: share(row[measure], sorted[0]?.[measure] ?? 0) }} />
          </li>
        ))}
      </ul>
    </section>
  );
}

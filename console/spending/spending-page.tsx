import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { COST_GROUPS, type CostReport } from "../../src/protocol/spending.js";
import { get } from "../data/api.js";
import { connection } from "../data/board.js";
import { storedObservable, useObservable } from "../data/observable.js";
import { Refusal } from "../parts/action.js";
import { compact, count, lastPart } from "../text/format.js";
import { readable } from "../text/visible.js";
import { Bars, costOf, Days, type Measure } from "./plots.js";

const PERIODS = [7, 30, 90];
const period = storedObservable("spending period", 30);
const measured = storedObservable<Measure>("spending measure", "cost");

/** The start of each of the last so many days, in the browser's zone. */
function lastDays(length: number): Date[] {
  const now = new Date();
  return Array.from(
    { length },
    (_, at) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + at + 1 - length),
  );
}

function Reports({ reports, days, measure }: { reports: CostReport[]; days: Date[]; measure: Measure }): VNode {
  const [byModel, byRepository, byDay] = reports as [CostReport, CostReport, CostReport];
  const { total } = byDay;
  if (byDay.rows.length === 0) return <p class="empty">Nothing was spent in these {days.length} days.</p>;
  const figures = { Cost: costOf(total), Tokens: compact(total.tokens), Tasks: total.tasks.toLocaleString("en") };
  return (
    <>
      <dl class="figures">
        {Object.entries(figures).map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <Days days={days} rows={byDay.rows} measure={measure} />
      <div class="halves">
        <Bars title="By model" rows={byModel.rows} measure={measure} label={readable} />
        <Bars title="By repository" rows={byRepository.rows} measure={measure} label={lastPart} />
      </div>
      <p class="dim">
        {total.costUnknown && "Some models have no known price, so more was spent than the bars of cost show. "}
        {total.scripted > 0 && `${count(total.scripted, "task")} had a scripted model, at a nominal price. `}
        Tasks that were removed do not count.
      </p>
    </>
  );
}

export function SpendingPage(): VNode {
  const length = useObservable(period);
  const measure = useObservable(measured);
  const live = useObservable(connection) === "live";
  const [read, setRead] = useState<{ reports?: CostReport[]; days?: Date[]; error?: Error }>({});
  useEffect(() => {
    const stop = new AbortController();
    const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
    const load = (): void => {
      const days = lastDays(length);
      const query = new URLSearchParams({ since: `${days[0]?.getTime()}`, timeZone });
      Promise.all(COST_GROUPS.map((by) => get<CostReport>(`/cost?by=${by}&${query}`, stop.signal))).then(
        (reports) => setRead({ reports, days }),
        (error) => stop.signal.aborted || setRead({ error }),
      );
    };
    if (live) load();
    window.addEventListener("focus", load, { signal: stop.signal });
    return () => stop.abort();
  }, [length, live]);

  const choices = <T,>(
    name: string,
    all: T[],
    now: T,
    set: (value: T) => void,
    label: (value: T) => string,
  ): ComponentChildren => (
    <fieldset class="segments" aria-label={name}>
      {all.map((each) => (
        <button type="button" aria-pressed={each === now} onClick={() => set(each)}>
          {label(each)}
        </button>
      ))}
    </fieldset>
  );
  return (
    <main class="page spending">
      <div class="page-head">
        <h1>Spending</h1>
        {choices<Measure>(
          "Measure",
          ["cost", "tokens"],
          measure,
          (each) => measured.set(each),
          (each) => (each === "cost" ? "Cost" : "Tokens"),
        )}
        {choices(
          "Period",
          PERIODS,
          length,
          (each) => period.set(each),
          (each) => `${each} days`,
        )}
      </div>
      <Refusal error={read.error} />
      {read.reports && read.days && <Reports reports={read.reports} days={read.days} measure={measure} />}
    </main>
  );
}

// A race's results, side by side.
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { testCountsText } from "../../src/protocol/describe-proof.js";
import { formatDuration } from "../../src/protocol/duration.js";
import type { RaceResult } from "../../src/protocol/race.js";
import type { Task, TaskSpec } from "../../src/protocol/task.js";
import { costText } from "../../src/protocol/usage.js";
import { addressOf } from "../board/rows.js";
import { get, post } from "../data/api.js";
import { tasks } from "../data/board.js";
import { troubleOf } from "../data/needs.js";
import { useObservable } from "../data/observable.js";
import { Refusal, useAction } from "../parts/action.js";
import { Confirm } from "../parts/dialog.js";
import { State } from "../parts/status.js";
import { useDiff } from "../review/diff.js";
import { Counts } from "../review/file.js";
import { Lines, WHOLE_LINES } from "../review/lines.js";
import { filesOf } from "../review/patch.js";
import { Grade } from "../review/proof.js";
import { inPageWords } from "../text/advice.js";
import { count, dollars, firstLine, lastPart } from "../text/format.js";
import { exact, readable } from "../text/visible.js";

/** The rest of a result is on its own page. */
const MAX_FILES = 20;

function Change({ task }: { task: Task }): VNode {
  const { diff, error } = useDiff(task, "");
  const files = useMemo(() => (diff ? filesOf(diff) : []), [diff]);
  return (
    <div>
      <Refusal error={error} />
      {files.slice(0, MAX_FILES).map(({ path, lines, role, ...file }) => (
        <details key={path} class="file" open={role === "code"}>
          <summary>
            <span class="path">{exact(path)}</span> <Counts {...file} />
          </summary>
          <Lines path={path} lines={lines} whole={lines.length <= WHOLE_LINES / MAX_FILES} />
        </details>
      ))}
      {files.length > MAX_FILES && <p class="dim">And {count(files.length - MAX_FILES, "more file")}.</p>}
    </div>
  );
}

function Result({ task, place, why }: { task: Task; place?: number; why?: string }): VNode {
  const { proof } = task.evidence ?? {};
  const facts = {
    State: <State task={task} />,
    Proof: proof ? <Grade proof={proof} /> : "none",
    Tests: proof?.tests ? testCountsText(proof.tests.after) : "not counted",
    Size: task.size ? [`${count(task.size.files, "file")} `, <Counts {...task.size} />] : "no commit yet",
    Cost: costText(task.usage.cost.total, task.costUnknown, dollars),
    Work: formatDuration(task.workedMs),
  };
  return (
    <section class={place === 1 ? "card first" : "card"}>
      <div class="result-head">
        {place && <span class="pill">{place}</span>}
        <h2>{readable(task.contestant ?? task.id)}</h2>
        <a href={addressOf(task)} data-stop>
          Open
        </a>
      </div>
      <dl class="facts">{Object.entries(facts).map(([name, value]) => [<dt>{name}</dt>, <dd>{value}</dd>])}</dl>
      <p class="dim">{why ? readable(why) : firstLine(inPageWords(troubleOf(task) ?? task.summary ?? "", task))}</p>
      <Change task={task} />
    </section>
  );
}

export function RacePage({ group }: { group: string }): VNode {
  const entrants = [...useObservable(tasks).values()].filter((task) => task.group === group);
  const { busy, error, run } = useAction();
  const [ranked, setRanked] = useState<RaceResult & { of: string }>();
  const results = JSON.stringify(entrants.map(({ id, result }) => [id, result?.commit, result?.ok]).sort());
  // A ranking of earlier results says nothing of these.
  const ranking = ranked?.of === results ? ranked.ranking : [];
  const placeOf = ({ id }: Task): number => ranking.findIndex(({ task }) => task === id);
  const [first] = entrants.sort((a, b) => placeOf(a) - placeOf(b) || a.createdAt - b.createdAt);
  const [spec, setSpec] = useState<TaskSpec>();
  useEffect(() => {
    if (first) get<TaskSpec>(`/tasks/${first.id}/spec`).then(setSpec, () => {});
  }, [first?.id]);
  const [asked, ask] = useState<string>();
  if (!first) {
    return (
      <main class="empty">
        <h1>There is no such race</h1>
        <a href="#/">Go to the board</a>
      </main>
    );
  }
  const rank = (): void => {
    ask(undefined);
    void run(async () => setRanked({ ...(await post<RaceResult>(`/races/${first.group}/rank`)), of: results }));
  };
  const mayMerge = spec?.settings.merge.auto !== "never";
  return (
    <main class="page race">
      <div class="page-head">
        <div class="task-title">
          <h1>{firstLine(first.prompt)}</h1>
          <p class="dim">
            A race of {entrants.length} in {lastPart(first.repository)}. Ranking tries each result with the others'
            tests.
          </p>
        </div>
        <button
          type="button"
          class="primary"
          data-guarded
          disabled={busy || !spec}
          onClick={mayMerge ? () => ask(results) : rank}
        >
          {busy ? "Ranking…" : "Rank"}
        </button>
      </div>
      <Refusal error={error} />
      {spec?.race?.nonStarters.map(({ contestant, reason }) => (
        <p class="banner warn">{readable(`${contestant} could not start. ${reason}`)}</p>
      ))}
      {asked === results && (
        <Confirm action="Rank" onConfirm={rank} onClose={() => ask(undefined)}>
          <p>This race merges by itself. If all have finished, the winner is merged and the others are stopped.</p>
        </Confirm>
      )}
      <div class="results">
        {entrants.map((task) => (
          <Result key={task.id} task={task} place={placeOf(task) + 1 || undefined} why={ranking[placeOf(task)]?.why} />
        ))}
      </div>
    </main>
  );
}

// Ranks a race as it stands. It stores nothing but the request to merge or publish the winner, so it may be repeated.
import type { Environment } from "../../protocol/environment.js";
import { BatonError } from "../../protocol/errors.js";
import type { RaceResult } from "../../protocol/race.js";
import type { TaskRecord } from "../../protocol/record.js";
import { mayStillFinish } from "../../protocol/task.js";
import { automaticMerge } from "../../task/decide-merge.js";
import { automaticPublication } from "../../task/decide-publish.js";
import { type Entrant, finalists, isDecided, rank } from "../../task/ranking.js";
import { view } from "../../task/view.js";
import type { CommandCore } from "../core.js";
import { checkWithRivalTests } from "../workspaces/checker.js";

const contestantOf = ({ spec }: TaskRecord): string => spec.race?.contestant ?? "";

/** Gives the reason if the winner was to be merged or published by itself, and may not. */
async function landWinner(core: CommandCore, id: string, env: Environment | undefined): Promise<string | undefined> {
  const task = await core.writer.read(id);
  const decide = task.spec.settings.pr ? automaticPublication : automaticMerge;
  const entry = task.state === "waiting_review" ? decide(task) : undefined;
  if (!entry || "reason" in entry) return entry?.reason;
  core.environments.set(id, env);
  await core.writer.write(
    id,
    entry.type === "merge_queued" ? { ...entry, type: "merge" } : { ...entry, type: "publish" },
  );
  return undefined;
}

export async function judgeRace(
  core: CommandCore,
  group: string,
  signal: AbortSignal,
  env?: Environment,
): Promise<RaceResult> {
  const records = (await core.store.list({})).filter(({ spec }) => spec.race?.group === group);
  const race = records[0]?.spec.race;
  if (!race)
    throw new BatonError("not_found", `There is no race ${group}. "baton show ID --json" names a task's group.`);
  const tasks = records.map(view);
  const finalistIds = new Set(finalists(tasks).map(({ id }) => id));
  const entrants: Entrant[] = [];
  for (const record of records) {
    const rivals = records
      .filter(({ id }) => finalistIds.has(record.id) && finalistIds.has(id) && id !== record.id)
      .sort((a, b) => contestantOf(a).localeCompare(contestantOf(b)));
    const surroundings = { home: core.home, env: env ?? core.environments.of(record.id), signal };
    const failures = rivals.length > 0 ? await checkWithRivalTests(record, rivals, surroundings) : [];
    const failed = rivals.flatMap((rival, at) =>
      (failures[at] ?? []).map((test) => ({ test, by: contestantOf(rival) })),
    );
    entrants.push({ contestant: contestantOf(record), task: view(record), failed });
  }

  const places = rank(entrants);
  const [winner] = places;
  // The experiments take time, in which a person may have continued or accepted a task.
  const now = await Promise.all(records.map(({ id }) => core.writer.read(id)));
  const isUnchanged = now.every(({ head, state }, at) => head === records[at]?.head && state === records[at].state);
  const isOpen = !isDecided(tasks) && !now.some(({ queued, forge }) => queued || forge?.askedAt);
  if (winner?.task && isUnchanged && isOpen && !tasks.some(mayStillFinish)) {
    const objection = await landWinner(core, winner.task, env);
    if (objection) winner.why += ` ${objection}`;
  }
  const last = race.nonStarters.map(({ contestant, reason }) => ({
    task: null,
    contestant,
    why: `It could not start. ${reason}`,
  }));
  return { group, ranking: [...places, ...last] };
}

// Pure: from attempts to rates, their intervals, and whether two contestants differ by more than chance.

export interface Attempt {
  /** The case's commit. */
  commit: string;
  solved: boolean;
  /** Why the hidden tests do not count it. */
  why?: string;
  /** The task's own result. */
  ok: boolean;
  /** Why the task broke off, such as a provider's error or the budget. */
  error?: string;
  /** How many of its requests were denied, because nobody could be asked. */
  denied?: number;
  cost: number;
  costUnknown?: true;
  timeMs: number;
}

export interface Result {
  contestant: string;
  /** Counted in attempts. */
  solved: number;
  total: number;
  /** The 95% interval of the share solved. */
  interval: [number, number];
  cost: number;
  /** `cost` is only the least that was spent. */
  costUnknown?: true;
  costPerSolved?: number;
  timeMs: number;
  /** Attempts whose own result was ok, and which did not solve the case. */
  falseOk: number;
  errors: number;
  cases: Attempt[];
}

export interface Comparison {
  contestants: [string, string];
  /** The number of cases on which each did better than the other. */
  wins: [number, number];
  /** Of those cases, the ones on which the one that did worse broke off. */
  brokeOff: number;
  p: number;
  couldBeChance: boolean;
}

export interface Skipped {
  commit: string;
  reason: string;
}

export interface Report {
  /** The best first. */
  results: Result[];
  comparisons: Comparison[];
  /** The cases that could tell nothing on this machine, and that nobody was given. */
  skipped: Skipped[];
}

const Z_95 = 1.959964;
const SIGNIFICANCE = 0.05;

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const solvedIn = (attempts: Attempt[] = []): number => attempts.filter(({ solved }) => solved).length;

function wilsonInterval(share: number, n: number): [number, number] {
  const weight = Z_95 ** 2 / n;
  const centre = (share + weight / 2) / (1 + weight);
  const half = (Z_95 * Math.sqrt((share * (1 - share) + weight / 4) / n)) / (1 + weight);
  return [share === 0 ? 0 : centre - half, share === 1 ? 1 : centre + half];
}

/** Exact and two-sided. Terms are kept as logarithms, since 2 ** -n underflows. */
function signTest(wins: number, losses: number): number {
  const n = wins + losses;
  let tail = 0;
  for (let k = 0, term = -n * Math.LN2; k <= Math.min(wins, losses); term += Math.log((n - k) / ++k)) {
    tail += Math.exp(term);
  }
  return Math.min(1, 2 * tail);
}

function resultOf(contestant: string, byCase: Attempt[][]): Result {
  const cases = byCase.flat();
  const [solved, cost] = [solvedIn(cases), sum(cases.map((each) => each.cost))];
  return {
    contestant,
    solved,
    total: cases.length,
    // Repeats of a case are not independent, so they do not narrow it.
    interval: wilsonInterval(solved / cases.length, byCase.length),
    cost,
    costUnknown: cases.some((each) => each.costUnknown) || undefined,
    costPerSolved: solved > 0 ? cost / solved : undefined,
    timeMs: sum(cases.map((each) => each.timeMs)),
    falseOk: cases.filter((each) => each.ok && !each.solved).length,
    errors: cases.filter((each) => each.error !== undefined).length,
    cases,
  };
}

export function reportOf(contestants: { name: string; byCase: Attempt[][] }[], skipped: Skipped[] = []): Report {
  const ranked = contestants
    .map(({ name, byCase }) => ({ byCase, result: resultOf(name, byCase) }))
    .sort(
      ({ result: a }, { result: b }) =>
        b.solved - a.solved || Number(a.costUnknown ?? 0) - Number(b.costUnknown ?? 0) || a.cost - b.cost,
    );
  const pairs = ranked.flatMap((a, at) => ranked.slice(at + 1).map((b) => [a, b] as const));
  const comparisons = pairs.map(([a, b]): Comparison => {
    const leads = a.byCase.map((attempts, at) => solvedIn(attempts) - solvedIn(b.byCase[at]));
    const wins: [number, number] = [leads.filter((lead) => lead > 0).length, leads.filter((lead) => lead < 0).length];
    const behind = leads.flatMap((lead, at) => (lead === 0 ? [] : [(lead > 0 ? b : a).byCase[at] ?? []]));
    const brokeOff = behind.filter((attempts) => attempts.some(({ solved, error }) => !solved && error)).length;
    const p = signTest(...wins);
    // Among many pairs one would differ by luck, so they share the level (Bonferroni).
    const couldBeChance = p >= SIGNIFICANCE / pairs.length;
    return { contestants: [a.result.contestant, b.result.contestant], wins, brokeOff, p, couldBeChance };
  });
  return { results: ranked.map(({ result }) => result), comparisons, skipped };
}

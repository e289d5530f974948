import type { ComponentChildren, VNode } from "preact";
import { findingText, gradeMeaning } from "../../src/protocol/describe-proof.js";
import { type Finding, isDoubt, type Proof, type TestCounts } from "../../src/protocol/proof.js";
import { Icon } from "../parts/status.js";
import { count } from "../text/format.js";
import { readable } from "../text/visible.js";

const TONES = { proven: "good", passing: "plain", doubtful: "warn", failing: "bad" } as const;
const OUTCOMES = ["passed", "failed", "skipped"] as const;

export function Grade({ proof: { grade } }: { proof: Proof }): VNode {
  return <span class={`pill ${TONES[grade]}`}>{grade}</span>;
}

function Tests({ before, after }: { before?: TestCounts; after: TestCounts }): VNode {
  const toneOf = (outcome: keyof TestCounts): string | undefined => {
    const gained = after[outcome] - (before?.[outcome] ?? after[outcome]);
    if (outcome === "failed" && after.failed > 0) return "bad";
    if (gained === 0) return undefined;
    return gained > 0 === (outcome === "passed") ? "good" : "warn";
  };
  return (
    <table class="tests">
      <thead>
        <tr>
          <th scope="col">Tests</th>
          {OUTCOMES.map((outcome) => (
            <th scope="col">{outcome}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        <tr>
          <th scope="row">Before</th>
          {before ? OUTCOMES.map((outcome) => <td>{before[outcome]}</td>) : <td colSpan={3}>not run</td>}
        </tr>
        <tr>
          <th scope="row">After</th>
          {OUTCOMES.map((outcome) => (
            <td class={toneOf(outcome)}>{after[outcome]}</td>
          ))}
        </tr>
      </tbody>
    </table>
  );
}

function TestNames({ summary, names = [] }: { summary: string; names?: string[] }): ComponentChildren {
  if (names.length === 0) return null;
  return (
    <details>
      <summary>{summary}</summary>
      <ul class="plain-list dim">
        {names.map((name) => (
          <li>{readable(name)}</li>
        ))}
      </ul>
    </details>
  );
}

export function ProofPanel({ proof, linkTo }: { proof: Proof; linkTo(finding: Finding): ComponentChildren }): VNode {
  const entry = (finding: Finding): VNode => (
    <div class="note">
      <Icon shape={isDoubt(finding) ? "warn" : "plain"} />
      <div>
        {readable(findingText(finding))} {linkTo(finding)}
      </div>
    </div>
  );
  const untested = proof.findings.filter(({ kind }) => kind === "untested");
  const others = proof.findings.filter(({ kind }) => kind !== "untested");
  return (
    <section class="proof card" aria-label="Proof">
      <div>
        <p>
          <Grade proof={proof} /> {gradeMeaning(proof)}
        </p>
        {others.sort((a, b) => Number(isDoubt(b)) - Number(isDoubt(a))).map(entry)}
        {untested.length > 0 && (
          <details>
            <summary>{count(untested.length, "change")} that no test notices</summary>
            {untested.map(entry)}
          </details>
        )}
        <TestNames summary="The tests that fail without the change" names={proof.provenBy} />
        {proof.notes?.map((note) => (
          <p class="dim">{readable(note)}</p>
        ))}
      </div>
      {proof.tests && <Tests {...proof.tests} />}
    </section>
  );
}

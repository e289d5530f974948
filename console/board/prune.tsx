import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PruneReport } from "../../src/protocol/api.js";
import { post } from "../data/api.js";
import { Refusal, useAction } from "../parts/action.js";
import { Confirm } from "../parts/dialog.js";
import { count } from "../text/format.js";
import { readable } from "../text/visible.js";

export function Prune({ offered }: { offered: boolean }): VNode {
  const [asking, ask] = useState(false);
  const [report, setReport] = useState<PruneReport>();
  const { busy, error, run } = useAction();
  const prune = (): void => {
    ask(false);
    void run(() => post<PruneReport>("/prune").then(setReport));
  };
  return (
    <div class="prune">
      <button type="button" class="quiet" hidden={!offered} disabled={busy} onClick={() => ask(true)}>
        Remove ended tasks…
      </button>
      <Refusal error={error} />
      {report && (
        <div class="banner" role="status">
          <p>Removed {count(report.removed.length, "task")}.</p>
          {report.kept.map(({ id, reason }) => (
            <p>{readable(`Kept ${id}: ${reason}`)}</p>
          ))}
        </div>
      )}
      {asking && (
        <Confirm action="Remove ended tasks" danger onConfirm={prune} onClose={() => ask(false)}>
          <p>This removes every task that has ended, with its journal and its spending. Their branches stay.</p>
        </Confirm>
      )}
    </div>
  );
}

import type { ComponentChildren, VNode } from "preact";
import { gradeMeaning } from "../../src/protocol/describe-proof.js";
import { formatDuration } from "../../src/protocol/duration.js";
import type { Evidence, Task } from "../../src/protocol/task.js";
import type { Goal } from "../../src/protocol/team.js";
import { costText } from "../../src/protocol/usage.js";
import { Icon } from "../parts/status.js";
import { Grade } from "../review/proof.js";
import { compact, count, dollars, shortCommit } from "../text/format.js";
import { exact, readable } from "../text/visible.js";
import { Grants } from "./grants.js";
import { Check } from "./rows.js";

const GOAL_SHAPES = { pending: "pending", active: "running", done: "completed", abandoned: "stopped" } as const;

function Goals({ goals, parentId }: { goals: Goal[]; parentId?: string }): ComponentChildren {
  const own = goals.filter((goal) => goal.parentId === parentId);
  if (own.length === 0) return null;
  return (
    <ul class="goals">
      {own.map(({ id, title, status, summary }) => (
        <li key={id}>
          <div class={`note goal-${status}`} title={summary}>
            <Icon shape={GOAL_SHAPES[status]} label={status} />
            <span>
              <span class="id">{id}</span> {readable(title)}
            </span>
          </div>
          <Goals goals={goals} parentId={id} />
        </li>
      ))}
    </ul>
  );
}

function Spent({
  name,
  used,
  limit,
  format,
  unknown,
}: {
  name: string;
  used: number;
  limit?: number;
  format(amount: number): string;
  unknown?: boolean;
}): VNode {
  return (
    <div class="spent">
      <span class="dim">{name}</span>
      <span>
        {costText(used, unknown, format)}
        {limit !== undefined && <span class="dim"> of {format(limit)}</span>}
      </span>
      {limit !== undefined && !unknown && (
        <progress
          aria-label={`${name} against its limit`}
          class={used >= 0.8 * limit ? "warn" : undefined}
          value={used}
          max={limit}
        />
      )}
    </div>
  );
}

function EvidenceSection({ evidence: { checks, proof, review, commit } }: { evidence: Evidence }): VNode {
  return (
    <section>
      <h2>
        Evidence <span class="id">{shortCommit(commit)}</span>
      </h2>
      {proof && (
        <p class="graded">
          <Grade proof={proof} /> {gradeMeaning(proof)}
        </p>
      )}
      {checks.map((check) => (
        <Check check={check} />
      ))}
      {review && (
        <div class="note">
          <Icon shape={review.passed ? "good" : "bad"} />
          <div>
            The review {review.passed ? "passed" : "did not pass"}
            {review.reasons.map((reason) => (
              <p class="dim">{readable(reason)}</p>
            ))}
          </div>
        </div>
      )}
      {checks.length === 0 && !review && <p class="dim">No check has run on this commit.</p>}
    </section>
  );
}

export function Overview({ task, behind }: { task: Task; behind: number | undefined }): VNode {
  const { goals, usage, budget, unattended } = task;
  const facts = Object.entries({
    Title: task.title,
    Executor: task.executor,
    Model: task.scripted ? "scripted" : task.model,
    Branch: task.branch,
    Target: task.target && task.target + (behind ? `, ${count(behind, "commit")} ahead` : ""),
    Base: shortCommit(task.base),
    Merged: task.merged && shortCommit(task.merged),
    Size: task.size && `${count(task.size.files, "file")}, +${task.size.added} −${task.size.removed}`,
    Replied: task.answeringModels?.join(", "),
    Instructions: task.instructions?.join(", "),
    After: task.after?.id,
    Repository: task.remoteUrl ?? task.repository,
  });
  const notes = [
    ...task.notes,
    ...(task.mergeNotes ?? []),
    ...(task.worktreeKept ? [`Its worktree stays: ${task.worktreeKept}`] : []),
    ...(task.ignored?.length ? [`Ignored by git, and in no commit: ${task.ignored.join(", ")}`] : []),
    ...(unattended?.denied.map((what) => `Denied unattended: ${what}`) ?? []),
    ...(unattended?.assumed.map((what) => `Left to the agent: ${what}`) ?? []),
  ];
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and the keyboard must reach it for that
    <section class="overview" aria-label="Overview" tabIndex={0}>
      {task.evidence && <EvidenceSection evidence={task.evidence} />}
      {goals.length > 0 && (
        <section>
          <h2>
            Goals{" "}
            <span class="dim">
              {goals.filter((goal) => goal.status === "done").length} of {goals.length}
            </span>
          </h2>
          <Goals goals={goals} />
        </section>
      )}
      <section>
        <h2>Spending</h2>
        <Spent name="Cost" used={usage.cost.total} limit={budget.maxCost} format={dollars} unknown={task.costUnknown} />
        <Spent name="Tokens" used={usage.totalTokens} limit={budget.maxTokens} format={compact} />
        <Spent name="Work" used={task.workedMs} limit={budget.maxTimeMs} format={formatDuration} />
      </section>
      {task.hosts && task.hosts.length > 0 && (
        <section>
          <h2>Hosts reached</h2>
          <ul class="plain-list">
            {task.hosts.map((host) => (
              <li class="path">{exact(host)}</li>
            ))}
          </ul>
        </section>
      )}
      <Grants task={task} />
      <section>
        <h2>Details</h2>
        <dl class="facts">{facts.map(([name, value]) => value && [<dt>{name}</dt>, <dd>{readable(value)}</dd>])}</dl>
      </section>
      {notes.length > 0 && (
        <section>
          <h2>Notes</h2>
          {notes.map((note) => (
            <p class="dim">{readable(note)}</p>
          ))}
        </section>
      )}
    </section>
  );
}

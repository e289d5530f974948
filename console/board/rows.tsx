import type { ComponentChildren, VNode } from "preact";
import { hasEnded, type Task } from "../../src/protocol/task.js";
import { costText } from "../../src/protocol/usage.js";
import { type Need, troubleOf } from "../data/needs.js";
import { Age, Icon, QUEUE_STEPS } from "../parts/status.js";
import { Counts } from "../review/file.js";
import { PullRequestTag } from "../task/forge.js";
import { inPageWords } from "../text/advice.js";
import { count, dollars, firstLine, lastPart } from "../text/format.js";

export const addressOf = ({ id, state }: Task): string => `#/task/${id}${state === "waiting_review" ? "/changes" : ""}`;

export function evidenceText({ evidence, result, waitingSteers }: Task): string {
  if (waitingSteers) return "a steer waits";
  if (result?.outcome === "unchanged") return "no change";
  if (!evidence?.checks.length) return "no checks";
  return `${evidence.proof ? `${evidence.proof.grade}: ` : ""}${count(evidence.checks.length, "check")} passed`;
}

function remarkOf(task: Task): [text: string, tone?: string] {
  const trouble = troubleOf(task);
  if (trouble) return [inPageWords(trouble, task), "bad"];
  if (task.problem) return [task.problem, "warn"];
  if (task.publishing) return ["pushing to its pull request"];
  if (task.queued) return [`into ${task.target}: ${QUEUE_STEPS[task.queued.step]}`];
  if (task.state === "waiting_review" || task.waitingSteers) return [evidenceText(task)];
  if (hasEnded(task.state)) return [task.reason ?? (task.merged ? `merged into ${task.target}` : "")];
  return [task.activity ?? task.goals.findLast(({ status }) => status === "active")?.title ?? ""];
}

function Name({ task }: { task: Task }): VNode {
  return (
    <span class="name">
      <span class="prompt">{firstLine(task.prompt)}</span>
      {task.pullRequest && <PullRequestTag of={task.pullRequest} numbered />}
      {task.contestant && <span class="tag">{firstLine(task.contestant)}</span>}
    </span>
  );
}

export function TaskRow({ task }: { task: Task }): VNode {
  const [remark, tone = ""] = remarkOf(task);
  return (
    <a class="task-row" href={addressOf(task)} data-stop>
      <Icon shape={task.queued ? (task.queued.step === "waiting" ? "pending" : "running") : task.state} />
      <Name task={task} />
      <span class={`remark ${tone}`}>{firstLine(remark)}</span>
      <span class="where">{lastPart(task.repository)}</span>
      <span class="id">{task.id}</span>
      <span class="cost">{costText(task.usage.cost.total, task.costUnknown, dollars)}</span>
      <Age since={task.queued?.at ?? task.createdAt} />
    </a>
  );
}

/** `children` is the row's one control. */
export function NeedRow({ task, need, kind, why, children }: Need & { children: ComponentChildren }): VNode {
  return (
    <div class="need" data-item>
      <span class="control">{children}</span>
      <a href={task.group && need === "ready" ? `#/race/${task.group}` : addressOf(task)} data-stop>
        <span class={`pill ${kind.tone}`}>{kind.label}</span>
        <Name task={task} />
        <span class="remark">{need === "ready" ? evidenceText(task) : firstLine(inPageWords(why, task))}</span>
        <span class="size">{task.size && <Counts {...task.size} />}</span>
        <span class="where">{lastPart(task.repository)}</span>
        <Age since={task.updatedAt} />
      </a>
    </div>
  );
}

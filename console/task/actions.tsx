import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Published } from "../../src/protocol/api.js";
import { hasEnded, type Task } from "../../src/protocol/task.js";
import { post } from "../data/api.js";
import { abortOnceQueued, learn, tasks } from "../data/board.js";
import { dismiss, hasMovedOn, situationOf, troubleOf } from "../data/needs.js";
import { type Observable, storedObservable, useObservable } from "../data/observable.js";
import { FieldGroups, Fields } from "../options/fields.js";
import { type Draft, offeredFor } from "../options/values.js";
import { Refusal, useAction } from "../parts/action.js";
import { Confirm } from "../parts/dialog.js";
import { Menu } from "../parts/menu.js";
import { unsentComments } from "../review/comments.js";
import { count } from "../text/format.js";
import { exact, readable } from "../text/visible.js";
import { bodyOf, COMMANDS, type Command, type CommandName, lacksKey, possible } from "./commands.js";
import { Standing } from "./standing.js";

/** What was typed for a command outlasts its confirmation. */
const draftOf = ({ id }: Task, { route }: Command): Observable<Draft> => storedObservable(`${route} ${id}`, {});

function Confirmation({
  task,
  name,
  ...answers
}: {
  task: Task;
  name: CommandName;
  onConfirm(): void;
  onClose(): void;
}): VNode {
  const command = COMMANDS[name];
  const { options, route } = command;
  const Form = Object.values(options ?? {}).some(({ group }) => group) ? FieldGroups : Fields;
  const ends = route === "done" || route === "stop";
  const unsent = unsentComments(task.id);
  return (
    <Confirm action={name} danger={command.danger} {...answers}>
      <p>
        {command.confirm?.(exact(task.branch), exact(task.target ?? ""))}
        {command.merges &&
          task.pullRequest?.state === "open" &&
          " It does so in your checkout, and not through its pull request."}
        {route === "done" && task.group && " The other tasks of its race are stopped."}
      </p>
      {ends && <Standing task={task} />}
      {ends && unsent > 0 && <p class="banner warn">You have {count(unsent, "unsent comment")}.</p>}
      {options && <Form options={offeredFor(task, options)} draft={draftOf(task, command)} />}
    </Confirm>
  );
}

function LeftMessage({ task }: { task: Task }): VNode | null {
  const draft = draftOf(task, COMMANDS.Merge);
  const { message } = useObservable(draft);
  if (!message?.trim()) return null;
  return (
    <div class="banner warn">
      <p class="verbatim">The task has ended. You had written this commit message: {readable(message)}</p>
      <button type="button" onClick={() => draft.set({})}>
        Discard
      </button>
    </div>
  );
}

/** What came of a command, where the task itself does not show it. It goes once it no longer holds. */
interface Notice {
  text: string;
  holds(task: Task): boolean;
}

const STILL_NO_KEY: Notice = { text: "Nothing has changed: what it needs is still missing.", holds: lacksKey };

function untilChanged(from: Task, text: string): Notice {
  return { text, holds: (task) => situationOf(task) === situationOf(from) };
}

function noticeOf({ route }: Command, answer: Task | Published): Notice | undefined {
  if (!("task" in answer)) return route === "env" ? STILL_NO_KEY : undefined;
  const { task, opened, notes } = answer;
  return untilChanged(task, (opened ? notes : ["Pushed to its pull request.", ...notes]).join(" "));
}

export function Actions({ task, behind }: { task: Task; behind: number | undefined }): VNode {
  const slow = useAction();
  // A merge can wait long for its checks, and the task can still be stopped meanwhile.
  const quick = useAction();
  const merging = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => merging.current && abortOnceQueued([task.id], merging.current), []);
  const [asking, ask] = useState<CommandName>();
  const [notice, setNotice] = useState<Notice>();
  const reset = (): void => {
    ask(undefined);
    slow.dismiss();
    quick.dismiss();
  };
  useLayoutEffect(reset, [situationOf(task)]);

  const send = (name: CommandName): void => {
    const command = COMMANDS[name];
    const draft = draftOf(task, command);
    reset();
    setNotice(undefined);
    void (command.merges ? slow : quick).run(async () => {
      if (command.confirm && (await hasMovedOn(task))) {
        const text = "Nothing was done: the task had changed since this page showed it. Look, and choose again.";
        return setNotice(untilChanged(tasks.value.get(task.id) ?? task, text));
      }
      const waiting = new AbortController();
      if (command.merges) merging.current = waiting;
      const sent = post<Task | Published>(
        `/tasks/${task.id}/${command.route}`,
        bodyOf(command, draft.value),
        waiting.signal,
      );
      const answer = await sent.finally(() => waiting.abort());
      const { id } = learn("task" in answer ? answer.task : answer);
      if (command.options) draft.set({});
      if (id === task.id) return setNotice(noticeOf(command, answer));
      if (task.state === "failed") dismiss(task);
      location.hash = `#/task/${id}`;
    });
  };
  const choose = (name: CommandName): void => (COMMANDS[name].confirm ? ask(name) : send(name));
  const isOff = (name: CommandName): boolean =>
    quick.busy || (slow.busy && name !== "Stop" && name !== "Take off the queue");
  const ready = !troubleOf(task) && !task.waitingSteers && !task.queued && task.pullRequest?.state !== "open";
  const error = slow.error ?? quick.error;
  const [buttons, more] = possible(task);
  const offer = (flag: string, name: CommandName): VNode | undefined =>
    slow.error?.message.includes(flag) ? (
      <button type="button" onClick={() => choose(name)}>
        {name}
      </button>
    ) : undefined;

  return (
    <>
      <div class="buttons">
        {more.length > 0 && (
          <Menu label="More">
            {more.map((name) => (
              <button key={name} type="button" disabled={isOff(name)} onClick={() => choose(name)}>
                {name}
                {COMMANDS[name].confirm && "…"}
              </button>
            ))}
          </Menu>
        )}
        {buttons.map((name) => (
          <button
            key={name}
            type="button"
            class={name === "Merge" && ready ? "primary" : undefined}
            data-guarded={COMMANDS[name].confirm ? undefined : true}
            data-key={name === "Merge" ? "m" : undefined}
            disabled={isOff(name)}
            onClick={() => choose(name)}
          >
            {name}
            {name === "Sync" && behind ? <span class="dim"> {behind} behind</span> : null}
          </button>
        ))}
      </div>
      {task.remoteUrl && buttons.includes("Sync") && (
        <p class="banner standing">
          To merge it, run <code>baton done {task.id} --merge</code> in your checkout.
        </p>
      )}
      <Standing task={task} said={error?.message} />
      {slow.busy && !task.queued && (
        <p class="banner" role="status">
          Merging into {exact(task.target ?? "")}.
        </p>
      )}
      {notice?.text && notice.holds(task) && (
        <div class="banner standing" role="status">
          <p>{readable(notice.text)}</p>
          <button type="button" class="link" onClick={() => setNotice(undefined)}>
            Dismiss
          </button>
        </div>
      )}
      {hasEnded(task.state) && !slow.busy && <LeftMessage task={task} />}
      <Refusal error={error} ofForm={error === quick.error}>
        <div class="buttons">
          {offer("--accept-doubts", "Accept the doubts and merge")}
          {offer("--force", "Merge anyway")}
          <button type="button" onClick={reset}>
            Dismiss
          </button>
        </div>
      </Refusal>
      {asking && (
        <Confirmation task={task} name={asking} onConfirm={() => send(asking)} onClose={() => ask(undefined)} />
      )}
    </>
  );
}

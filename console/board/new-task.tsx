import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { DaemonStatus, DispatchRequest } from "../../src/protocol/api.js";
import { TASK_FLAGS } from "../../src/protocol/flags.js";
import { claimOn } from "../../src/protocol/issue.js";
import { NOT_FOR_RACES } from "../../src/protocol/race.js";
import { hasEnded, type Task } from "../../src/protocol/task.js";
import { get, post } from "../data/api.js";
import { learn, tasks } from "../data/board.js";
import { storedObservable, useObservable } from "../data/observable.js";
import { FieldGroups, Suggestions } from "../options/fields.js";
import { AddImage, contentsOf, imagesOf, Thumbnails, takesImages } from "../options/images.js";
import { type Draft, type Options, requestOf, without } from "../options/values.js";
import { Refusal, useAction } from "../parts/action.js";
import { Dialog } from "../parts/dialog.js";

const draft = storedObservable<Draft>("new task", {});
const images = imagesOf("new task");

/** What the command line takes besides a task's flags. A fleet's API server can do neither. */
const LOCAL: Options = {
  issue: { type: "name", group: "Git:", help: "its number or address; its text becomes the prompt" },
  with: { type: "names", group: "Race:", help: "two or more of provider/id, executor or executor:provider/id" },
};

/** Trust is offered only with the refusal, which lists what would be trusted. */
function optionsOf(form: Draft, isFleet: boolean): Options {
  if (isFleet) return without(TASK_FLAGS, ["trust", "scenario", "includeUncommitted"]);
  return without({ ...TASK_FLAGS, ...LOCAL }, ["trust", ...(form.with?.trim() ? Object.keys(NOT_FOR_RACES) : [])]);
}

/** The fields that stand for an issue. Without a key, it gets no second task while one is at work on it. */
async function fromIssue({
  repository,
  issue,
  prompt,
  key,
  trust,
  with: race,
}: Record<string, unknown>): Promise<object> {
  const read = await post<Required<DispatchRequest>>("/issue", { repository, issue, prompt, trust });
  if (key || race) return read;
  const oldestFirst = [...tasks.value.values()].sort((a, b) => a.createdAt - b.createdAt);
  const { holder, key: next } = claimOn(read.issue, oldestFirst);
  if (holder) throw new Error(`That issue already has task ${holder.id}. For another beside it, give a task key.`);
  return { ...read, key: next };
}

/** Gives the address of what has started. */
async function submit(form: Draft, isFleet: boolean, trust: true | undefined): Promise<string> {
  const request = {
    ...requestOf(optionsOf(form, isFleet), form),
    prompt: form.prompt?.trim() ? form.prompt : undefined,
    [isFleet ? "remoteUrl" : "repository"]: form.repository?.trim(),
    images: await contentsOf(images.value),
    trust,
  };
  if ("issue" in request) Object.assign(request, await fromIssue(request));
  if ("with" in request) return `#/race/${(await post<Task[]>("/races", request)).map(learn)[0]?.group}`;
  return `#/task/${learn(await post<Task>("/tasks", request)).id}`;
}

export function NewTask({ onClose }: { onClose(): void }): VNode {
  const known = [...tasks.value.values()].sort((a, b) => b.createdAt - a.createdAt);
  const repositories = known.map((task) => task.remoteUrl ?? task.repository);
  const written = useObservable(draft);
  const form: Draft = { repository: repositories[0], ...written };
  const { busy, error, run, dismiss } = useAction();
  const [status, setStatus] = useState<DaemonStatus>();
  useEffect(() => void get<DaemonStatus>("/status").then(setStatus, () => {}), []);
  const element = useRef<HTMLFormElement>(null);
  useEffect(() => void element.current?.querySelector("[role=alert]")?.scrollIntoView({ block: "center" }), [error]);
  // An offer to trust one repository must never be applied to another.
  useLayoutEffect(dismiss, [written]);

  const field = (name: string): { value: string; readOnly: boolean; onInput(event: Event): void } => ({
    value: form[name] ?? "",
    readOnly: busy,
    onInput: (event) => draft.set({ ...form, [name]: (event.target as HTMLInputElement).value }),
  });
  const start = (trust?: true) => (event: Event) => {
    event.preventDefault();
    void run(async () => {
      const { mode } = status ?? (await get<DaemonStatus>("/status"));
      const address = await submit(form, mode === "fleet", trust);
      draft.set({});
      images.set([]);
      onClose();
      location.hash = address;
    });
  };
  const after = known.filter(({ state }) => !hasEnded(state)).map(({ id }) => id);

  return (
    <Dialog title="New task" onClose={onClose}>
      <form ref={element} class="fields" onSubmit={start()}>
        <label>
          What should be done?
          <textarea
            {...field("prompt")}
            {...takesImages(images)}
            class="tall"
            required={!form.issue?.trim()}
            data-first
          />
        </label>
        <Thumbnails images={images} />
        <label>
          Repository
          <input
            {...field("repository")}
            list="repositories"
            placeholder={status?.mode === "fleet" ? "git@example.com:team/project.git" : "~/code/project"}
            required
            spellcheck={false}
            autocapitalize="off"
          />
        </label>
        <Suggestions id="repositories" values={repositories} />
        <FieldGroups
          options={optionsOf(form, status?.mode === "fleet")}
          draft={draft}
          suggestions={{ executor: status?.executors, after }}
        />
        <Refusal error={error} ofForm>
          {error?.code === "untrusted" && (
            <button type="button" data-guarded onClick={start(true)}>
              Trust it and start
            </button>
          )}
        </Refusal>
        <div class="buttons end">
          <AddImage images={images} />
          <button type="button" onClick={onClose}>
            Cancel
          </button>
          <button type="submit" class="primary" disabled={busy}>
            {form.with?.trim() ? "Start the race" : "Start"}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { CONTINUE_FLAGS } from "../../src/protocol/flags.js";
import { type Diff, hasEnded, type Task } from "../../src/protocol/task.js";
import { get, post } from "../data/api.js";
import { learn } from "../data/board.js";
import { storedObservable, useObservable } from "../data/observable.js";
import { Chosen, FieldGroups } from "../options/fields.js";
import { AddImage, contentsOf, imagesOf, Thumbnails, takesImages } from "../options/images.js";
import { type Draft, offeredFor, requestOf } from "../options/values.js";
import { Refusal, useAction } from "../parts/action.js";
import { Icon } from "../parts/status.js";
import { commentsOf, followLines, messageFrom, placeOf } from "../review/comments.js";
import { count } from "../text/format.js";
import { exact, readable } from "../text/visible.js";

const OPTIONS = { ...CONTINUE_FLAGS, fromTurn: { ...CONTINUE_FLAGS.fromTurn, group: "Turn" } };

/** Steers a task that runs, and sends one that is up for review back to work. The comments on lines go along. */
export function Composer({ task }: { task: Task }): VNode | null {
  const { busy, error, run } = useAction();
  const draft = storedObservable(`message ${task.id}`, "");
  const all = commentsOf(task.id);
  const written = useObservable(draft);
  const comments = useObservable(all).filter((comment) => comment.text.trim());
  const options = storedObservable<Draft>(`continue ${task.id}`, {});
  const images = imagesOf(task.id);
  const attached = useObservable(images);
  const hasOptions = Object.values(useObservable(options)).some((value) => value?.trim());
  const [optionsShown, showOptions] = useState(false);
  const field = useRef<HTMLTextAreaElement>(null);
  const [focused, setFocused] = useState(false);
  const empty = !written.trim() && comments.length === 0;
  const closed = hasEnded(task.state) || task.state === "pending";
  const inReview = task.state === "waiting_review";

  const send = (event: Event): void => {
    event.preventDefault();
    field.current?.focus();
    void run(async () => {
      if (comments.length > 0) followLines(task.id, await get<Diff>(`/tasks/${task.id}/diff`));
      const text = messageFrom(written, comments);
      const sent = new Map(comments.map((comment) => [comment, comment.text]));
      const chosen = options.value;
      const more = inReview ? { ...requestOf(OPTIONS, chosen), images: await contentsOf(attached) } : {};
      learn(await post<Task>(`/tasks/${task.id}/${inReview ? "continue" : "steer"}`, { text, ...more }));
      if (inReview) images.set(images.value.filter((image) => !attached.includes(image)));
      if (inReview && options.value === chosen) {
        options.set({});
        showOptions(false);
      }
      if (draft.value.startsWith(written)) draft.set(draft.value.slice(written.length));
      all.set(all.value.filter((comment) => sent.get(comment) !== comment.text));
    });
  };
  if (closed && empty && !focused && !hasOptions && attached.length === 0) return null;
  return (
    <div class="composer">
      <Refusal error={error} ofForm />
      {hasEnded(task.state) && !empty && <p class="banner warn">The task has ended, so this cannot be sent.</p>}
      {comments.length > 0 && (
        <details>
          <summary>{count(comments.length, "line comment")} will go with this</summary>
          <ul class="pending-comments">
            {comments.map((comment) => (
              <li>
                <span class="path">{exact(placeOf(comment))}</span>
                <span class="verbatim">{readable(comment.text)}</span>
                <button
                  type="button"
                  class="link"
                  onClick={() => all.set(all.value.filter((other) => other !== comment))}
                >
                  Remove
                </button>
              </li>
            ))}
          </ul>
        </details>
      )}
      {optionsShown ? (
        <FieldGroups options={offeredFor(task, OPTIONS)} draft={options} />
      ) : (
        hasOptions && (
          <p class="tags">
            <Chosen options={OPTIONS} draft={options} />
          </p>
        )
      )}
      <Thumbnails images={images} />
      {!inReview && !closed && (hasOptions || attached.length > 0) && (
        <p class="dim">A steer is only text. Images and options wait for the next Continue.</p>
      )}
      <form class="buttons" onSubmit={send}>
        <textarea
          {...takesImages(images)}
          ref={field}
          onFocus={() => setFocused(true)}
          onBlur={() => setFocused(false)}
          rows={1}
          aria-label="Message to the agent"
          placeholder={inReview ? "Ask for changes" : "Steer the agent"}
          data-key="c"
          value={written}
          onInput={(event) => draft.set(event.currentTarget.value)}
        />
        {inReview && <AddImage images={images} />}
        {(inReview || optionsShown) && (
          <button
            type="button"
            class="quiet tool"
            aria-expanded={optionsShown}
            onClick={() => showOptions(!optionsShown)}
          >
            <Icon shape="options" />
            <span>Options</span>
          </button>
        )}
        <button type="submit" class="primary" disabled={busy || empty || closed}>
          {inReview ? "Continue" : "Steer"}
        </button>
      </form>
    </div>
  );
}

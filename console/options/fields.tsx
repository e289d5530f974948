import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { tasks } from "../data/board.js";
import { type Observable, useObservable } from "../data/observable.js";
import { firstLine } from "../text/format.js";
import { type Draft, isList, labelOf, nameOf, type Option, type Options } from "./values.js";

interface Props {
  options: Options;
  draft: Observable<Draft>;
  /** Values to offer, by field. */
  suggestions?: Record<string, (string | undefined)[] | undefined>;
}

export function Suggestions({ id, values }: { id: string; values: (string | undefined)[] }): VNode {
  return <datalist id={id}>{[...new Set(values)].map((value) => value && <option value={value} />)}</datalist>;
}

function Field({ name, option, draft, suggestions }: { name: string; option: Option } & Omit<Props, "options">): VNode {
  const id = useId();
  const value = useObservable(draft)[name] ?? "";
  const set = (text: string): void => draft.set({ ...draft.value, [name]: text });
  const { type, help } = option;
  if (type === "boolean") {
    return (
      <label class="span switch">
        <input
          name={name}
          type="checkbox"
          checked={value !== ""}
          onChange={(event) => set(event.currentTarget.checked ? "on" : "")}
        />
        {labelOf(name, option)}
      </label>
    );
  }
  const isLong = isList(option) || type === "text";
  const offered = name === "model" ? [...tasks.value.values()].map(({ model }) => model) : suggestions?.[name];
  const shared = {
    id,
    name,
    value,
    "aria-describedby": `${id}-help`,
    onInput: (event: Event) => set((event.target as HTMLInputElement).value),
  };
  const control = (): VNode => {
    if (isLong) return <textarea {...shared} rows={1} spellcheck={type === "text"} />;
    if (typeof type === "string")
      return <input {...shared} list={offered && `${id}-list`} spellcheck={false} autocapitalize="off" />;
    return (
      <select {...shared}>
        <option value="">as configured</option>
        {type.map((choice) => (
          <option value={choice}>{choice}</option>
        ))}
      </select>
    );
  };
  return (
    <div class={isLong ? "field span" : "field"}>
      <label for={id}>{labelOf(name, option)}</label>
      {control()}
      <small id={`${id}-help`}>{isList(option) ? `${help}; one on each line` : help}</small>
      {offered && <Suggestions id={`${id}-list`} values={offered} />}
    </div>
  );
}

export function Fields({ options, ...rest }: Props): VNode {
  const isSwitch = ([, { type }]: [string, Option]): number => Number(type === "boolean");
  return (
    <div class="fields two">
      {Object.entries(options)
        .sort((a, b) => isSwitch(a) - isSwitch(b))
        .map(([name, option]) => (
          <Field key={name} name={name} option={option} {...rest} />
        ))}
    </div>
  );
}

/** Names every option that is set, so that none applies unseen. */
export function Chosen({ options, draft }: Props): VNode[] {
  const values = useObservable(draft);
  return Object.entries(options).flatMap(([name, option]) => {
    const value = values[name]?.trim();
    if (!value) return [];
    if (name === "yes") return <span class="tag warn">every permission is approved</span>;
    const shown = option.type === "boolean" ? "" : `: ${firstLine(value.replaceAll("\n", ", "))}`;
    return <span class="tag">{nameOf(name, option) + shown}</span>;
  });
}

function Group({ name, ...props }: Props & { name: string }): VNode {
  const [open] = useState(Object.keys(props.options).some((key) => props.draft.value[key]));
  return (
    <details open={open}>
      <summary>
        <span>{name}</span>
        <Chosen {...props} />
      </summary>
      <Fields {...props} />
    </details>
  );
}

/** The options under the headings that `--help` gives them. */
export function FieldGroups({ options, ...rest }: Props): VNode {
  const groups = Map.groupBy(Object.entries(options), ([, { group }]) => group?.replace(/:$/, "") ?? "Other");
  return (
    <div class="option-groups">
      {[...groups].map(([name, own]) => (
        <Group key={name} name={name} options={Object.fromEntries(own)} {...rest} />
      ))}
    </div>
  );
}

import type { ComponentChildren, VNode } from "preact";
import { useId, useRef } from "preact/hooks";

const EDGE_PX = 8;

/** A button that opens a list of other buttons below it. Choosing one closes the list. */
export function Menu({ label, quiet, children }: { label: string; quiet?: true; children: ComponentChildren }): VNode {
  const id = useId();
  const list = useRef<HTMLDivElement>(null);
  const place = ({ currentTarget }: Event): void => {
    const { bottom, right } = (currentTarget as Element).getBoundingClientRect();
    const style = (list.current as HTMLDivElement).style;
    style.top = `${bottom + 4}px`;
    style.right = `min(${Math.max(EDGE_PX, document.documentElement.clientWidth - right)}px, 100vw - 230px)`;
  };
  return (
    <>
      <button type="button" class={quiet ? "opens quiet" : "opens"} popovertarget={id} onClick={place}>
        {label}
      </button>
      <div ref={list} id={id} class="menu" popover="auto" onClickCapture={() => list.current?.hidePopover()}>
        {children}
      </div>
    </>
  );
}

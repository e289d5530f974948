import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}): VNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("[data-first]")?.focus();
    // Closing gives the focus back, which removing alone does not.
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={element} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

/** Asks before what cannot be taken back. It is no form, so that no key in one of its fields confirms. */
export function Confirm({
  action,
  danger,
  onConfirm,
  onClose,
  children,
}: {
  action: string;
  danger?: boolean;
  onConfirm(): void;
  onClose(): void;
  children: ComponentChildren;
}): VNode {
  return (
    <Dialog title={`${action}?`} onClose={onClose}>
      <div class="fields">
        {children}
        <div class="buttons end">
          <button type="button" data-first onClick={onClose}>
            Cancel
          </button>
          <button type="button" class={danger ? "danger" : "primary"} data-guarded onClick={onConfirm}>
            {action}
          </button>
        </div>
      </div>
    </Dialog>
  );
}

import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { BatonError, messageOf } from "../../src/protocol/errors.js";
import { inFormWords } from "../options/values.js";
import { inPageWords } from "../text/advice.js";
import { readable } from "../text/visible.js";

export interface Action {
  busy: boolean;
  error: BatonError | undefined;
  /** Does nothing while an earlier request is under way. */
  run(request: () => Promise<unknown>): Promise<void>;
  dismiss(): void;
}

/** A request that a person makes: whether it is under way, and why it was refused. */
export function useAction(): Action {
  const underWay = useRef(false);
  const [state, setState] = useState<{ busy?: boolean; error?: BatonError }>({});
  return {
    busy: state.busy === true,
    error: state.error,
    dismiss: () => setState({ busy: underWay.current }),
    async run(request) {
      if (underWay.current) return;
      underWay.current = true;
      setState({ busy: true });
      try {
        await request();
        setState({});
      } catch (error) {
        setState({ error: error instanceof BatonError ? error : new BatonError("internal", messageOf(error)) });
      } finally {
        underWay.current = false;
      }
    },
  };
}

export function Refusal({
  error,
  ofForm,
  children,
}: {
  error: Error | undefined;
  /** The flags that it names are fields of a form. */
  ofForm?: boolean;
  children?: ComponentChildren;
}): ComponentChildren {
  if (!error) return null;
  const advice = inPageWords(error.message);
  // A list of what would be trusted is never reworded.
  const namesFields = ofForm && !(error instanceof BatonError && error.code === "untrusted");
  return (
    <div class="banner bad" role="alert">
      <p class="verbatim">{readable(namesFields ? inFormWords(advice) : advice)}</p>
      {children}
    </div>
  );
}

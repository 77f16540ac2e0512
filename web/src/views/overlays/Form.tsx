// A dialog's form. It stays open, and says why, if what it asks for fails.

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { reasonOf } from "../../net/client";
import type { View } from "../../state/view";

interface Props {
  view: View;
  verb: string;
  cancel?: string;
  isDangerous?: boolean;
  act: (field: (name: string) => string) => Promise<unknown>;
  children: ComponentChildren;
}

export function Form({ view, verb, cancel = "Cancel", isDangerous = false, act, children }: Props): VNode {
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<string | null>(null);
  const submit = async (form: HTMLFormElement): Promise<void> => {
    const data = new FormData(form);
    const overlay = view.overlay.value;
    const field = (name: string): string => {
      const value = data.get(name);
      return typeof value === "string" ? value.trim() : "";
    };
    setBusy(true);
    try {
      await act(field);
      if (view.overlay.value === overlay) view.overlay.set(null);
    } catch (error) {
      setFailure(reasonOf(error));
    }
    setBusy(false);
  };
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!isBusy) void submit(event.currentTarget);
      }}
    >
      {children}
      {failure && (
        <p class="error" role="alert">
          {failure}
        </p>
      )}
      <div class="options">
        <button type="button" onClick={() => view.overlay.set(null)}>
          {cancel}
        </button>
        <button class={isDangerous ? "danger" : "primary"} aria-busy={isBusy}>
          {isBusy ? `${verb}…` : verb}
        </button>
      </div>
    </form>
  );
}

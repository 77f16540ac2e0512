// A modal dialog. It is open for as long as it is drawn.

import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { View } from "../../state/view";

interface Props {
  view: View;
  label: string;
  class?: string;
  children: ComponentChildren;
}

export function Dialog({ view, label, class: kind, children }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLInputElement>("[data-first]")?.focus();
    // This gives the focus back.
    return () => element?.close();
  }, []);
  const leave = (): void => view.overlay.set(null);
  return (
    <dialog
      ref={dialog}
      class={kind}
      aria-label={label}
      onCancel={(event) => event.target === dialog.current && leave()}
      onMouseDown={(event) => event.target === dialog.current && leave()}
    >
      <div>{children}</div>
    </dialog>
  );
}

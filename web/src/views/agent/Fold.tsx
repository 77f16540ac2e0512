// A line that unfolds. What it holds is drawn only while it is open.

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

/** More than fits on the line. */
const GIST_CHARS = 200;

interface Props {
  title: string;
  gist: string;
  /** Whether it is open, until the reader folds or unfolds it. */
  opens: boolean;
  kind?: string;
  children: ComponentChildren;
}

export function Fold({ title, gist, opens, kind = "", children }: Props): VNode {
  const [chosen, choose] = useState<boolean | null>(null);
  const isOpen = chosen ?? opens;
  const toggle = (event: Event): void => {
    event.preventDefault();
    choose(!isOpen);
  };
  return (
    <details class={`fold ${kind}`} open={isOpen}>
      <summary onClick={toggle}>
        <strong>{title}</strong> <code>{gist.slice(0, GIST_CHARS)}</code>
      </summary>
      {isOpen && <div>{children}</div>}
    </details>
  );
}

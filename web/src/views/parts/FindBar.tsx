// The search box of a terminal or a conversation.

import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useStore } from "../../state/store";
import type { View } from "../../state/view";
import { IconButton } from "./Icon";

interface Props {
  view: View;
  /** How many were found, in words. */
  found: string;
  onQuery: (query: string) => void;
  /** -1 is upwards, to what is older. */
  onStep: (by: -1 | 1) => void;
}

export function FindBar({ view, found, onQuery, onStep }: Props): VNode {
  const box = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => box.current?.select(), [useStore(view.finding)]);
  useLayoutEffect(() => () => onQuery(""), []);
  const close = (): void => {
    view.finding.set(null);
    view.go("pane");
  };
  const onKey = ({ key, shiftKey }: KeyboardEvent): void => {
    if (key === "Enter") onStep(shiftKey ? 1 : -1);
    else if (key === "Escape") close();
  };
  return (
    <div class="find" role="search">
      <input
        ref={box}
        aria-label="Find"
        placeholder="Find"
        onInput={(event) => onQuery(event.currentTarget.value)}
        onKeyDown={onKey}
      />
      <output>{found}</output>
      <IconButton icon="up" label="Earlier match" onClick={() => onStep(-1)} />
      <IconButton icon="down" label="Later match" onClick={() => onStep(1)} />
      <IconButton icon="close" label="End the search" onClick={close} />
    </div>
  );
}

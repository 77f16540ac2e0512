// Keeps a list of a thousand rows as quick to draw as a short one.

import type { VNode } from "preact";
import { useState } from "preact/hooks";

const FIRST = 150;

/** The first items and those that matter, and the button that shows the others, if there are any. */
export function useAbridged<T>(items: T[], matters: (item: T) => boolean): [T[], VNode | null] {
  const [isWhole, setWhole] = useState(false);
  const drawn = isWhole ? items : items.filter((item, at) => at < FIRST || matters(item));
  const more = items.length - drawn.length;
  const button = (
    <button class="quiet" onClick={() => setWhole(true)}>
      Show {more} more
    </button>
  );
  return [drawn, more > 0 ? button : null];
}

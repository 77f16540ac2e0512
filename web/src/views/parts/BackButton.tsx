// On a phone, the way back to the list, with how many wait there.

import type { VNode } from "preact";
import type { View } from "../../state/view";
import { Icon } from "./Icon";

export function BackButton({ view, waiting }: { view: View; waiting: number }): VNode {
  return (
    <button
      class="quiet back"
      aria-label={waiting > 0 ? `Blocks ${waiting}` : "Blocks"}
      onClick={() => view.go("list")}
    >
      <Icon name="back" /> {waiting > 0 && <span class="count">{waiting}</span>}
    </button>
  );
}

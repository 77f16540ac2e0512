// A block's state, as a word with a coloured mark.

import type { VNode } from "preact";
import type { Block } from "../protocol";

export function StateBadge({ block, waiting }: { block: Block; waiting: boolean }): VNode {
  const code = block.state === "exited" ? block.status.shellprocexitcode : null;
  if (waiting) return <span class="state waiting">needs you</span>;
  if (code) return <span class="state failed">exit {code}</span>;
  return <span class={`state ${block.state}`}>{block.state}</span>;
}

// A block's state, as a word with a coloured mark.

import type { VNode } from "preact";
import type { Block } from "../../protocol";
import { hasController, isInbox } from "../../state/block";

/** Those whose numbers are the same on every Unix. */
const SIGNALS: Readonly<Partial<Record<number, string>>> = {
  1: "SIGHUP",
  2: "SIGINT",
  3: "SIGQUIT",
  4: "SIGILL",
  6: "SIGABRT",
  8: "SIGFPE",
  9: "SIGKILL",
  11: "SIGSEGV",
  13: "SIGPIPE",
  14: "SIGALRM",
  15: "SIGTERM",
};

export function StateBadge({ block, waiting }: { block: Block; waiting: boolean }): VNode {
  const { shellprocexitcode: code, shellprocsignal: signal } = block.status;
  if (waiting) return <span class="state waiting">needs you</span>;
  if (!hasController(block)) return <span class="state page">{isInbox(block) ? "inbox" : "page"}</span>;
  if (block.state === "exited") {
    if (signal) return <span class="state failed">{SIGNALS[signal] ?? `signal ${signal}`}</span>;
    if (code) return <span class="state failed">exit {code}</span>;
  }
  if (block.status.is_unseen && ["idle", "asleep", "exited"].includes(block.state)) {
    return <span class="state finished">finished</span>;
  }
  return <span class={`state ${block.state}`}>{block.state}</span>;
}

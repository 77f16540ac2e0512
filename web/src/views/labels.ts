// The words by which the page names blocks, senders, programs, costs, sizes and times.

import type { Block, BlockId, Name, Sender, Usage } from "../protocol";
import { hasController, isInbox, metaText } from "../state/block";

/** Enough of an id for the CLI, which takes any unique prefix. */
const SHORT_ID_CHARS = 8;

export function nameOf({ name, blockid }: { name: Name | null; blockid: BlockId }): string {
  return name ?? blockid.slice(0, SHORT_ID_CHARS);
}

export function senderOf(sender: Sender): string {
  switch (sender.kind) {
    case "operator":
      return "You";
    case "system":
      return "troupe";
    case "declared":
      return `${sender.name} (self-declared)`;
    case "remote":
      return `${sender.name ?? sender.blockid?.slice(0, SHORT_ID_CHARS) ?? "operator"}@${sender.node}${sender.is_proved ? "" : " (unproved)"}`;
    case "block":
      return sender.in_container ? `${nameOf(sender)} (in a container)` : nameOf(sender);
  }
}

export function programOf(block: Block): string {
  if (!hasController(block)) return isInbox(block) ? "an outside program" : metaText(block, "url");
  const { meta, status } = block;
  const provider = status.tui ?? meta["agent:provider"];
  const args: unknown[] = Array.isArray(meta["cmd:args"]) ? meta["cmd:args"] : [];
  const words =
    status.is_agent_pane || isText(provider) ? [provider, meta["agent:model"]] : [meta.cmd, ...args];
  return words.filter(isText).join(" ") || metaText(block, "controller");
}

/** Dollars, or tokens for an agent that reports none. Empty if it has used nothing. */
export function costOf(usage: Usage | null): string {
  if (usage?.cost_usd) return usage.cost_usd < 0.005 ? "<$0.01" : `$${usage.cost_usd.toFixed(2)}`;
  const tokens = usage ? usage.input_tokens + usage.output_tokens + usage.cached_write_tokens : 0;
  return tokens ? `${tokens.toLocaleString("en", { notation: "compact" })} tok` : "";
}

export function sizeOf(bytes: number): string {
  return bytes < 2 ** 30 ? `${Math.round(bytes / 2 ** 20)} MiB` : `${(bytes / 2 ** 30).toFixed(1)} GiB`;
}

/** With the day, unless that is today. */
export function timeOf(ms: number): string {
  const isToday = new Date(ms).toDateString() === new Date().toDateString();
  return new Date(ms).toLocaleString([], { dateStyle: isToday ? undefined : "short", timeStyle: "short" });
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}

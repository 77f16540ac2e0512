// The words by which the page names blocks, their programs and their states.

import type { Block, BlockId, Name, Sender, Usage } from "../protocol";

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

/** It stands for an outside program that collects its messages. */
export function isInbox(block: Block): boolean {
  return !hasController(block) && block.meta["agent:inbox"] === true;
}

export function hasController({ meta, status }: Block): boolean {
  return status.is_agent_pane || (isText(meta.controller) && meta.controller !== "");
}

/** It has never run, and runs only when asked to. */
export function awaitsStart(block: Block): boolean {
  return hasController(block) && block.state === "asleep" && block.status.shellprocstatus === "init";
}

export function urlOf({ meta }: Block): string {
  return isText(meta.url) ? meta.url : "";
}

export function programOf(block: Block): string {
  if (!hasController(block)) return isInbox(block) ? "an outside program" : urlOf(block);
  const { meta, status } = block;
  const provider = status.tui ?? meta["agent:provider"];
  const args: unknown[] = Array.isArray(meta["cmd:args"]) ? meta["cmd:args"] : [];
  const words =
    status.is_agent_pane || isText(provider) ? [provider, meta["agent:model"]] : [meta.cmd, ...args];
  return words.filter(isText).join(" ") || (isText(meta.controller) ? meta.controller : "");
}

export function textOf({ meta }: Block, key: string): string {
  return isText(meta[key]) ? meta[key] : "";
}

export function isAgent(block: Block): boolean {
  return block.status.is_agent_pane || textOf(block, "agent:provider") !== "";
}

export function isContained({ meta }: Block): boolean {
  return isText(meta["agent:container_image"]);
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

/** Any other scheme could run script. */
export function webAddress(text: string): string | null {
  if (!URL.canParse(text)) return null;
  const { protocol, href } = new URL(text);
  return protocol === "http:" || protocol === "https:" ? href : null;
}

/** For text that a person approves: characters that hide or reorder others are spelled out. */
export function spelledOut(text: string): string {
  const hidden = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}]/gu;
  return text.replace(hidden, (found) => `\\u{${found.codePointAt(0)?.toString(16) ?? ""}}`);
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}

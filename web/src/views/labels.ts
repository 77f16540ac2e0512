// The words by which the page names blocks, their programs and their states.

import type { Block, BlockId, Name, Sender } from "../protocol";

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
      return "From troupe";
    case "declared":
      return `From ${sender.name} (self-declared)`;
    case "block":
      return `From ${nameOf(sender)}`;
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
  const words = status.is_agent_pane || isText(provider) ? [provider, meta["agent:model"]] : [meta.cmd, ...args];
  return words.filter(isText).join(" ") || (isText(meta.controller) ? meta.controller : "");
}

export function directoryOf({ meta }: Block): string {
  return isText(meta["cmd:cwd"]) ? meta["cmd:cwd"] : "";
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}

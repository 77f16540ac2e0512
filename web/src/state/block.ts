// What kind of block this is, read from its meta and its status.

import type { Block } from "../protocol";

/** Empty if the key is missing or is not text. */
export function metaText({ meta }: Block, key: string): string {
  return typeof meta[key] === "string" ? meta[key] : "";
}

export function hasController(block: Block): boolean {
  return block.status.is_agent_pane || metaText(block, "controller") !== "";
}

/** It has never run, and runs only when asked to. */
export function awaitsStart(block: Block): boolean {
  return hasController(block) && block.state === "asleep" && block.status.shellprocstatus === "init";
}

/** It stands for an outside program that collects its messages. */
export function isInbox(block: Block): boolean {
  return !hasController(block) && block.meta["agent:inbox"] === true;
}

export function isAgent(block: Block): boolean {
  return block.status.is_agent_pane || metaText(block, "agent:provider") !== "";
}

/** An empty name is the default image. */
export function isContained({ meta }: Block): boolean {
  return typeof meta["agent:container_image"] === "string";
}

// The words by which the page names blocks, their programs and their states.

import type { Block, BlockId, Name } from "../protocol";

/** Enough of an id for the CLI, which takes any unique prefix. */
const SHORT_ID_CHARS = 8;

export function nameOf({ name, blockid }: { name: Name | null; blockid: BlockId }): string {
  return name ?? blockid.slice(0, SHORT_ID_CHARS);
}

export function programOf({ meta, status }: Block): string {
  const args: unknown[] = Array.isArray(meta["cmd:args"]) ? meta["cmd:args"] : [];
  const words = status.is_agent_pane ? [meta["agent:provider"], meta["agent:model"]] : [meta.cmd, ...args];
  return words.filter(isText).join(" ") || (isText(meta.controller) ? meta.controller : "");
}

export function directoryOf({ meta }: Block): string {
  return isText(meta["cmd:cwd"]) ? meta["cmd:cwd"] : "";
}

function isText(value: unknown): value is string {
  return typeof value === "string";
}

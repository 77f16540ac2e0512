// Every block and every open call to action, and how events change them. The server bounds both lists.

import type { Block, BlockId, Call, ControllerStatus, EventFrame } from "../protocol";
import type { Source } from "./mirror";

/** Statuses kept for blocks that are not listed. Those of closed blocks fall off the end. */
const MOST_EARLY_STATUSES = 256;

export interface Roster {
  /** Oldest first. */
  blocks: Block[];
  /** Oldest first. */
  calls: Call[];
  /** A block and the registry announce separately, so a status can come before its block. */
  early: ControllerStatus[];
}

const EVENTS: EventFrame["event"][] = ["block.changed", "block.closed", "controllerstatus", "userattention"];

export const rosterSource: Source<Roster> = {
  subscriptions: EVENTS.map((event) => ({ event, allscopes: true })),

  async read(client) {
    const [blocks, { attention }] = await Promise.all([
      client.request("block.list", {}),
      client.request("notify.attention", {}),
    ]);
    return { blocks, calls: attention, early: [] };
  },

  apply(roster, frame) {
    switch (frame.event) {
      case "block.changed":
        return withBlock(roster, frame.data);
      case "block.closed":
        return { ...roster, blocks: roster.blocks.filter((block) => block.blockid !== frame.data.blockid) };
      case "controllerstatus": {
        const block = findBlock(roster, frame.data.blockid);
        if (block) return withBlock(roster, newest(block, frame.data));
        return { ...roster, early: [...roster.early, frame.data].slice(-MOST_EARLY_STATUSES) };
      }
      case "userattention": {
        const calls = roster.calls.filter((call) => call.key !== frame.data.key);
        if (frame.data.active) calls.push(frame.data);
        return { ...roster, calls: calls.sort((a, b) => a.since_ms - b.since_ms) };
      }
      default:
        return roster;
    }
  },
};

export function findBlock(roster: Roster, id: BlockId | null): Block | undefined {
  return roster.blocks.find((block) => block.blockid === id);
}

export function waitsForPerson(roster: Roster, block: Block): boolean {
  return block.state === "blocked" || roster.calls.some((call) => call.block_id === block.blockid);
}

/** Those that wait for a person, then the rest. */
export function blocksByUrgency(roster: Roster): Block[] {
  const waiting = new Set(roster.blocks.filter((block) => waitsForPerson(roster, block)));
  return [...waiting, ...roster.blocks.filter((block) => !waiting.has(block))];
}

function withBlock(roster: Roster, changed: Block): Roster {
  const known = findBlock(roster, changed.blockid);
  if (known) {
    const block = newest(changed, known.status);
    return { ...roster, blocks: roster.blocks.map((other) => (other === known ? block : other)) };
  }
  const block = roster.early.filter((status) => status.blockid === changed.blockid).reduce(newest, changed);
  return { ...roster, blocks: [...roster.blocks, block] };
}

function newest(block: Block, status: ControllerStatus): Block {
  return status.version > block.status.version ? { ...block, status, state: status.state } : block;
}

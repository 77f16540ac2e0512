// Every block, tab and open call to action, and how events change them. The server bounds the lists.

import type { Block, BlockId, Call, ControllerStatus, EventFrame, Tab } from "../protocol";
import type { Source } from "./mirror";

/** Statuses kept for blocks that are not listed. Those of closed blocks fall off the end. */
const MOST_EARLY_STATUSES = 256;

export interface Roster {
  /** Oldest first. */
  blocks: Block[];
  /** Oldest first. */
  tabs: Tab[];
  /** Oldest first. */
  calls: Call[];
  /** A block and the registry announce separately, so a status can come before its block. */
  early: ControllerStatus[];
}

const EVENTS: EventFrame["event"][] = [
  "block.changed",
  "block.closed",
  "controllerstatus",
  "tab.changed",
  "tab.closed",
  "userattention",
];

export const rosterSource: Source<Roster> = {
  subscriptions: EVENTS.map((event) => ({ event, allscopes: true })),

  async read(client) {
    const [blocks, tabs, { attention }] = await Promise.all([
      client.request("block.list", {}),
      client.request("tab.list", {}),
      client.request("notify.attention", {}),
    ]);
    return { blocks, tabs, calls: attention, early: [] };
  },

  apply(roster, frame) {
    switch (frame.event) {
      case "block.changed":
        return withBlock(roster, frame.data);
      case "block.closed":
        return { ...roster, blocks: roster.blocks.filter((block) => block.blockid !== frame.data.blockid) };
      case "controllerstatus": {
        const block = findBlock(roster, frame.data.blockid);
        if (block) return withBlock(roster, withNewerStatus(block, frame.data));
        return { ...roster, early: [...roster.early, frame.data].slice(-MOST_EARLY_STATUSES) };
      }
      case "tab.changed": {
        const known = roster.tabs.findIndex((tab) => tab.tabid === frame.data.tabid);
        const tabs = [...roster.tabs];
        tabs[known < 0 ? tabs.length : known] = frame.data;
        return { ...roster, tabs };
      }
      case "tab.closed":
        return { ...roster, tabs: roster.tabs.filter((tab) => tab.tabid !== frame.data.tabid) };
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

export function drawerOf(roster: Roster, agent: BlockId): Block | undefined {
  return roster.blocks.find((block) => block.drawer_of === agent);
}

function withBlock(roster: Roster, changed: Block): Roster {
  const known = findBlock(roster, changed.blockid);
  if (known) {
    const block = withNewerStatus(changed, known.status);
    return { ...roster, blocks: roster.blocks.map((other) => (other === known ? block : other)) };
  }
  const block = roster.early
    .filter((status) => status.blockid === changed.blockid)
    .reduce(withNewerStatus, changed);
  return { ...roster, blocks: [...roster.blocks, block] };
}

function withNewerStatus(block: Block, status: ControllerStatus): Block {
  return status.version > block.status.version ? { ...block, status, state: status.state } : block;
}

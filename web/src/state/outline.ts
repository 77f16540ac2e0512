// The order in which blocks are listed: those that wait for a person, then each tab's, then the rest.

import type { Block, Tab } from "../protocol";
import { blocksOf } from "./layout";
import { waitsForPerson, type Roster } from "./roster";

/** A block, with its drawer if it has one. The two are always listed together. */
interface Family {
  block: Block;
  drawer: Block | undefined;
}

export interface Group {
  of: Tab | "waiting" | "rest";
  families: Family[];
}

/** Holds each block once, and no empty group. */
export function outline(roster: Roster): Group[] {
  const waiting: Group = { of: "waiting", families: [] };
  const rest: Group = { of: "rest", families: [] };
  const tabs = roster.tabs.map((tab) => ({ of: tab, families: new Array<Family>() }));
  const listed = new Set(roster.blocks.map((block) => block.blockid));
  const drawers = new Map(roster.blocks.map((block) => [block.drawer_of, block]));
  for (const block of roster.blocks) {
    if (block.drawer_of && listed.has(block.drawer_of) && drawers.get(block.drawer_of) === block) continue;
    const drawer = drawers.get(block.blockid);
    const waits = [block, drawer].some((member) => member && waitsForPerson(roster, member));
    const group = waits ? waiting : (tabs.find(({ of }) => of.tabid === block.tabid) ?? rest);
    group.families.push({ block, drawer });
  }
  for (const { of, families } of tabs) {
    const order = blocksOf(of.layout);
    // A block and its tab change in separate events, so the layout may not have it yet.
    const place = ({ block }: Family): number =>
      order.includes(block.blockid) ? order.indexOf(block.blockid) : order.length;
    families.sort((a, b) => place(a) - place(b));
  }
  return [waiting, ...tabs, rest].filter(({ families }) => families.length > 0);
}

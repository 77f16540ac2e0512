// Each block's directory and branch. No event tells of those, so they are read soon after any status changes.

import type { Client } from "../net/client";
import type { BlockId, Place } from "../protocol";
import type { Roster } from "./roster";
import { Store } from "./store";

const SETTLE_MS = 400;

export function followPlaces(client: Client, roster: Store<Roster | null>): Store<Map<BlockId, Place>> {
  const places = new Store(new Map<BlockId, Place>());
  let versions = "";
  let isDue = false;
  const read = async (): Promise<void> => {
    isDue = false;
    const listed = await client.request("block.places", {}).catch(() => null);
    if (listed) places.set(new Map(listed.map((place) => [place.blockid, place])));
    else versions = "";
  };
  roster.watch((now) => {
    const before = versions;
    versions = now?.blocks.map(({ status }) => status.version).join() ?? "";
    if (versions === before || isDue) return;
    isDue = true;
    setTimeout(() => void read(), before ? SETTLE_MS : 0);
  });
  return places;
}

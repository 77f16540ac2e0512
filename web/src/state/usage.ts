// What blocks' processes use. The server samples for as long as this source is mirrored.

import type { BlockId, BlockStats } from "../protocol";
import type { Source } from "./mirror";

/** Two minutes, at one every two seconds. */
const SAMPLES = 60;

/** Oldest first, for one block or for all. */
export function usageSource(blockid?: BlockId): Source<Map<BlockId, BlockStats[]>> {
  return {
    subscriptions: [
      { event: "blockstats", ...(blockid ? { scopes: [`block:${blockid}`] } : { allscopes: true }) },
    ],
    gatherMs: 250,

    async read(client) {
      const blocks = await client.request("block.list", { stats: true });
      return new Map(blocks.flatMap(({ stats }) => (stats ? [[stats.blockid, [stats]]] : [])));
    },

    apply(all, { event, data }) {
      if (event !== "blockstats" || (blockid && data.blockid !== blockid)) return all;
      return new Map(all).set(data.blockid, [...(all.get(data.blockid) ?? []), data].slice(-SAMPLES));
    },
  };
}

// What one block's processes use. The server samples for as long as this source is mirrored.

import type { BlockId, BlockStats } from "../protocol";
import type { Source } from "./mirror";

export function usageSource(blockid: BlockId): Source<BlockStats | undefined> {
  return {
    subscriptions: [{ event: "blockstats", scopes: [`block:${blockid}`] }],

    async read(client) {
      const blocks = await client.request("block.list", { stats: true });
      return blocks.find((block) => block.blockid === blockid)?.stats;
    },

    apply: (stats, frame) =>
      frame.event === "blockstats" && frame.data.blockid === blockid ? frame.data : stats,
  };
}

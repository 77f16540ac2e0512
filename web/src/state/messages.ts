// Every message that is held, and the latest of the others.

import type { BlockId, Pending } from "../protocol";
import type { Source } from "./mirror";

const RECENT = 200;

/** Oldest first. */
export const messageSource: Source<Pending[]> = {
  subscriptions: ["message", "message.hold"].map((event) => ({ event, allscopes: true })),

  read: (client) => client.request("message.list", { recent: RECENT }),

  apply(messages, { event, data }) {
    if (event === "message.hold") {
      const reason = data.reason ?? "it is on its way";
      return messages.map((one) =>
        isHeldFor(one, data.block_id) && !one.set_aside ? { ...one, reason } : one,
      );
    }
    if (event !== "message") return messages;
    const known = messages.findLastIndex(({ request_id }) => request_id === data.request_id);
    if (known >= 0) return messages.with(known, data);
    const surplus = messages.length - 2 * RECENT;
    return [
      ...(surplus > 0
        ? messages.filter((one, at) => at > surplus + RECENT || one.state === "held")
        : messages),
      data,
    ];
  },
};

export function isHeldFor(message: Pending, block: BlockId): boolean {
  return message.state === "held" && message.block_id === block;
}

// Starts a block that has not run yet, or runs an exited one again. Any other block gets no button.

import type { VNode } from "preact";
import type { Block } from "../protocol";
import { awaitsStart } from "../state/block";
import type { Session } from "../state/session";

export function StartButton({ session, block }: { session: Session; block: Block }): VNode | null {
  const first = awaitsStart(block);
  if (session.isReadOnly || (!first && block.state !== "exited")) return null;
  // Only force starts a block that has `cmd:runonstart` off.
  const start = (): Promise<Block> =>
    session.client.request("controllerresync", { blockid: block.blockid, forcerestart: first });
  return (
    <button class={first ? "primary" : undefined} onClick={() => void session.attempt(start())}>
      {first ? "Start" : "Restart"}
    </button>
  );
}

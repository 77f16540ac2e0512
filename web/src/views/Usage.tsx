// A running block's CPU and memory. Sampling costs the server, so a hidden page asks for none.

import type { VNode } from "preact";
import type { BlockId } from "../protocol";
import { useMirror } from "../state/mirror";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { usageSource } from "../state/usage";
import { sizeOf } from "./labels";

export function Usage({ session, blockid }: { session: Session; blockid: BlockId }): VNode | null {
  const isVisible = useStore(session.device.isVisible);
  const isPhone = useStore(session.device.isPhone);
  const mirror = useMirror(session.client, blockid, () => usageSource(blockid), isVisible && !isPhone);
  const stats = useStore(mirror.state)?.get(blockid)?.at(-1);
  if (!stats) return null;
  const counted = stats.processes === 1 ? "1 process" : `${stats.processes} processes`;
  return (
    <span class="usage roomy" title={`CPU and memory of ${counted}. 100% is one core.`}>
      {Math.round(stats.cpu_percent)}% CPU · {sizeOf(stats.memory_bytes)}
    </span>
  );
}

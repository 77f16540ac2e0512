// A running block's CPU and memory. Sampling costs the server, so a hidden page asks for none.

import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Client } from "../net/client";
import type { BlockId } from "../protocol";
import { Mirror } from "../state/mirror";
import { useStore } from "../state/store";
import { usageSource } from "../state/usage";

const MIB = 2 ** 20;
const GIB = 2 ** 30;

export function Usage({ client, blockid }: { client: Client; blockid: BlockId }): VNode | null {
  const mirror = useMemo(() => new Mirror(client, usageSource(blockid)), [client, blockid]);
  const visible = useVisible();
  useLayoutEffect(() => (visible ? mirror.start() : undefined), [mirror, visible]);
  const stats = useStore(mirror.state);
  if (!stats) return null;
  const { cpu_percent: cpu, memory_bytes: bytes, processes } = stats;
  const memory = bytes < GIB ? `${Math.round(bytes / MIB)} MiB` : `${(bytes / GIB).toFixed(1)} GiB`;
  const counted = processes === 1 ? "1 process" : `${processes} processes`;
  return (
    <span class="usage" title={`CPU and memory of ${counted}. 100% is one core.`}>
      {Math.round(cpu)}% CPU · {memory}
    </span>
  );
}

function useVisible(): boolean {
  const [state, setState] = useState(document.visibilityState);
  useLayoutEffect(() => {
    const changed = (): void => setState(document.visibilityState);
    document.addEventListener("visibilitychange", changed);
    return () => document.removeEventListener("visibilitychange", changed);
  }, []);
  return state === "visible";
}

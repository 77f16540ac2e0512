// An image that the server keeps with a block.

import type { VNode } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { BlockId } from "../../protocol";
import { useRequest } from "../../state/request";
import type { Session } from "../../state/session";

export function Picture({
  session,
  blockid,
  path,
}: {
  session: Session;
  blockid: BlockId;
  path: string;
}): VNode {
  const read = async (): Promise<Blob> => {
    const { data64, media_type: type } = await session.client.request("block.image.get", { blockid, path });
    return new Blob([Uint8Array.from(atob(data64), (byte) => byte.charCodeAt(0))], { type });
  };
  const { value: blob, failure } = useRequest(session, read, [path]);
  const url = useMemo(() => blob && URL.createObjectURL(blob), [blob]);
  useLayoutEffect(() => () => URL.revokeObjectURL(url ?? ""), [url]);
  if (failure) return <code>[image: {path}]</code>;
  return url ? <img class="picture" src={url} alt="A pasted image" /> : <span class="picture" />;
}

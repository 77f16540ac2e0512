// A block's directory and branch, and whether it is in a container.

import type { VNode } from "preact";
import type { Block, Place } from "../../protocol";
import { isContained } from "../../state/block";
import { Icon } from "./Icon";

export function Whereabouts({ block, place }: { block: Block; place: Place | undefined }): VNode {
  const folders = place?.cwd.split("/") ?? [];
  return (
    <span class="whereabouts" title={place?.cwd}>
      <span>{folders.length > 3 ? `…/${folders.at(-1) ?? ""}` : place?.cwd}</span>
      {place?.branch && (
        <span>
          <Icon name="branch" />
          {place.branch}
        </span>
      )}
      {isContained(block) && <span class="tag">container</span>}
    </span>
  );
}

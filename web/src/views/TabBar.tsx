// The tabs, above their panes.

import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Block, BlockId, Tab } from "../protocol";
import { blocksOf } from "../state/layout";
import { waitsForPerson, type Roster } from "../state/roster";
import type { Session } from "../state/session";
import { renameTab } from "./commands";
import { draggedBlock, isBlockDrag } from "./drag";
import { IconButton } from "./parts/Icon";

export function TabBar({
  session,
  roster,
  shown,
}: {
  session: Session;
  roster: Roster;
  shown?: Block;
}): VNode {
  const { view } = session;
  const lastShown = useRef(new Map<string, BlockId>()).current;
  if (shown?.tabid) lastShown.set(shown.tabid, shown.blockid);
  const open = ({ tabid, layout }: Tab): void => {
    const blocks = blocksOf(layout);
    const id = blocks.find((one) => one === lastShown.get(tabid)) ?? blocks[0];
    if (id) view.show(id);
    else view.overlay.set({ is: "launcher", kind: "agent", to: { tab: tabid } });
  };
  return (
    <div class="tabs desk" role="group" aria-label="Tabs">
      {roster.tabs.map((tab) => {
        const waiting = roster.blocks.filter(
          (block) => block.tabid === tab.tabid && waitsForPerson(roster, block),
        ).length;
        return (
          <button
            key={tab.tabid}
            class={waiting > 0 ? "flash" : undefined}
            aria-current={tab.tabid === shown?.tabid}
            onClick={() => open(tab)}
            onDblClick={() => session.isReadOnly || renameTab(session, tab)}
            onDragOver={(event) => isBlockDrag(event) && event.preventDefault()}
            onDrop={(event) => void session.attempt(session.move(draggedBlock(event), tab.tabid))}
          >
            {tab.name} {waiting > 0 && <span class="count">{waiting}</span>}
          </button>
        );
      })}
      {!session.isReadOnly && (
        <IconButton
          icon="add"
          label="New tab"
          onClick={() => view.overlay.set({ is: "launcher", kind: "agent", to: { tab: null } })}
        />
      )}
    </div>
  );
}

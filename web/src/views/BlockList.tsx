// Every block, grouped by tab, with those that wait for a person first.

import type { VNode } from "preact";
import type { Block, BlockId } from "../protocol";
import { outline, type Group } from "../state/outline";
import { waitsForPerson, type Roster } from "../state/roster";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { startDrag } from "./drag";
import { Elsewhere } from "./Elsewhere";
import { stepFocus } from "./focus";
import { costOf, nameOf, programOf } from "./labels";
import { StateBadge } from "./parts/StateBadge";
import { Whereabouts } from "./parts/Whereabouts";

export function BlockList({ session, roster }: { session: Session; roster: Roster }): VNode {
  const { view } = session;
  const shown = useStore(view.shown);
  const places = useStore(session.places);
  const held = new Map<BlockId | null, number>();
  for (const { state, block_id: id } of useStore(session.messages.state) ?? []) {
    if (state === "held") held.set(id, (held.get(id) ?? 0) + 1);
  }
  const row = (block: Block): VNode => (
    <button
      aria-current={block.blockid === shown}
      draggable
      onDragStart={(event) => startDrag(event, block.blockid)}
      onClick={() => view.show(block.blockid)}
    >
      <span class="line">
        <span class="name">{nameOf(block)}</span>
        <span class="program">{programOf(block)}</span>
        {held.has(block.blockid) && <span class="held">{held.get(block.blockid)} held</span>}
        <StateBadge block={block} waiting={waitsForPerson(roster, block)} />
      </span>
      <span class="line more">
        <Whereabouts block={block} place={places.get(block.blockid)} />
        <span class="cost">{costOf(block.status.usage)}</span>
      </span>
    </button>
  );
  const heading = ({ of }: Group): VNode => {
    if (of === "waiting") return <h2>Needs you</h2>;
    if (of === "rest") return <h2>{roster.tabs.length > 0 ? "In no tab" : "Blocks"}</h2>;
    return <h2 class="tab">{of.name}</h2>;
  };
  return (
    <nav class="blocks" aria-label="Blocks" onKeyDown={(event) => stepFocus(event, "button")}>
      {outline(roster).map((group) => (
        <section key={typeof group.of === "string" ? group.of : group.of.tabid}>
          {heading(group)}
          <ul>
            {group.families.map(({ block, drawer }) => (
              <li key={block.blockid}>
                {row(block)}
                {drawer && (
                  <ul aria-label="Drawer">
                    <li>{row(drawer)}</li>
                  </ul>
                )}
              </li>
            ))}
          </ul>
        </section>
      ))}
      <Elsewhere session={session} />
    </nav>
  );
}

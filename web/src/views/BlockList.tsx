// Every block, grouped by tab, with those that wait for a person first.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Block, BlockId, Place } from "../protocol";
import { outline, type Group } from "../state/outline";
import { waitsForPerson, type Roster } from "../state/roster";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { startDrag } from "./drag";
import { Elsewhere } from "./Elsewhere";
import { stepFocus } from "./focus";
import { costOf, nameOf, programOf } from "./labels";
import { useAbridged } from "./parts/Abridged";
import { StateBadge } from "./parts/StateBadge";
import { Whereabouts } from "./parts/Whereabouts";

interface RowProps {
  view: Session["view"];
  block: Block;
  place: Place | undefined;
  held: number | undefined;
  isShown: boolean;
  isWaiting: boolean;
}

/** Drawn again only when what it shows has changed. There may be a thousand. */
function Row({ view, block, place, held, isShown, isWaiting }: RowProps): VNode {
  return useMemo(
    () => (
      <button
        aria-current={isShown}
        draggable
        onDragStart={(event) => startDrag(event, block.blockid)}
        onClick={() => view.show(block.blockid)}
      >
        <span class="line">
          <span class="name">{nameOf(block)}</span>
          <span class="program">{programOf(block)}</span>
          {held && <span class="held">{held} held</span>}
          <StateBadge block={block} waiting={isWaiting} />
        </span>
        <span class="line more">
          <Whereabouts block={block} place={place} />
          <span class="cost">{costOf(block.status.usage)}</span>
        </span>
      </button>
    ),
    [view, block, place?.cwd, place?.branch, held, isShown, isWaiting],
  );
}

export function BlockList({ session, roster }: { session: Session; roster: Roster }): VNode {
  const { view } = session;
  const shown = useStore(view.shown);
  const places = useStore(session.places);
  const held = new Map<BlockId | null, number>();
  for (const { state, block_id: id } of useStore(session.messages.state) ?? []) {
    if (state === "held") held.set(id, (held.get(id) ?? 0) + 1);
  }
  const row = (block: Block): VNode => (
    <Row
      view={view}
      block={block}
      place={places.get(block.blockid)}
      held={held.get(block.blockid)}
      isShown={block.blockid === shown}
      isWaiting={waitsForPerson(roster, block)}
    />
  );
  const heading = ({ of }: Group): VNode => {
    if (of === "waiting") return <h2>Needs you</h2>;
    if (of === "rest") return <h2>{roster.tabs.length > 0 ? "In no tab" : "Blocks"}</h2>;
    return <h2 class="tab">{of.name}</h2>;
  };
  const all = outline(roster);
  const [drawn, more] = useAbridged(
    all.flatMap(({ families }) => families),
    ({ block, drawer }) =>
      [block, drawer].some((one) => one && (one.blockid === shown || waitsForPerson(roster, one))),
  );
  const isDrawn = new Set(drawn);
  const groups = all
    .map(({ of, families }) => ({ of, families: families.filter((family) => isDrawn.has(family)) }))
    .filter(({ families }) => families.length > 0);
  return (
    <nav class="blocks" aria-label="Blocks" onKeyDown={(event) => stepFocus(event, "button")}>
      {groups.map((group) => (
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
      {more}
      <Elsewhere session={session} />
    </nav>
  );
}

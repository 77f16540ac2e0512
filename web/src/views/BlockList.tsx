// Every block, grouped by tab, with those that wait for a person first.

import type { VNode } from "preact";
import type { Block, BlockId } from "../protocol";
import { outline, type Group } from "../state/outline";
import { waitsForPerson, type Roster } from "../state/roster";
import { nameOf, programOf } from "./labels";
import { StateBadge } from "./StateBadge";

interface Props {
  roster: Roster;
  shown: BlockId | null;
  onShow: (id: BlockId) => void;
}

export function BlockList({ roster, shown, onShow }: Props): VNode {
  const row = (block: Block): VNode => (
    <button aria-current={block.blockid === shown} onClick={() => onShow(block.blockid)}>
      <span class="name">{nameOf(block)}</span>
      <StateBadge block={block} waiting={waitsForPerson(roster, block)} />
      <span class="program">{programOf(block)}</span>
    </button>
  );
  const heading = ({ of }: Group): VNode => {
    if (of === "waiting") return <h2>Needs you</h2>;
    if (of === "rest") return <h2>{roster.tabs.length > 0 ? "In no tab" : "Blocks"}</h2>;
    return <h2 class="tab">{of.name}</h2>;
  };
  return (
    <nav class="blocks" aria-label="Blocks" onKeyDown={(event) => stepFocus(event.currentTarget, event)}>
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
    </nav>
  );
}

function stepFocus(list: HTMLElement, event: KeyboardEvent): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const rows = [...list.querySelectorAll("button")];
  const at = rows.findIndex((row) => row === document.activeElement);
  rows[at + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}

// Every block, with those that wait for a person first.

import type { VNode } from "preact";
import type { BlockId } from "../protocol";
import { blocksByUrgency, waitsForPerson, type Roster } from "../state/roster";
import { nameOf, programOf } from "./labels";
import { StateBadge } from "./StateBadge";

interface Props {
  roster: Roster;
  shown: BlockId | null;
  onShow: (id: BlockId) => void;
}

export function BlockList({ roster, shown, onShow }: Props): VNode {
  return (
    <nav class="blocks" aria-label="Blocks">
      <h2>Blocks · {roster.blocks.length}</h2>
      <ul onKeyDown={stepFocus}>
        {blocksByUrgency(roster).map((block) => (
          <li key={block.blockid}>
            <button aria-current={block.blockid === shown} onClick={() => onShow(block.blockid)}>
              <span class="name">{nameOf(block)}</span>
              <StateBadge block={block} waiting={waitsForPerson(roster, block)} />
              <span class="program">{programOf(block)}</span>
            </button>
          </li>
        ))}
      </ul>
    </nav>
  );
}

function stepFocus(event: KeyboardEvent): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const item = document.activeElement?.closest("li");
  const next = event.key === "ArrowDown" ? item?.nextElementSibling : item?.previousElementSibling;
  next?.querySelector("button")?.focus();
}

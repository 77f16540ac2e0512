// Dragging a block: from the list or by its title, onto a pane or a tab.

import type { BlockId } from "../protocol";

const DRAG_TYPE = "application/x-troupe-block";

export function startDrag(event: DragEvent, id: BlockId): void {
  event.dataTransfer?.setData(DRAG_TYPE, id);
}

export function isBlockDrag(event: DragEvent): boolean {
  return event.dataTransfer?.types.includes(DRAG_TYPE) ?? false;
}

export function draggedBlock(event: DragEvent): BlockId {
  return event.dataTransfer?.getData(DRAG_TYPE) ?? "";
}

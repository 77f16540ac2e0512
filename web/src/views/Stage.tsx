// The panes of the shown block's tab. They are siblings, placed by position, so rearranging them redraws none.

import type { CSSProperties, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Block, BlockId, Layout } from "../protocol";
import { WHOLE, arrange, resized, type Divider, type Rect, type Side } from "../state/layout";
import { drawerOf, findBlock, type Roster } from "../state/roster";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { draggedBlock, isBlockDrag } from "./drag";
import { Pane } from "./Pane";

/** With less than this for each pane, only the one that has the keys is shown. */
const LEAST_AREA_PX = 300 * 220;
const KEY_STEP = 0.05;

export function Stage({ session, roster, shown }: { session: Session; roster: Roster; shown: Block }): VNode {
  const { view, device } = session;
  const stage = useRef<HTMLDivElement>(null);
  const [area, setArea] = useState(innerWidth * innerHeight);
  /** While a divider is being moved, and until the server has the result. */
  const [moved, setMoved] = useState<Layout | null>(null);
  const [drop, setDrop] = useState<{ id: BlockId; side: Side } | null>(null);
  const zoom = useStore(view.zoom);
  const isPhone = useStore(device.isPhone);
  const half = useStore(view.half);
  const tab = roster.tabs.find(({ tabid }) => tabid === shown.tabid);
  const layout = moved ?? tab?.layout ?? { block: shown.blockid };
  const whole = arrange(layout);
  const canSplit = !isPhone && whole.panes.length > 1 && whole.panes.length * LEAST_AREA_PX <= area;
  const isSplit = canSplit && zoom === "out" && whole.panes.some(({ id }) => id === shown.blockid);
  const { panes, dividers } = isSplit ? whole : { panes: [{ id: shown.blockid, rect: WHOLE }], dividers: [] };

  const ids =
    isPhone && half === "sidebar"
      ? []
      : panes.flatMap(({ id }) => [id, drawerOf(roster, id)?.blockid ?? []].flat());
  useLayoutEffect(() => view.visible.set(ids), [ids.join()]);
  useLayoutEffect(() => setMoved(null), [tab]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(
      ([entry]) => entry && setArea(entry.contentRect.width * entry.contentRect.height),
    );
    if (stage.current) observer.observe(stage.current);
    return () => {
      observer.disconnect();
      view.visible.set([]);
    };
  }, []);

  const store = async (next: Layout | null): Promise<void> => {
    if (!tab || !next || session.isReadOnly) return;
    setMoved(next);
    if (!(await session.attempt(session.client.request("tab.update", { tab: tab.tabid, layout: next }))))
      setMoved(null);
  };
  const handle = ({ path, isVertical, span, at }: Divider): VNode => {
    const move = (event: PointerEvent): void => {
      const box = stage.current?.getBoundingClientRect();
      if (!box || !(event.currentTarget as HTMLElement).hasPointerCapture(event.pointerId)) return;
      const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
      setMoved(resized(layout, path, isVertical ? (x - span.x) / span.width : (y - span.y) / span.height));
    };
    const onKey = ({ key }: KeyboardEvent): void => {
      const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
      if (by) void store(resized(layout, path, at + by * KEY_STEP));
    };
    const line = isVertical
      ? { ...span, x: span.x + span.width * at, width: 0 }
      : { ...span, y: span.y + span.height * at, height: 0 };
    return (
      <div
        key={path.join()}
        class="divider"
        style={styleOf(line)}
        role="separator"
        tabIndex={0}
        aria-label="Resize the panes"
        aria-orientation={isVertical ? "vertical" : "horizontal"}
        aria-valuenow={Math.round(at * 100)}
        onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
        onPointerMove={move}
        onLostPointerCapture={() => void store(moved)}
        onDblClick={() => void store(resized(layout, path, 0.5))}
        onKeyDown={onKey}
      />
    );
  };
  const onDrop = (event: DragEvent): void => {
    const id = draggedBlock(event);
    setDrop(null);
    if (drop && id && id !== drop.id)
      void session.attempt(session.place(id, drop.id, drop.side).then(() => view.show(id)));
  };

  return (
    <div
      class={isSplit ? "stage split" : "stage"}
      ref={stage}
      onDrop={onDrop}
      onDragLeave={() => setDrop(null)}
    >
      {panes.map(({ id, rect }) => {
        const block = findBlock(roster, id);
        const onDragOver = (event: DragEvent): void => {
          if (!isBlockDrag(event)) return;
          event.preventDefault();
          setDrop({ id, side: nearestSide(event) });
        };
        return (
          <div
            key={id}
            class={id === shown.blockid ? "slot chosen" : "slot"}
            style={styleOf(rect)}
            data-drop={drop?.id === id ? drop.side : undefined}
            onDragOver={onDragOver}
            // A dialog that closes gives the focus back, perhaps before the block that it opened is listed.
            onFocusIn={() => id !== view.shown.value && view.select(id)}
            onPointerDown={() => view.select(id)}
          >
            {block && <Pane session={session} roster={roster} block={block} canZoom={canSplit} />}
          </div>
        );
      })}
      {dividers.map(handle)}
    </div>
  );
}

function styleOf({ x, y, width, height }: Rect): CSSProperties {
  return { left: `${x * 100}%`, top: `${y * 100}%`, width: `${width * 100}%`, height: `${height * 100}%` };
}

function nearestSide({ clientX, clientY, currentTarget }: DragEvent): Side {
  const box = (currentTarget as HTMLElement).getBoundingClientRect();
  const [x, y] = [(clientX - box.left) / box.width - 0.5, (clientY - box.top) / box.height - 0.5];
  if (Math.abs(x) > Math.abs(y)) return x < 0 ? "left" : "right";
  return y < 0 ? "top" : "bottom";
}

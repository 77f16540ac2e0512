// Draws a window on a long list of rows, and moves it as the reader scrolls. At the end, it follows what is added.

import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Row } from "../../state/rows";
import { Icon } from "../parts/Icon";

/** Rows that are drawn, and by how many the window moves. */
const WINDOW = 150;
const STEP = 40;
/** It moves once the reader is this close to its edge. */
const MARGIN_PX = 600;
/** This close to the end counts as the end. */
const SLACK_PX = 24;

interface Props {
  rows: Row[];
  draw: (row: Row) => VNode;
  /** The position of a row to bring into view. */
  found: number | null;
  /** Whenever this changes, it goes back to the end. */
  followKey: number;
  /** The reader nears the first row. */
  onTop: () => void;
  label: string;
  /** After the last row. */
  children: ComponentChildren;
}

export function Scroller({ rows, draw, found, followKey, onTop, label, children }: Props): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  /** The position of the window's first row. Null while it follows the end. */
  const [from, setFrom] = useState<number | null>(null);
  const live = useRef({
    follows: true,
    lastTop: 0,
    anchor: null as { row: HTMLElement; top: number } | null,
  }).current;
  const indexOf = (position: number): number => {
    const index = rows.findIndex(({ entry }) => entry.position >= position);
    return Math.max(0, index);
  };
  const last = Math.max(0, rows.length - WINDOW);
  const start = from === null ? last : Math.min(indexOf(from), last);

  const moveTo = (index: number): void => {
    live.follows = false;
    setFrom(rows[Math.max(0, Math.min(index, last))]?.entry.position ?? null);
  };
  const scrollTo = (top: number): void => {
    if (!scroller.current) return;
    scroller.current.scrollTop = top;
    live.lastTop = scroller.current.scrollTop;
  };
  const follow = (): void => {
    live.follows = true;
    setFrom(null);
    scrollTo(scroller.current?.scrollHeight ?? 0);
  };
  const setAnchor = (element: HTMLElement): void => {
    const edge = element.getBoundingClientRect().top;
    const row = [...element.querySelectorAll<HTMLElement>(".row")].find(
      (one) => one.getBoundingClientRect().bottom > edge,
    );
    live.anchor = row ? { row, top: row.offsetTop } : null;
  };

  const onScroll = (element: HTMLElement): void => {
    const { scrollTop, scrollHeight, clientHeight } = element;
    const below = scrollHeight - scrollTop - clientHeight;
    const moved = scrollTop - live.lastTop;
    live.lastTop = scrollTop;
    if (start === last && below < SLACK_PX) follow();
    // Content can grow between a scroll and its event, so only a move upwards ends the following.
    if (live.follows && (moved >= 0 || below < SLACK_PX)) return;
    setAnchor(element);
    if (moved < 0 && scrollTop < MARGIN_PX && start < STEP) onTop();
    if (moved < 0) moveTo(scrollTop < MARGIN_PX ? start - STEP : start);
    else if (moved > 0 && below < MARGIN_PX) moveTo(start + STEP);
  };

  // What the reader sees stays where it is while rows come and go above it.
  useLayoutEffect((): void => {
    const element = scroller.current;
    const { anchor } = live;
    if (!element) return;
    if (live.follows) scrollTo(element.scrollHeight);
    else if (anchor?.row.isConnected && anchor.row.offsetTop !== anchor.top) {
      scrollTo(element.scrollTop + anchor.row.offsetTop - anchor.top);
      anchor.top = anchor.row.offsetTop;
    }
  });
  useLayoutEffect(() => {
    if (!live.follows && start > 0 && scroller.current?.scrollTop === 0) moveTo(start - STEP);
  }, [rows[0]?.entry]);
  useLayoutEffect(() => {
    const element = scroller.current;
    const observer = new ResizeObserver(() => live.follows && scrollTo(element?.scrollHeight ?? 0));
    for (const part of [element, element?.firstElementChild]) if (part) observer.observe(part);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(follow, [followKey]);
  useLayoutEffect(() => {
    if (found === null) return undefined;
    moveTo(indexOf(found) - WINDOW / 2);
    const frame = requestAnimationFrame(() => {
      const element = scroller.current;
      const row = scroller.current?.querySelector<HTMLElement>(".row.found");
      if (!element || !row) return;
      scrollTo(row.offsetTop - element.clientHeight / 3);
      setAnchor(element);
    });
    return () => cancelAnimationFrame(frame);
  }, [found]);

  return (
    <div class="scroller">
      <div
        class="transcript"
        ref={scroller}
        role="log"
        aria-label={label}
        aria-live={from === null ? "polite" : "off"}
        tabIndex={0}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        <div class="column">
          {rows.slice(start, start + WINDOW).map((row) => (
            <div key={row.entry.position} class={row.entry.position === found ? "row found" : "row"}>
              {draw(row)}
            </div>
          ))}
          {start === last && children}
        </div>
      </div>
      {from !== null && (
        <button class="latest" onClick={follow}>
          <Icon name="down" /> Latest
        </button>
      )}
    </div>
  );
}

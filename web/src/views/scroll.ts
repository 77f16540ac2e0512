// Keeps a growing element scrolled to its end, unless the reader has scrolled up.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** This close to the end counts as the end. */
const SLACK_PX = 24;

/** Give the ref to a scrolling element with one child. */
export function useFollowEnd(): RefObject<HTMLDivElement | null> {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const scroller = ref.current;
    if (!scroller?.firstElementChild) return undefined;
    let following = true;
    let lastTop = 0;
    scroller.addEventListener("scroll", () => {
      // Content can grow between a scroll and its event, so only a move upwards ends the following.
      const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < SLACK_PX;
      following = atEnd || (following && scroller.scrollTop >= lastTop);
      lastTop = scroller.scrollTop;
    });
    const observer = new ResizeObserver(() => {
      if (following) scroller.scrollTop = scroller.scrollHeight;
    });
    observer.observe(scroller);
    observer.observe(scroller.firstElementChild);
    return () => observer.disconnect();
  }, []);
  return ref;
}

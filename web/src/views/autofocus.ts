// Gives the focus to the shown pane, unless that would send it keys that were meant for something else.

import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Block } from "../protocol";
import { findBlock } from "../state/roster";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { nameOf } from "./labels";

const TAKES_KEYS =
  ".chosen :is(.xterm textarea, .composer textarea, .url-view a, .changes):not([inert] *), .page .sheet";

/** Where the person has been typing. */
interface Typing {
  block?: Block | undefined;
  lastPlace?: EventTarget | null;
  isMidLine: boolean;
  /** Nothing is given the focus while `view.focus` is still this value. */
  withheldAt?: object;
}

/** Returns the handlers for the `root` element. */
export function useAutoFocus(
  session: Session,
  root: RefObject<HTMLElement | null>,
): { onPointerDown: () => void; onFocusIn: (event: FocusEvent) => void } {
  const { view } = session;
  const roster = useStore(session.roster.state);
  const shownId = useStore(view.shown);
  const focus = useStore(view.focus);
  const overlay = useStore(view.overlay);
  const shown = roster ? findBlock(roster, shownId) : undefined;
  const typing = useRef<Typing>({ isMidLine: false }).current;

  const takeFocus = (): void => {
    // On a phone, the keyboard would cover what was to be read.
    if (session.device.isPhone.value || focus.on === "inbox" || overlay || typing.withheldAt === focus)
      return;
    const selector = focus.on === "list" ? ".blocks [aria-current=true]" : TAKES_KEYS;
    const places = [...(root.current?.querySelectorAll<HTMLElement>(selector) ?? [])];
    (places.find((place) => place === typing.lastPlace) ?? places[0])?.focus();
  };
  useLayoutEffect(() => {
    // The rest of a line that was meant for a block that has gone must not reach the next one.
    if (typing.block && roster && !findBlock(roster, typing.block.blockid) && typing.isMidLine && !overlay) {
      typing.withheldAt = focus;
      session.failure.set(`${nameOf(typing.block)} was closed while you typed.`);
    }
    if (shown || !shownId) typing.block = shown;
  }, [shown]);
  const handled = useRef(focus);
  useLayoutEffect(() => {
    // A move that is asked for while a dialog is open waits until it closes.
    if (overlay || handled.current === focus) return;
    takeFocus();
    handled.current = focus;
  }, [focus, overlay]);
  useLayoutEffect(() => {
    // A pane that appears by itself must not take the rest of an answer that is being typed.
    if (!document.activeElement?.closest(".inbox, .chosen") && !root.current?.querySelector(".chosen:active"))
      takeFocus();
  }, [shownId]);
  useLayoutEffect(() => {
    // A drawer that closes, or a button that goes, takes the focus with it.
    if (document.activeElement === document.body && getSelection()?.isCollapsed) takeFocus();
  }, [roster?.blocks.length, roster?.calls.length, shown?.status.shellprocstatus, overlay]);
  useLayoutEffect(() => {
    const onKey = ({ key, ctrlKey }: KeyboardEvent): void => {
      typing.isMidLine = key !== "Enter" && !ctrlKey;
    };
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, []);

  return {
    onPointerDown: () => (typing.isMidLine = false),
    onFocusIn: ({ target }) => {
      if ((target as Element).matches(TAKES_KEYS)) typing.lastPlace = target;
    },
  };
}

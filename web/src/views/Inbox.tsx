// Everything that waits for the person. With the keyboard in it, it widens over the panes.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { findBlock, type Roster } from "../state/roster";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { CallCard } from "./CallCard";
import { stepFocus } from "./focus";
import { IconButton } from "./parts/Icon";

export function Inbox({ session, roster }: { session: Session; roster: Roster }): VNode {
  const { view } = session;
  const focus = useStore(view.focus);
  const visible = useStore(view.visible);
  const [isWide, setWide] = useState(false);
  const inbox = useRef<HTMLElement>(null);
  // An agent that is in view has its calls beside its transcript.
  const isInline = (id: string | null): boolean =>
    !!id && visible.includes(id) && !!findBlock(roster, id)?.status.is_agent_pane;
  const calls = roster.calls.filter((call) => isWide || !isInline(call.block_id));

  /** The calls before the one that has the keys. The person has passed over them. */
  const passed = useRef<string[]>([]);
  const cards = (): HTMLElement[] => [...(inbox.current?.querySelectorAll("article") ?? [])];
  const notePlace = ({ target }: FocusEvent): void => {
    const at = cards().findIndex((card) => card.contains(target as Node));
    if (at >= 0) passed.current = calls.slice(0, at).map(({ key }) => key);
  };

  useLayoutEffect(() => {
    passed.current = [];
    setWide(focus.on === "inbox");
  }, [focus]);
  useLayoutEffect(() => {
    if (!isWide) return;
    if (calls.length === 0) view.go("pane");
    else if (!document.activeElement?.closest(".inbox .call"))
      (cards()[calls.findIndex(({ key }) => !passed.current.includes(key))] ?? inbox.current)?.focus();
  }, [isWide, focus, calls.length, calls[0]?.key]);

  const onKey = (event: KeyboardEvent): void => {
    if (event.key === "Escape") view.go("pane");
    else if (!(event.target instanceof HTMLTextAreaElement)) stepFocus(event, "article");
  };
  return (
    <section
      class={isWide ? "inbox wide" : "inbox"}
      ref={inbox}
      aria-label="Waiting for you"
      aria-live="polite"
      tabIndex={-1}
      onKeyDown={onKey}
      onFocusIn={notePlace}
    >
      {isWide && <div class="veil" onClick={() => view.go("pane")} />}
      {calls.length > 0 && (
        <div class="sheet">
          <header>
            <h2>Waiting for you · {calls.length}</h2>
            {isWide && (
              <span class="hint desk">↑ ↓ choose · 1–9 answer · Enter write · O open · Esc leave</span>
            )}
            <IconButton
              class={isWide ? "" : "desk"}
              icon={isWide ? "close" : "zoom"}
              label={isWide ? "Leave" : "Widen"}
              onClick={() => view.go(isWide ? "pane" : "inbox")}
            />
          </header>
          {calls.map((call) => (
            <CallCard key={call.key} session={session} call={call} asker={findBlock(roster, call.block_id)} />
          ))}
        </div>
      )}
    </section>
  );
}

// The signed-in page: the sidebar beside the shown block. At phone width it is one or the other.

import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { BlockId, Call } from "../protocol";
import { findBlock } from "../state/roster";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { Banners } from "./Banners";
import { BlockList } from "./BlockList";
import { CallCard } from "./CallCard";
import { Pane } from "./Pane";

export function Workspace({ session }: { session: Session }): VNode {
  const roster = useStore(session.roster.state);
  const shownId = useStore(session.shown);
  // Each move makes a new object, so that going to the same place again moves the focus back there.
  const [place, setPlace] = useState<{ on: "list" | "pane" }>({ on: "pane" });
  const sidebar = useRef<HTMLElement>(null);
  const main = useRef<HTMLElement>(null);

  const shown = roster ? findBlock(roster, shownId) : undefined;
  const calls = roster?.calls ?? [];
  // An agent's calls are answered beside its transcript. A terminal would have to shrink to make room.
  const inPane = (call: Call): boolean => call.block_id === shownId && shown?.status.is_agent_pane === true;
  const inbox = calls.filter((call) => !inPane(call));

  useEffect(() => {
    document.title = calls.length > 0 ? `(${calls.length}) troupe` : "troupe";
  }, [calls.length]);

  const focusPlace = (): void => {
    if (place.on === "list") sidebar.current?.querySelector<HTMLElement>("[aria-current=true]")?.focus();
    else main.current?.querySelector<HTMLElement>(".xterm textarea, .composer textarea, .url-view a")?.focus();
  };
  useLayoutEffect(focusPlace, [place]);
  useLayoutEffect(() => {
    // A pane that appears by itself must not take the rest of an answer that is being typed.
    if (!document.activeElement?.closest(".inbox")) focusPlace();
  }, [shownId]);
  useLayoutEffect(() => {
    // A drawer that closes, or a Start button that goes, takes the focus with it.
    if (document.activeElement === document.body && getSelection()?.isCollapsed) focusPlace();
  }, [roster?.blocks.length, shown?.status.shellprocstatus]);

  const toList = (): void => setPlace({ on: "list" });
  const show = (id: BlockId): void => {
    session.show(id);
    setPlace({ on: "pane" });
  };
  const openShell = async (): Promise<void> => {
    if (await session.openShell()) setPlace({ on: "pane" });
  };
  // A terminal takes Tab for itself. Ctrl+comma is the way out, as terminals have no code for it.
  const onKey = (event: KeyboardEvent): void => {
    if (!event.ctrlKey || event.key !== ",") return;
    event.preventDefault();
    event.stopPropagation();
    toList();
  };

  return (
    <div class={`workspace on-${shown ? place.on : "list"}`} onKeyDownCapture={onKey}>
      <aside class="sidebar" ref={sidebar}>
        <header class="bar">
          <img src="/assets/icon.svg" alt="" width={22} height={22} />
          <h1>troupe</h1>
          <button onClick={() => void openShell()}>New shell</button>
        </header>
        <section class="inbox" aria-label="Waiting for you" aria-live="polite">
          {inbox.length > 0 && <h2>Waiting for you · {inbox.length}</h2>}
          {inbox.map((call) => {
            const asker = roster ? findBlock(roster, call.block_id) : undefined;
            return <CallCard key={call.key} session={session} call={call} asker={asker} onShow={show} />;
          })}
        </section>
        {roster && <BlockList roster={roster} shown={shownId} onShow={show} />}
        {shown && (
          <footer>
            <kbd>Ctrl</kbd> <kbd>,</kbd> comes back to this list
          </footer>
        )}
      </aside>
      <main ref={main}>
        {shown && (
          <Pane
            key={shown.blockid}
            session={session}
            block={shown}
            calls={calls.filter(inPane)}
            waitingElsewhere={inbox.length}
            onList={toList}
          />
        )}
        {roster && !shown && <NoBlocks />}
      </main>
      <Banners session={session} />
    </div>
  );
}

function NoBlocks(): VNode {
  return (
    <div class="notice-page">
      <h2>Nothing is running</h2>
      <p>Open a new shell, or start an agent from any terminal:</p>
      <pre class="command">troupe agent claude --name coder</pre>
    </div>
  );
}

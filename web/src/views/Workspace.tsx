// The signed-in page: the sidebar beside the panes. On a phone it is one or the other.

import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { findBlock } from "../state/roster";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { useAutoFocus } from "./autofocus";
import { Banners } from "./Banners";
import { allCommands, perform } from "./commands";
import { Overlays } from "./overlays/Overlays";
import { Messages } from "./pages/Messages";
import { System } from "./pages/System";
import { keysOf, shortcutOf } from "./shortcuts";
import { Sidebar } from "./Sidebar";
import { Stage } from "./Stage";
import { TabBar } from "./TabBar";

export function Workspace({ session }: { session: Session }): VNode {
  const { view } = session;
  const roster = useStore(session.roster.state);
  const shownId = useStore(view.shown);
  const page = useStore(view.page);
  const half = useStore(view.half);
  // The views below read `session.isReadOnly`, which comes from this.
  useStore(session.browser);
  const root = useRef<HTMLDivElement>(null);
  const shown = roster ? findBlock(roster, shownId) : undefined;

  useLayoutEffect(() => {
    for (const current of root.current?.querySelectorAll(":is(.tabs, .blocks) [aria-current=true]") ?? [])
      current.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [shownId]);
  const focusHandlers = useAutoFocus(session, root);
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const shortcut = shortcutOf(event);
      const now = session.roster.state.value;
      const command = shortcut && now && allCommands(session, now).find((one) => one.shortcut === shortcut);
      if (!command || view.overlay.value) return;
      event.preventDefault();
      event.stopPropagation();
      perform(session, command);
    };
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, [session]);

  return (
    <div class={`workspace on-${half}`} ref={root} {...focusHandlers}>
      <Sidebar session={session} roster={roster} />
      <main>
        {page === "messages" && <Messages session={session} />}
        {page === "system" && roster && <System session={session} roster={roster} />}
        {page === "panes" && !!roster?.tabs.length && (
          <TabBar session={session} roster={roster} shown={shown} />
        )}
        {page === "panes" &&
          roster &&
          (shown ? (
            <Stage session={session} roster={roster} shown={shown} />
          ) : (
            <NoBlocks session={session} />
          ))}
      </main>
      {roster && <Overlays session={session} roster={roster} />}
      <Banners session={session} />
    </div>
  );
}

function NoBlocks({ session }: { session: Session }): VNode {
  const { view } = session;
  return (
    <div class="notice-page">
      <img src="/assets/icon.svg" alt="" width={44} height={44} />
      <h2>Nothing is running</h2>
      <p>
        Start an agent in one of your projects. It keeps working when you close this page, and you are told
        when it needs you.
      </p>
      <div class="options">
        <button class="back" onClick={() => view.go("list")}>
          Menu
        </button>
        {!session.isReadOnly && (
          <button class="primary" onClick={() => view.overlay.set({ is: "launcher", kind: "agent" })}>
            Start an agent
          </button>
        )}
      </div>
      <p>Or from any terminal:</p>
      <pre class="command">troupe agent claude --name coder</pre>
      <p class="desk">
        <kbd>{keysOf("palette")}</kbd> lists every command and its keys.
      </p>
    </div>
  );
}

// The way to everything: what waits, every block, and the other pages.

import type { VNode } from "preact";
import type { Roster } from "../state/roster";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { BlockList } from "./BlockList";
import { toggleAlerts, toggleTheme } from "./commands";
import { Inbox } from "./Inbox";
import { Icon, IconButton } from "./parts/Icon";
import { keysOf } from "./shortcuts";

export function Sidebar({ session, roster }: { session: Session; roster: Roster | null }): VNode {
  const { view, preferences, isReadOnly } = session;
  const page = useStore(view.page);
  const isMuted = useStore(preferences.alerts) === "muted";
  const link = (to: typeof page, icon: "mail" | "pulse", words: string): VNode => (
    <button
      class="quiet"
      aria-pressed={page === to}
      onClick={() => view.open(page === to && !session.device.isPhone.value ? "panes" : to)}
    >
      <Icon name={icon} /> {words}
    </button>
  );
  return (
    <aside class="sidebar">
      <header class="bar">
        <img src="/assets/icon.svg" alt="" width={22} height={22} />
        <h1>troupe</h1>
        {isReadOnly && <span class="tag">read-only</span>}
        <IconButton
          icon="find"
          label={`Commands (${keysOf("palette")})`}
          onClick={() => view.overlay.set({ is: "palette" })}
        />
        {!isReadOnly && (
          <>
            <button onClick={() => void session.attempt(session.openShell())}>New shell</button>
            <button
              class="primary"
              title={keysOf("launcher")}
              onClick={() => view.overlay.set({ is: "launcher", kind: "agent" })}
            >
              New…
            </button>
          </>
        )}
      </header>
      {roster && <Inbox session={session} roster={roster} />}
      {roster ? <BlockList session={session} roster={roster} /> : <div class="blocks" />}
      <footer>
        {link("messages", "mail", "Messages")}
        {link("system", "pulse", "System")}
        <span class="gap" />
        {!isReadOnly && (
          <IconButton icon="phone" label="Devices" onClick={() => view.overlay.set({ is: "devices" })} />
        )}
        <IconButton
          icon={isMuted ? "muted" : "bell"}
          label="Mute"
          pressed={isMuted}
          onClick={() => toggleAlerts(session)}
        />
        <IconButton icon="theme" label="Light or dark" onClick={() => toggleTheme(session)} />
      </footer>
    </aside>
  );
}

// The signed-in page: the sidebar beside the panes. On a phone it is one or the other.

import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Block } from "../protocol";
import { findBlock } from "../state/roster";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { Banners } from "./Banners";
import { allCommands, perform } from "./commands";
import { nameOf } from "./labels";
import { Overlays } from "./overlays/Overlays";
import { Messages } from "./pages/Messages";
import { System } from "./pages/System";
import { keysOf, shortcutOf } from "./shortcuts";
import { Sidebar } from "./Sidebar";
import { Stage } from "./Stage";
import { TabBar } from "./TabBar";

const TAKES_KEYS =
  ".chosen :is(.xterm textarea, .composer textarea, .url-view a, .changes):not([inert] *), .page .sheet";

/** Where the person has been typing. */
interface Keys {
  block?: Block | undefined;
  lastPlace?: EventTarget | null;
  isMidLine: boolean;
  /** Nothing takes the keys until the person has moved on from this focus. */
  withheldAt?: object;
}

export function Workspace({ session }: { session: Session }): VNode {
  const { view } = session;
  const [roster, shownId, focus] = [
    useStore(session.roster.state),
    useStore(view.shown),
    useStore(view.focus),
  ];
  const [page, half, overlay] = [useStore(view.page), useStore(view.half), useStore(view.overlay)];
  useStore(session.browser);
  const root = useRef<HTMLDivElement>(null);
  const shown = roster ? findBlock(roster, shownId) : undefined;

  const keys = useRef<Keys>({ isMidLine: false }).current;

  const takeFocus = (): void => {
    // On a phone, the keyboard would cover what was to be read.
    if (session.device.isPhone.value || focus.on === "inbox" || overlay || keys.withheldAt === focus) return;
    const selector = focus.on === "list" ? ".blocks [aria-current=true]" : TAKES_KEYS;
    const places = [...(root.current?.querySelectorAll<HTMLElement>(selector) ?? [])];
    (places.find((place) => place === keys.lastPlace) ?? places[0])?.focus();
  };
  useLayoutEffect(() => {
    // The rest of a line that was meant for a block that has gone must not reach the next one.
    if (keys.block && roster && !findBlock(roster, keys.block.blockid) && keys.isMidLine && !overlay) {
      keys.withheldAt = focus;
      session.failure.set(`${nameOf(keys.block)} was closed while you typed.`);
    }
    if (shown || !shownId) keys.block = shown;
  }, [shown]);
  useLayoutEffect(() => {
    for (const current of root.current?.querySelectorAll(":is(.tabs, .blocks) [aria-current=true]") ?? [])
      current.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [shownId]);
  const handled = useRef(focus);
  useLayoutEffect(() => {
    if (!overlay && handled.current !== focus) takeFocus();
    if (!overlay) handled.current = focus;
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
    const onKey = (event: KeyboardEvent): void => {
      keys.isMidLine = event.key !== "Enter" && !event.ctrlKey;
      const [shortcut, now] = [shortcutOf(event), session.roster.state.value];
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
    <div
      class={`workspace on-${half}`}
      ref={root}
      onPointerDown={() => (keys.isMidLine = false)}
      onFocusIn={({ target }) => (target as Element).matches(TAKES_KEYS) && (keys.lastPlace = target)}
    >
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

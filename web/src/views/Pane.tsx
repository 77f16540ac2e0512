// One block: its title bar and actions, above its terminal, its conversation or its web page.

import type { VNode } from "preact";
import type { Block } from "../protocol";
import { hasController, isAgent, isInbox, metaText } from "../state/block";
import type { Roster } from "../state/roster";
import { useSaved } from "../state/saved";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { AgentView } from "./agent/AgentView";
import { Changes } from "./agent/Changes";
import { Drawer, useDrawer } from "./agent/Drawer";
import { PinnedCalls } from "./agent/PinnedCalls";
import { closeBlock, split, toggleZoom } from "./commands";
import { startDrag } from "./drag";
import { nameOf, programOf } from "./labels";
import { BackButton } from "./parts/BackButton";
import { IconButton } from "./parts/Icon";
import { StateBadge } from "./parts/StateBadge";
import { Whereabouts } from "./parts/Whereabouts";
import { StartButton } from "./StartButton";
import { TerminalView } from "./TerminalView";
import { UrlView } from "./UrlView";
import { Usage } from "./Usage";

interface Props {
  session: Session;
  roster: Roster;
  block: Block;
  canZoom: boolean;
}

export function Pane({ session, roster, block, canZoom }: Props): VNode {
  const { view, isReadOnly } = session;
  const { blockid, status } = block;
  const { shell, asked, toggle } = useDrawer(session, blockid);
  const [changes, setChanges] = useSaved("sessionStorage", `troupe.changes.${blockid}`);
  const place = useStore(session.places).get(blockid);
  const zoom = useStore(view.zoom);
  const runs = hasController(block);
  const calls = roster.calls.filter((call) => call.block_id === blockid && status.is_agent_pane);
  return (
    <section class="pane" aria-label={nameOf(block)}>
      <header class="bar" draggable onDragStart={(event) => startDrag(event, blockid)}>
        <BackButton view={view} waiting={roster.calls.length - calls.length} />
        <h2>{nameOf(block)}</h2>
        <StateBadge block={block} waiting={block.state === "blocked"} />
        <span class="about">
          {runs && <span class="program roomy">{programOf(block)}</span>}
          <Whereabouts block={block} place={place} />
        </span>
        {status.shellprocstatus === "running" && <Usage session={session} blockid={blockid} />}
        <StartButton session={session} block={block} />
        {isAgent(block) && (
          <button
            class="quiet"
            aria-pressed={changes !== ""}
            onClick={() => setChanges(changes ? "" : "shown")}
          >
            Diff
          </button>
        )}
        {isAgent(block) && !isReadOnly && (
          <button class="quiet" aria-pressed={shell !== undefined} onClick={toggle}>
            Shell
          </button>
        )}
        {!isReadOnly && (
          <IconButton
            class="desk roomy"
            icon="split"
            label="Split"
            onClick={() => split(session, block, "right")}
          />
        )}
        {canZoom && (
          <IconButton icon="zoom" label="Zoom" pressed={zoom === "in"} onClick={() => toggleZoom(view)} />
        )}
        <IconButton
          icon="more"
          label="More"
          onClick={() => view.overlay.set({ is: "palette", about: block })}
        />
        {!isReadOnly && (
          <IconButton class="desk" icon="close" label="Close" onClick={() => closeBlock(session, block)} />
        )}
      </header>
      <div class="body">
        <div class="content" inert={changes !== ""}>
          {status.reason && <p class="strip reason">{status.reason}</p>}
          {isInbox(block) && (
            <div class="notice-page">
              <p>An outside program collects the messages that are sent here.</p>
              <pre class="command">troupe messages {nameOf(block)}</pre>
            </div>
          )}
          {!runs && !isInbox(block) && <UrlView url={metaText(block, "url")} />}
          {runs && status.is_agent_pane && (
            <AgentView session={session} block={block} calls={changes ? [] : calls} />
          )}
          {runs && !status.is_agent_pane && <TerminalView session={session} block={block} />}
        </div>
        {changes && <Changes session={session} block={block} />}
      </div>
      {changes && <PinnedCalls session={session} calls={calls} />}
      {shell && <Drawer key={shell.blockid} session={session} shell={shell} takesFocus={asked} />}
    </section>
  );
}

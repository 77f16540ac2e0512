// The shell that an agent shares with the person, below its conversation.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Block, BlockId } from "../../protocol";
import { drawerOf } from "../../state/roster";
import { useSaved } from "../../state/saved";
import type { Session } from "../../state/session";
import { useStore } from "../../state/store";
import { nameOf } from "../labels";
import { StartButton } from "../StartButton";
import { StateBadge } from "../parts/StateBadge";
import { TerminalView } from "../TerminalView";

interface DrawerState {
  /** The drawer, while it is shown. */
  shell: Block | undefined;
  /** It was opened just now, and is not merely still open. */
  asked: boolean;
  toggle: () => void;
}

/** An open drawer stays open across a reload. Hiding it leaves its shell running. */
export function useDrawer(session: Session, agent: BlockId): DrawerState {
  const roster = useStore(session.roster.state);
  const [openId, setOpenId] = useSaved("sessionStorage", `troupe.drawer.${agent}`);
  const [asked, setAsked] = useState(false);
  const drawer = roster ? drawerOf(roster, agent) : undefined;
  const shell = drawer?.blockid === openId ? drawer : undefined;
  const open = async (): Promise<void> => {
    const { blockid } = await session.client.request("block.drawer", { blockid: agent });
    setAsked(true);
    setOpenId(blockid);
  };
  return { shell, asked, toggle: () => (shell ? setOpenId("") : void session.attempt(open())) };
}

interface Props {
  session: Session;
  shell: Block;
  takesFocus: boolean;
}

export function Drawer({ session, shell, takesFocus }: Props): VNode {
  return (
    <section class="drawer" data-block={shell.blockid} aria-label={nameOf(shell)}>
      <header class="strip">
        <h3 class="name">{nameOf(shell)}</h3>
        <StateBadge block={shell} waiting={shell.state === "blocked"} />
        <span class="hint">{shell.status.reason ?? "Shared with the agent"}</span>
        <StartButton session={session} block={shell} />
      </header>
      <TerminalView session={session} block={shell} takesFocus={takesFocus} />
    </section>
  );
}

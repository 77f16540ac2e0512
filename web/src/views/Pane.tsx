// One block: its title bar and actions, above its terminal, its conversation or its web page.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Block, Call } from "../protocol";
import type { Session } from "../state/session";
import { AgentView } from "./AgentView";
import { Drawer, useDrawer } from "./Drawer";
import { directoryOf, hasController, isInbox, nameOf, programOf, urlOf } from "./labels";
import { StartButton } from "./StartButton";
import { StateBadge } from "./StateBadge";
import { TerminalView } from "./TerminalView";
import { UrlView } from "./UrlView";
import { Usage } from "./Usage";

interface Props {
  session: Session;
  block: Block;
  /** Those to answer in this pane. */
  calls: Call[];
  waitingElsewhere: number;
  onList: () => void;
}

export function Pane({ session, block, calls, waitingElsewhere, onList }: Props): VNode {
  const { blockid, status } = block;
  const { shell, asked, toggle } = useDrawer(session, blockid);
  const runs = hasController(block);
  const about = runs ? [programOf(block), directoryOf(block)].filter(Boolean).join("  ·  ") : "";
  return (
    <section class="pane" aria-label={nameOf(block)}>
      <header class="bar">
        <button class="to-list" onClick={onList}>
          Blocks {waitingElsewhere > 0 && <span class="count">{waitingElsewhere}</span>}
        </button>
        <h2>{nameOf(block)}</h2>
        <StateBadge block={block} waiting={block.state === "blocked"} />
        <span class="program" title={about}>
          {about}
        </span>
        {status.shellprocstatus === "running" && <Usage client={session.client} blockid={blockid} />}
        <StartButton session={session} block={block} />
        {status.is_agent_pane && (
          <button aria-expanded={shell !== undefined} onClick={toggle}>
            Shell
          </button>
        )}
        <CloseButton session={session} block={block} />
      </header>
      {status.reason && <p class="strip reason">{status.reason}</p>}
      {isInbox(block) && (
        <div class="notice-page">
          <p>An outside program collects the messages that are sent here.</p>
          <pre class="command">troupe messages {nameOf(block)}</pre>
        </div>
      )}
      {!runs && !isInbox(block) && <UrlView url={urlOf(block)} />}
      {runs && status.is_agent_pane && <AgentView session={session} block={block} calls={calls} />}
      {runs && !status.is_agent_pane && <TerminalView session={session} block={block} />}
      {shell && <Drawer key={shell.blockid} session={session} shell={shell} takesFocus={asked} />}
    </section>
  );
}

/** Asks first, since closing ends the block's processes and drops its history. */
function CloseButton({ session, block }: { session: Session; block: Block }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [step, setStep] = useState<"rest" | "asking" | "closing">("rest");
  useLayoutEffect(() => {
    if (step === "asking") dialog.current?.showModal();
  }, [step]);

  const answered = async (): Promise<void> => {
    if (dialog.current?.returnValue === "close") {
      setStep("closing");
      if (await session.attempt(session.client.request("block.close", { blockid: block.blockid }))) return;
    }
    setStep("rest");
  };

  return (
    <>
      <button disabled={step === "closing"} onClick={() => setStep("asking")}>
        {step === "closing" ? "Closing…" : "Close"}
      </button>
      {step === "asking" && (
        <dialog ref={dialog} aria-label={`Close ${nameOf(block)}`} onClose={() => void answered()}>
          <h2>Close {nameOf(block)}?</h2>
          <p>Its processes end, and its history is removed.</p>
          <div class="options">
            <button onClick={() => dialog.current?.close()}>Keep it</button>
            <button class="danger" onClick={() => dialog.current?.close("close")}>
              Close it
            </button>
          </div>
        </dialog>
      )}
    </>
  );
}

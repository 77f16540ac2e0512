// One block: its title bar and actions, above its terminal or its conversation.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Block, Call } from "../protocol";
import type { Session } from "../state/session";
import { AgentView } from "./AgentView";
import { directoryOf, nameOf, programOf } from "./labels";
import { StateBadge } from "./StateBadge";
import { TerminalView } from "./TerminalView";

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
  const { client } = session;
  const about = [programOf(block), status.reason ?? directoryOf(block)].filter(Boolean).join("  ·  ");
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
        {block.state === "exited" && (
          <button onClick={() => void session.attempt(client.request("controllerresync", { blockid }))}>
            Restart
          </button>
        )}
        <CloseButton session={session} block={block} />
      </header>
      {status.is_agent_pane ? (
        <AgentView session={session} block={block} calls={calls} />
      ) : (
        <TerminalView session={session} blockid={blockid} />
      )}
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

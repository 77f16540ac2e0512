// A block's live terminal, attached for as long as it is drawn.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Link } from "../net/client";
import type { Block } from "../protocol";
import type { Session } from "../state/session";
import { Attachment, type Lease } from "../terminal/attachment";
import { Screen } from "../terminal/screen";
import { awaitsStart } from "./labels";

interface Props {
  session: Session;
  block: Block;
  takesFocus?: boolean;
}

export function TerminalView({ session, block, takesFocus = false }: Props): VNode {
  const { blockid } = block;
  const host = useRef<HTMLDivElement>(null);
  const attached = useRef<Attachment>(null);
  const [link, setLink] = useState<Link>("connecting");
  const [lease, setLease] = useState<Lease>("free");

  useLayoutEffect(() => {
    if (!host.current) return undefined;
    const screen = new Screen(host.current);
    const report = (refusal: string): void => session.failure.set(refusal);
    const attachment = new Attachment(
      screen.terminal,
      session.credentials.token,
      blockid,
      screen.fittingSize(),
      report,
    );
    attached.current = attachment;
    const watches = [attachment.link.watch(setLink), attachment.lease.watch(setLease)];
    const observer = new ResizeObserver(() => attachment.fit(screen.fittingSize()));
    observer.observe(host.current, { box: "border-box" });
    if (takesFocus) screen.terminal.focus();
    return () => {
      observer.disconnect();
      for (const stop of watches) stop();
      attachment.close();
      screen.dispose();
    };
  }, [session, blockid]);

  return (
    <div class={lease === "free" ? "terminal-view" : "terminal-view leased"} aria-busy={link !== "open"}>
      <div class="terminal-host" ref={host} />
      <div role="status">
        {lease !== "free" && (
          <p class="lease">
            <span>
              <strong>An agent is typing.</strong> {lease === "refused" && "Your keys were not sent."}
            </span>
            <button onClick={() => attached.current?.takeOver()}>Take over</button>
          </p>
        )}
      </div>
      {awaitsStart(block) && <p class="unstarted">This block has not started.</p>}
      {link === "reconnecting" && <p class="detached">Not attached. What you type is not sent.</p>}
    </div>
  );
}

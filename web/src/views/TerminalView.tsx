// A block's live terminal, attached for as long as it is drawn.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Link } from "../net/client";
import type { BlockId } from "../protocol";
import type { Session } from "../state/session";
import { Attachment } from "../terminal/attachment";
import { Screen } from "../terminal/screen";

export function TerminalView({ session, blockid }: { session: Session; blockid: BlockId }): VNode {
  const host = useRef<HTMLDivElement>(null);
  const [link, setLink] = useState<Link>("connecting");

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
    const stopWatching = attachment.link.watch(setLink);
    const observer = new ResizeObserver(() => attachment.fit(screen.fittingSize()));
    observer.observe(host.current, { box: "border-box" });
    return () => {
      observer.disconnect();
      stopWatching();
      attachment.close();
      screen.dispose();
    };
  }, [session, blockid]);

  return (
    <div class="terminal-view" aria-busy={link !== "open"}>
      <div class="terminal-host" ref={host} />
      {link === "reconnecting" && <p class="detached">Not attached. What you type is not sent.</p>}
    </div>
  );
}

// A block's terminal, attached for as long as it is drawn. A phone or a tablet shows it at the size that it has.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Link } from "../net/client";
import type { Block } from "../protocol";
import { awaitsStart } from "../state/block";
import { imagesIn, upload } from "../state/images";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { Attachment, type Lease } from "../terminal/attachment";
import { Screen } from "../terminal/screen";
import { KeyBar } from "./KeyBar";
import { FindBar } from "./parts/FindBar";

const MARKS = {
  matchBackground: "#8a6d1f",
  activeMatchBackground: "#e08a00",
  matchOverviewRuler: "#8a6d1f",
  activeMatchColorOverviewRuler: "#e08a00",
};

interface Props {
  session: Session;
  block: Block;
  takesFocus?: boolean;
}

export function TerminalView({ session, block, takesFocus = false }: Props): VNode {
  const { client, view, preferences, isReadOnly } = session;
  const { blockid } = block;
  const host = useRef<HTMLDivElement>(null);
  const live = useRef<{ screen: Screen; attachment: Attachment }>(null);
  const query = useRef("");
  const [link, setLink] = useState<Link>("connecting");
  const [lease, setLease] = useState<Lease>("free");
  const [found, setFound] = useState("");
  const isPhone = useStore(session.device.isPhone);
  const finding = useStore(view.finding);
  // A guest leaves the terminal's size alone, and shrinks its text instead.
  const isGuest = isPhone || isReadOnly || matchMedia("(pointer: coarse)").matches;

  useLayoutEffect(() => {
    const element = host.current;
    if (!element) return undefined;
    const screen = new Screen(element);
    const { terminal } = screen;
    const report = (refusal: string): void => session.failure.set(refusal);
    const attachment = new Attachment(
      terminal,
      session.credentials.token,
      blockid,
      isGuest ? null : screen.fittingSize(),
      report,
    );
    live.current = { screen, attachment };
    const pulse = client.pulse.value;
    const watches = [
      attachment.link.watch(setLink),
      attachment.lease.watch(setLease),
      client.pulse.watch((now) => now !== pulse && attachment.pulse(now.isAlive)),
      preferences.isDark.watch(() => screen.recolour()),
      preferences.reader.watch((reader) => (terminal.options.screenReaderMode = reader === "on")),
    ];
    terminal.options.disableStdin = isReadOnly;
    screen.finder.onDidChangeResults(({ resultIndex, resultCount }) =>
      setFound(`${resultIndex + 1} of ${resultCount}`),
    );
    const fit = (): void => (isGuest ? screen.fitText() : attachment.fit(screen.fittingSize()));
    if (isGuest) {
      terminal.onResize(fit);
      terminal.onCursorMove(() => screen.followCursor());
    }
    const observer = new ResizeObserver(fit);
    observer.observe(element, { box: "border-box" });
    if (takesFocus && !isPhone) terminal.focus();
    return () => {
      observer.disconnect();
      for (const stop of watches) stop();
      attachment.close();
      screen.dispose();
    };
  }, [session, blockid, isGuest, isReadOnly]);

  const find = (by: -1 | 1): void => {
    const finder = live.current?.screen.finder;
    if (!query.current) finder?.clearDecorations();
    else if (by < 0) finder?.findPrevious(query.current, { decorations: MARKS });
    else finder?.findNext(query.current, { decorations: MARKS });
  };
  const onQuery = (text: string): void => {
    query.current = text;
    setFound("");
    find(-1);
  };
  // Agents take the path of a picture for the picture.
  const takeImages = (event: Event, files: FileList | undefined): void => {
    for (const file of imagesIn(files)) {
      event.preventDefault();
      event.stopPropagation();
      void session.attempt(
        upload(client, blockid, file).then((path) => live.current?.screen.terminal.paste(path)),
      );
    }
  };
  const takeSize = (): void => {
    const termsize = live.current?.screen.legibleSize();
    void session.attempt(client.request("controllerinput", { blockid, termsize }));
  };

  return (
    <>
      <div
        class={lease === "free" ? "terminal-view" : "terminal-view leased"}
        aria-busy={link !== "open"}
        onPasteCapture={(event) => takeImages(event, event.clipboardData?.files)}
        onDrop={(event) => takeImages(event, event.dataTransfer?.files)}
        onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
      >
        <div class="terminal-host" ref={host} />
        {finding?.in === blockid && <FindBar view={view} found={found} onQuery={onQuery} onStep={find} />}
        <div role="status">
          {lease !== "free" && (
            <p class="lease">
              <span>
                <strong>An agent is typing.</strong> {lease === "refused" && "Your keys were not sent."}
              </span>
              {!isReadOnly && <button onClick={() => live.current?.attachment.takeOver()}>Take over</button>}
            </p>
          )}
        </div>
        {awaitsStart(block) && <p class="unstarted">This block has not started.</p>}
        {link === "reconnecting" && <p class="detached">Not attached. What you type is not sent.</p>}
      </div>
      {isPhone && !isReadOnly && <KeyBar session={session} block={block} onFit={takeSize} />}
    </>
  );
}

// An agent's conversation: its transcript, its open calls, what is queued for it, and the box that sends it more.

import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Block, Call } from "../../protocol";
import { splitImages } from "../../state/images";
import { isHeldFor } from "../../state/messages";
import { useMirror } from "../../state/mirror";
import { rowsOf, search } from "../../state/rows";
import type { Session } from "../../state/session";
import { useStore } from "../../state/store";
import { hasRoom, readEarlier, transcriptSource } from "../../state/transcript";
import { nameOf, senderOf } from "../labels";
import { FindBar } from "../parts/FindBar";
import { Composer } from "./Composer";
import { highlight } from "./highlight";
import { Markdown } from "./Markdown";
import { PinnedCalls } from "./PinnedCalls";
import { RowView } from "./RowView";
import { Scroller } from "./Scroller";

/** The list of messages has the rest. */
const MOST_QUEUED = 20;

export function AgentView({
  session,
  block,
  calls,
}: {
  session: Session;
  block: Block;
  calls: Call[];
}): VNode {
  const { client, view } = session;
  const { blockid } = block;
  const mirror = useMirror(client, blockid, () => transcriptSource(blockid));
  const transcript = useStore(mirror.state);
  const unreadable = useStore(mirror.failure);
  const rows = useMemo(() => rowsOf(transcript?.entries ?? []), [transcript?.entries]);
  const isFinding = useStore(view.finding)?.in === blockid;
  const [query, setQuery] = useState("");
  const [chosen, choose] = useState<number | null>(null);
  const matches = useMemo(() => (query ? search(rows, query) : []), [rows, query]);
  const at = chosen !== null && matches.includes(chosen) ? matches.indexOf(chosen) : matches.length - 1;
  const found = matches[at] ?? null;
  const [sends, setSends] = useState(0);
  const root = useRef<HTMLDivElement>(null);

  const isReading = useRef(false);
  const showEarlier = (): void => {
    if (isReading.current) return;
    isReading.current = true;
    readEarlier(client, blockid, mirror)
      .catch(() => undefined)
      .finally(() => (isReading.current = false));
  };
  const hasMore = !!transcript && transcript.before !== null;
  // A search covers all of it, so it reads page after page.
  useEffect(() => (isFinding && hasMore ? showEarlier() : undefined), [isFinding, transcript?.before]);
  useEffect(() => (query && root.current ? highlight(root.current, query) : undefined), [query, found, rows]);

  const isShown = (id: string): boolean =>
    rows.slice(-MOST_QUEUED).some(({ entry }) => entry.type === "user" && entry.request_id === id);
  const queued = (useStore(session.messages.state) ?? []).filter(
    (one) => isHeldFor(one, blockid) && !isShown(one.request_id),
  );
  const rest = hasMore && !hasRoom(transcript) ? " in the last 64 MiB" : hasMore ? "…" : "";

  return (
    <div class="agent-view" ref={root}>
      {isFinding && (
        <FindBar
          view={view}
          found={query && `${at + 1} of ${matches.length}${rest}`}
          onQuery={setQuery}
          onStep={(by) => choose(matches.at((at + by) % matches.length) ?? null)}
        />
      )}
      <Scroller
        rows={rows}
        found={found}
        followKey={sends}
        label={`Conversation with ${nameOf(block)}`}
        onTop={showEarlier}
        draw={(row) => (
          <RowView {...row} session={session} blockid={blockid} isFound={row.entry.position === found} />
        )}
      >
        {unreadable && <p class="note error">Cannot read the transcript: {unreadable}</p>}
        {transcript && rows.length + queued.length === 0 && (
          <p class="note">No messages yet. Say what {nameOf(block)} should do.</p>
        )}
        {transcript?.streaming && (
          <div class="said streaming" aria-hidden="true" inert>
            <Markdown text={transcript.streaming} />
          </div>
        )}
        {block.state === "working" && !transcript?.streaming && (
          <span class="busy" role="img" aria-label="Working" />
        )}
        {queued.slice(0, MOST_QUEUED).map(({ request_id, from, text, reason }) => (
          <div key={request_id} class="message waiting">
            <span class="sender">
              {from.kind === "operator" ? "Queued" : `Queued from ${senderOf(from)}`}: {reason}{" "}
              {!session.isReadOnly && (
                <button
                  class="link"
                  onClick={() => void session.attempt(client.request("message.cancel", { request_id }))}
                >
                  Cancel
                </button>
              )}
            </span>
            <p>{splitImages(text).words}</p>
          </div>
        ))}
        {queued.length > MOST_QUEUED && <p class="note">{queued.length - MOST_QUEUED} more are queued.</p>}
      </Scroller>
      <PinnedCalls session={session} calls={calls} />
      {!session.isReadOnly && <Composer session={session} block={block} onSend={() => setSends(sends + 1)} />}
    </div>
  );
}

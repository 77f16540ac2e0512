// An agent's conversation: its transcript, its open calls, and the box that sends it a message.

import type { VNode } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { Block, Call } from "../protocol";
import { Mirror } from "../state/mirror";
import { Outbox } from "../state/outbox";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { MOST_ENTRIES, readPage, transcriptSource, withEarlier } from "../state/transcript";
import { CallCard } from "./CallCard";
import { EntryView } from "./EntryView";
import { nameOf } from "./labels";
import { useFollowEnd } from "./scroll";
import { TextForm } from "./TextForm";

export function AgentView({
  session,
  block,
  calls,
}: {
  session: Session;
  block: Block;
  calls: Call[];
}): VNode {
  const { client } = session;
  const { blockid } = block;
  const mirror = useMemo(() => new Mirror(client, transcriptSource(blockid)), [client, blockid]);
  const outbox = useMemo(() => new Outbox(client, blockid), [client, blockid]);
  useLayoutEffect(() => mirror.start(), [mirror]);
  const transcript = useStore(mirror.state);
  const unreadable = useStore(mirror.failure);
  const outgoing = useStore(outbox.messages);
  const scroller = useFollowEnd();

  const entries = transcript?.entries;
  // Preact skips elements that it has drawn before, so a delta does not redraw every entry.
  const drawn = useMemo(
    () => entries?.map((entry) => <EntryView key={entry.position} entry={entry} />),
    [entries],
  );
  const waiting = outgoing.filter(
    ({ id }) => !entries?.some((entry) => entry.type === "user" && entry.request_id === id),
  );
  const before = transcript?.before ?? null;

  const showEarlier = async (above: number): Promise<void> => {
    const page = await readPage(client, blockid, above);
    const now = mirror.state.value;
    if (now?.before === above) mirror.state.set(withEarlier(now, page));
  };

  return (
    <div class="agent-view">
      <div class="transcript" ref={scroller} role="log" aria-label="Transcript" tabIndex={0}>
        <div class="column">
          {unreadable && <p class="note error">Cannot read the transcript: {unreadable}</p>}
          {before !== null && entries && entries.length < MOST_ENTRIES && (
            <button class="earlier" onClick={() => void session.attempt(showEarlier(before))}>
              Show earlier
            </button>
          )}
          {entries?.length === 0 && waiting.length === 0 && <p class="note">No messages yet.</p>}
          {drawn}
          {transcript?.streaming && <p class="said streaming">{transcript.streaming}</p>}
          {calls.map((call) => (
            <CallCard key={call.key} session={session} call={call} />
          ))}
          {waiting.map(({ id, text, note }) => (
            <div key={id} class="message waiting">
              <span class="sender">{note}</span>
              <p>{text}</p>
            </div>
          ))}
        </div>
      </div>
      <div class="composer column">
        <TextForm
          draftKey={blockid}
          label={`Message ${nameOf(block)}`}
          verb="Send"
          onSubmit={(text) => session.attempt(outbox.send(text))}
        />
        {block.status.turn_active && (
          <button onClick={() => void session.attempt(client.request("block.interrupt", { blockid }))}>
            Interrupt
          </button>
        )}
      </div>
    </div>
  );
}

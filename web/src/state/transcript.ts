// The end of one agent's transcript, with the text that is streaming in.

import type { Client } from "../net/client";
import type { BlockId, Entry, TranscriptPage as Transcript } from "../protocol";
import type { Mirror, Source } from "./mirror";

const PAGE_ENTRIES = 200;
/** The server's limit on a page. */
const LARGE_PAGE_ENTRIES = 1_000;
/** How much of a transcript's file the page holds. The oldest entries are let go beyond this. */
const MOST_BYTES = 64 << 20;
/** The tail of a streaming text that is shown. Its entry brings the whole. */
const MOST_STREAMING_CHARS = 100_000;

export function transcriptSource(blockid: BlockId): Source<Transcript> {
  return {
    subscriptions: ["transcript.entry", "transcript.delta"].map((event) => ({
      event,
      scopes: [`block:${blockid}`],
    })),

    read: (client) => client.request("block.transcript", { blockid, limit: PAGE_ENTRIES }),

    apply(transcript, frame) {
      if (frame.event === "transcript.entry" && frame.data.blockid === blockid) {
        return withEntry(transcript, frame.data.entry);
      }
      if (
        frame.event === "transcript.delta" &&
        frame.data.blockid === blockid &&
        frame.data.number > transcript.streamed
      ) {
        return {
          ...transcript,
          streaming: (transcript.streaming + frame.data.text).slice(-MOST_STREAMING_CHARS),
        };
      }
      return transcript;
    },
  };
}

export function hasRoom({ entries }: Transcript): boolean {
  return (entries.at(-1)?.position ?? 0) - (entries[0]?.position ?? 0) < MOST_BYTES;
}

/** Adds the page above, if there is one and there is room for it. */
export async function readEarlier(
  client: Client,
  blockid: BlockId,
  { state }: Mirror<Transcript>,
): Promise<void> {
  const before = state.value && hasRoom(state.value) ? state.value.before : null;
  if (before === null) return;
  const page = await client.request("block.transcript", { blockid, before, limit: LARGE_PAGE_ENTRIES });
  const now = state.value;
  if (now?.before === before)
    state.set({ ...now, entries: [...page.entries, ...now.entries], before: page.before });
}

function withEntry(transcript: Transcript, entry: Entry): Transcript {
  const streaming = entry.type === "text" || entry.type === "result" ? "" : transcript.streaming;
  const last = transcript.entries.at(-1);
  if (last && entry.position <= last.position) return transcript;
  const entries = [...transcript.entries, entry].filter(
    ({ position }) => entry.position - position < MOST_BYTES,
  );
  const trimmed = entries.length <= transcript.entries.length;
  return {
    ...transcript,
    entries,
    streaming,
    before: trimmed ? (entries[0]?.position ?? null) : transcript.before,
  };
}

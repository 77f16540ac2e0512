// The end of one agent's transcript, with the text that is streaming in.

import type { Client } from "../net/client";
import type { BlockId, Entry, TranscriptPage } from "../protocol";
import type { Source } from "./mirror";

const PAGE_ENTRIES = 200;
/** Each entry is in the DOM, so the oldest are let go beyond this. */
export const MOST_ENTRIES = 3_000;
/** The tail of a streaming text that is shown. Its entry brings the whole. */
const MOST_STREAMING_CHARS = 100_000;

export interface Transcript extends TranscriptPage {
  streaming: string;
}

export function transcriptSource(blockid: BlockId): Source<Transcript> {
  return {
    subscriptions: ["transcript.entry", "transcript.delta"].map((event) => ({
      event,
      scopes: [`block:${blockid}`],
    })),

    async read(client) {
      return { ...(await readPage(client, blockid)), streaming: "" };
    },

    apply(transcript, frame) {
      if (frame.event === "transcript.entry" && frame.data.blockid === blockid) {
        return withEntry(transcript, frame.data.entry);
      }
      if (frame.event === "transcript.delta" && frame.data.blockid === blockid) {
        return {
          ...transcript,
          streaming: (transcript.streaming + frame.data.text).slice(-MOST_STREAMING_CHARS),
        };
      }
      return transcript;
    },
  };
}

export function readPage(client: Client, blockid: BlockId, before?: number): Promise<TranscriptPage> {
  return client.request("block.transcript", { blockid, before, limit: PAGE_ENTRIES });
}

export function withEarlier(transcript: Transcript, page: TranscriptPage): Transcript {
  return { ...transcript, entries: [...page.entries, ...transcript.entries], before: page.before };
}

function withEntry(transcript: Transcript, entry: Entry): Transcript {
  const streaming = entry.type === "text" || entry.type === "result" ? "" : transcript.streaming;
  const last = transcript.entries.at(-1);
  if (last && entry.position <= last.position) return { ...transcript, streaming };
  const entries = [...transcript.entries, entry].slice(-MOST_ENTRIES);
  const trimmed = entries.length <= transcript.entries.length;
  return { entries, streaming, before: trimmed ? (entries[0]?.position ?? null) : transcript.before };
}

// One call to action: who asks, the whole of what they ask, and the ways to answer.

import type { VNode } from "preact";
import type { Block, BlockId, Call, CallKind } from "../protocol";
import type { Session } from "../state/session";
import { nameOf } from "./labels";
import { TextForm } from "./TextForm";
import { webAddress } from "./UrlView";

const KINDS: Readonly<Record<CallKind, string>> = {
  permission: "Permission",
  question: "Question",
  consent: "Consent",
  browser: "Link to visit",
  widget: "New launcher",
};

interface Props {
  session: Session;
  call: Call;
  /** Left out beside the asker's own transcript, and for a call from outside any block. */
  asker?: Block;
  onShow?: (id: BlockId) => void;
}

export function CallCard({ session, call, asker, onShow }: Props): VNode {
  const answer = (text: string): Promise<boolean> =>
    session.attempt(session.client.request("attention.answer", { key: call.key, answer: text }));
  const choose = (click: MouseEvent, id: string): void => {
    // The next card slides under the pointer, and the second half of a double click must not answer it.
    if (click.detail < 2) void answer(id);
  };
  const kind = KINDS[call.kind];
  const link = call.url === null ? null : webAddress(call.url);
  const onlyInTerminal = call.in_terminal && call.options.length === 0;
  return (
    <article class={`call ${call.kind}`} aria-label={kind}>
      <header>
        <strong>{kind}</strong>
        {asker && (
          <button class="link" onClick={() => onShow?.(asker.blockid)}>
            {nameOf(asker)}
          </button>
        )}
        <time>{new Date(call.since_ms).toLocaleTimeString([], { timeStyle: "short" })}</time>
      </header>
      <p class="detail">{call.detail ?? call.text}</p>
      {link && (
        <a class="detail" href={link} target="_blank" rel="noopener noreferrer">
          {link}
        </a>
      )}
      {onlyInTerminal && asker && <button onClick={() => onShow?.(asker.blockid)}>Answer in its terminal</button>}
      {call.options.length > 0 && (
        <div class="options">
          {call.options.map((option) => (
            <button key={option.id} onClick={(click) => choose(click, option.id)}>
              {option.label}
            </button>
          ))}
        </div>
      )}
      {call.kind === "question" && !onlyInTerminal && (
        <TextForm draftKey={call.key} label="Your answer" verb="Answer" onSubmit={answer} />
      )}
    </article>
  );
}

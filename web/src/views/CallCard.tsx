// One call to action: who asks, the whole of what they ask, and the ways to answer.

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Block, Call, CallKind } from "../protocol";
import type { Session } from "../state/session";
import { useStore } from "../state/store";
import { nameOf, timeOf } from "./labels";
import { Diff } from "./parts/Diff";
import { TextForm } from "./parts/TextForm";
import { spelledOut, webAddress } from "./untrusted";

const KINDS: Readonly<Record<CallKind, string>> = {
  permission: "Permission",
  question: "Question",
  consent: "Consent",
  browser: "Link to visit",
  widget: "New launcher",
};

/** A key or a click that comes sooner after a card has taken another's place was meant for that one. */
const ARMING_MS = 400;

/** False for a moment whenever a call opens or ends, since cards move then. */
function useIsSettled(session: Session): boolean {
  const keys = useStore(session.roster.state)
    ?.calls.map(({ key }) => key)
    .join();
  const [settled, setSettled] = useState<string | undefined>("");
  useLayoutEffect(() => {
    const timer = setTimeout(() => setSettled(keys), ARMING_MS);
    return () => {
      clearTimeout(timer);
      setSettled("");
    };
  }, [keys]);
  return settled === keys;
}

/** Scrolls down if the end of the card is out of sight. Returns whether it did. */
function scrollIfUnread(card: HTMLElement): boolean {
  const sheet = card.closest(".sheet, .pinned-calls");
  if (!sheet || card.getBoundingClientRect().bottom <= sheet.getBoundingClientRect().bottom + 1) return false;
  sheet.scrollBy({ top: sheet.clientHeight * 0.8 });
  return true;
}

interface Props {
  session: Session;
  call: Call;
  /** Left out beside the asker's own transcript, and for a call from outside any block. */
  asker?: Block;
}

export function CallCard({ session, call, asker }: Props): VNode {
  const focusedAt = useRef(0);
  const isSettled = useIsSettled(session);
  const answer = (text: string): Promise<boolean> =>
    session.attempt(session.client.request("attention.answer", { key: call.key, answer: text }));
  const choose = (click: MouseEvent, id: string): void => {
    // The next card slides under the pointer, and the second half of a double click must not answer it.
    if (click.detail < 2 && isSettled) void answer(id);
  };
  const sendSecret = (event: Event): void => {
    event.preventDefault();
    void answer((event.currentTarget as HTMLElement).querySelector("input")?.value ?? "");
  };
  const show = (): void => asker && session.view.show(asker.blockid);
  const onKey = (event: KeyboardEvent): void => {
    const card = event.currentTarget as HTMLElement;
    if (event.target !== card || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const option = call.options[Number(event.key) - 1];
    const wouldMoveOn = option !== undefined || event.key === "ArrowDown";
    if (wouldMoveOn && scrollIfUnread(card)) event.stopPropagation();
    else if (option && performance.now() - focusedAt.current > ARMING_MS) void answer(option.id);
    else if (event.key === "o") show();
    else if (event.key === "Enter") card.querySelector<HTMLElement>("textarea, input")?.focus();
    else return;
    event.preventDefault();
  };
  const kind = KINDS[call.kind];
  const text = spelledOut(call.detail ?? call.text);
  const link = call.url === null ? null : webAddress(call.url);
  const onlyInTerminal = call.in_terminal && call.options.length === 0;
  return (
    <article
      class={`call ${call.kind}`}
      aria-label={kind}
      tabIndex={-1}
      onKeyDown={onKey}
      onFocus={() => (focusedAt.current = performance.now())}
    >
      <header>
        <strong>{kind}</strong>
        {asker && (
          <button class="link" onClick={show}>
            {nameOf(asker)}
          </button>
        )}
        {call.node && <span class="hint">on {call.node}</span>}
        <time>{timeOf(call.since_ms)}</time>
      </header>
      {call.kind === "permission" ? <Diff text={text} /> : <p class="detail">{text}</p>}
      {link && (
        <a class="detail" href={link} target="_blank" rel="noopener noreferrer">
          {link}
        </a>
      )}
      {onlyInTerminal && asker && <button onClick={show}>Answer in its terminal</button>}
      {call.options.length > 0 && !session.isReadOnly && (
        <div class="options">
          {call.options.map(({ id, label }, at) => (
            <button
              key={id}
              class={id === "allow" ? "primary" : undefined}
              aria-disabled={!isSettled}
              onClick={(click) => choose(click, id)}
            >
              {at < 9 && <kbd aria-hidden="true">{at + 1}</kbd>}
              {label}
            </button>
          ))}
        </div>
      )}
      {call.is_secret && !session.isReadOnly && (
        <form class="options" onSubmit={sendSecret}>
          <input type="password" aria-label="Password" autocomplete="off" required />
          <button class="primary">Send</button>
        </form>
      )}
      {call.kind === "question" && !onlyInTerminal && !session.isReadOnly && (
        <TextForm draftKey={call.key} label="Your answer" verb="Answer" onSubmit={answer} />
      )}
    </article>
  );
}

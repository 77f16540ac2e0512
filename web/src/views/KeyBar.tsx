// What a phone's keyboard lacks, and a box in which to write a whole line before it is sent.

import type { VNode } from "preact";
import type { Block } from "../protocol";
import type { Session } from "../state/session";
import { nameOf } from "./labels";
import { TextForm } from "./parts/TextForm";

const KEYS = {
  Esc: "Esc",
  Tab: "Tab",
  "^C": "C-c",
  "←": "Left",
  "↑": "Up",
  "↓": "Down",
  "→": "Right",
  "⏎": "Enter",
};

export function KeyBar({
  session,
  block,
  onFit,
}: {
  session: Session;
  block: Block;
  onFit: () => void;
}): VNode {
  const { blockid, status } = block;
  const input = (params: { text?: string; keys: string[] }): Promise<boolean> =>
    session.attempt(session.client.request("controllerinput", { blockid, ...params }));
  // An agent gets it as a message, which waits for its prompt.
  const send = (text: string): Promise<boolean> =>
    status.tui ? session.attempt(session.send(blockid, text)) : input({ text, keys: ["Enter"] });
  return (
    <div class="key-bar">
      <div class="keys" onMouseDown={(event) => event.preventDefault()}>
        {Object.entries(KEYS).map(([label, key]) => (
          <button key={key} aria-label={key} onClick={() => void input({ keys: [key] })}>
            {label}
          </button>
        ))}
        <button title="Resize the terminal to this screen, for everyone" onClick={onFit}>
          Fit
        </button>
      </div>
      <TextForm
        draftKey={blockid}
        label={status.tui ? `Message ${nameOf(block)}` : "Type a line"}
        verb="Send"
        onSubmit={send}
      />
    </div>
  );
}

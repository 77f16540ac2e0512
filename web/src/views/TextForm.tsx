// A text box that Enter submits. Its draft outlives a reload, and is cleared only once it is taken.

import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { useSaved } from "../state/saved";

/** The server's limit on a message, which it counts in bytes. */
const MOST_BYTES = 1 << 20;

interface Props {
  draftKey: string;
  label: string;
  verb: string;
  /** Resolves to whether the text was taken. */
  onSubmit: (text: string) => Promise<boolean>;
}

export function TextForm({ draftKey, label, verb, onSubmit }: Props): VNode {
  const [draft, setDraft] = useSaved(`troupe.draft.${draftKey}`);
  const [busy, setBusy] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  const tooLong = new Blob([draft]).size > MOST_BYTES;
  const ready = !busy && !tooLong && draft.trim() !== "";

  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (!ready) return;
    setBusy(true);
    if (await onSubmit(draft)) {
      // What was typed while the server answered is the start of the next draft.
      const now = box.current?.value ?? draft;
      setDraft(now.startsWith(draft) ? now.slice(draft.length) : now);
    }
    setBusy(false);
  };

  return (
    <form class="text-form" onSubmit={(event) => void submit(event)}>
      <textarea
        ref={box}
        rows={1}
        aria-label={label}
        placeholder={label}
        value={draft}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter" && !event.shiftKey && !event.isComposing) void submit(event);
        }}
      />
      <button class="primary" disabled={!ready}>
        {tooLong ? "Over 1 MiB" : verb}
      </button>
    </form>
  );
}

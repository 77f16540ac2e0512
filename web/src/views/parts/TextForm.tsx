// A text box that Enter submits. Its draft outlives the page, and is cleared only once it is taken.

import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { imagesIn, joinImages, splitImages } from "../../state/images";
import { useDraft } from "../../state/saved";
import { DRAFT_PREFIX } from "../../state/session";
import { IconButton } from "./Icon";

/** The server's limit on a message, which it counts in bytes. */
const MOST_BYTES = 1 << 20;

interface Props {
  draftKey: string;
  label: string;
  verb: string;
  /** Resolves to whether the text was taken. */
  onSubmit: (text: string) => Promise<boolean>;
  /** For a box that takes pictures. `keep` resolves to a picture's path, or to null if it failed. */
  images?: { keep: (file: File) => Promise<string | null>; draw: (path: string) => VNode };
  /** Beside the button. */
  children?: ComponentChildren;
}

export function TextForm({ draftKey, label, verb, onSubmit, images, children }: Props): VNode {
  const [draft, setDraft] = useDraft(DRAFT_PREFIX + draftKey);
  const [busy, setBusy] = useState(0);
  const chooser = useRef<HTMLInputElement>(null);
  const latest = useRef(draft);
  const change = (text: string): void => setDraft((latest.current = text));
  const { paths, words } = images ? splitImages(draft) : { paths: [], words: draft };
  const tooLong = new Blob([draft]).size > MOST_BYTES;
  const ready = busy === 0 && !tooLong && draft.trim() !== "";

  const whileBusy = async <T,>(work: Promise<T>): Promise<T> => {
    setBusy((count) => count + 1);
    return work.finally(() => setBusy((count) => count - 1));
  };
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const sent = latest.current;
    if (busy > 0 || tooLong || sent.trim() === "" || !(await whileBusy(onSubmit(sent)))) return;
    // What was typed while the server answered is the start of the next draft.
    change(latest.current.startsWith(sent) ? latest.current.slice(sent.length) : latest.current);
  };
  const removeImage = (path: string): void => {
    const others = paths.filter((other) => other !== path);
    change(joinImages(others, words));
  };
  const addImages = async (event: Event, files: FileList | null | undefined): Promise<void> => {
    if (!images) return;
    for (const file of imagesIn(files)) {
      event.preventDefault();
      const path = await whileBusy(images.keep(file));
      const now = splitImages(latest.current);
      if (path) change(joinImages([...new Set([...now.paths, path])], now.words));
    }
  };

  return (
    <form
      class="text-form"
      onSubmit={(event) => void submit(event)}
      onDrop={(event) => void addImages(event, event.dataTransfer?.files)}
    >
      {paths.length > 0 && (
        <ul class="pictures">
          {paths.map((path) => (
            <li key={path}>
              {images?.draw(path)}
              <IconButton icon="close" label="Remove the image" onClick={() => removeImage(path)} />
            </li>
          ))}
        </ul>
      )}
      <textarea
        rows={1}
        aria-label={label}
        placeholder={label}
        value={words}
        onInput={(event) => change(joinImages(paths, event.currentTarget.value))}
        onPaste={(event) => void addImages(event, event.clipboardData?.files)}
        onKeyDown={(event) => {
          // A touch keyboard has no Shift+Enter, so there Enter begins a line.
          const sends = !event.shiftKey && !event.isComposing && !matchMedia("(pointer: coarse)").matches;
          if (event.key === "Enter" && sends) void submit(event);
        }}
      />
      <div class="controls">
        {images && (
          <>
            <IconButton icon="image" label="Add an image" onClick={() => chooser.current?.click()} />
            <input
              ref={chooser}
              type="file"
              accept="image/*"
              multiple
              hidden
              onChange={(event) => {
                void addImages(event, event.currentTarget.files);
                // Choosing the file that is still chosen would be no change.
                event.currentTarget.value = "";
              }}
            />
          </>
        )}
        {children}
        <button class="primary" disabled={!ready}>
          {tooLong ? "Over 1 MiB" : verb}
        </button>
      </div>
    </form>
  );
}

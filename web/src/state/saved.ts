// Text kept in the browser's storage. Storage may be full or forbidden, and the page works without it.

import { useState } from "preact/hooks";

type Area = "localStorage" | "sessionStorage";

/** Empty if there is none. */
export function readSaved(area: Area, key: string): string {
  try {
    return window[area].getItem(key) ?? "";
  } catch {
    return "";
  }
}

/** Saving empty text removes the key. */
export function save(area: Area, key: string, text: string): void {
  try {
    if (text) window[area].setItem(key, text);
    else window[area].removeItem(key);
  } catch {
    // The text then lasts only as long as whatever holds it in memory.
  }
}

/** Text that outlives its component and a reload, in this tab. `key` must not change. */
export function useSaved(key: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => readSaved("sessionStorage", key));
  const change = (next: string): void => {
    save("sessionStorage", key, next);
    setText(next);
  };
  return [text, change];
}

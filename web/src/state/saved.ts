// Text kept in the browser's storage. Storage may be full or forbidden, and the page works without it.

import { useState } from "preact/hooks";
import { Store } from "./store";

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

/** A store that begins with what was saved, if that is one of `choices`, and else with the first. */
export function savedChoice<T extends string>(
  area: Area,
  key: string,
  choices: readonly [T, ...T[]],
): Store<T> {
  const saved = readSaved(area, key);
  const store = new Store(choices.find((choice) => choice === saved) ?? choices[0]);
  store.watch((choice) => save(area, key, choice === choices[0] ? "" : choice));
  return store;
}

/** Removes what was saved under `prefix` for things that are gone. */
export function prune(area: Area, prefix: string, exists: (id: string) => boolean): void {
  try {
    for (const key of Object.keys(window[area])) {
      if (key.startsWith(prefix) && !exists(key.slice(prefix.length))) save(area, key, "");
    }
  } catch {
    // Nothing was saved.
  }
}

/** Text that outlives its component and a reload. `key` must not change. */
export function useSaved(area: Area, key: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => readSaved(area, key));
  const change = (next: string): void => {
    save(area, key, next);
    setText(next);
  };
  return [text, change];
}

/** Text that also outlives its window. Each window keeps its own, and a new one begins with the latest. */
export function useDraft(key: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => readSaved("sessionStorage", key) || readSaved("localStorage", key));
  const change = (next: string): void => {
    save("sessionStorage", key, next);
    save("localStorage", key, next);
    setText(next);
  };
  return [text, change];
}

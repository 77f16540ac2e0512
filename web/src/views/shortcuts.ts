// The page's own keys.

/** Each is pressed with Ctrl+Shift, for which terminals have no codes, or with ⌘+Shift. */
const KEYS = {
  palette: "K",
  launcher: "L",
  inbox: "A",
  list: "B",
  find: "F",
  right: "D",
  down: "E",
  zoom: "Enter",
  previous: "[",
  next: "]",
};

export type Shortcut = keyof typeof KEYS;

export function keysOf(shortcut: Shortcut): string {
  return `${navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl"}+Shift+${KEYS[shortcut]}`;
}

export function shortcutOf(event: KeyboardEvent): Shortcut | undefined {
  const { ctrlKey, metaKey, shiftKey, altKey, key, code } = event;
  if (altKey || !(ctrlKey || metaKey)) return undefined;
  // Two are also had without Shift: Ctrl+, and ⌘+K.
  if (!shiftKey) return key === "," ? "list" : metaKey && key === "k" ? "palette" : undefined;
  const pressed =
    { BracketLeft: "[", BracketRight: "]" }[code] ?? (key.length === 1 ? key.toUpperCase() : key);
  return (Object.keys(KEYS) as Shortcut[]).find((name) => KEYS[name] === pressed);
}

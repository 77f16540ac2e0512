// The few keys that a terminal in a browser must treat itself.

import type { Terminal } from "@xterm/xterm";

/** False keeps the key from xterm.js. */
export function handleKey(terminal: Terminal, event: KeyboardEvent): boolean {
  const { ctrlKey, shiftKey, altKey, metaKey, code } = event;
  const isDown = event.type === "keydown";
  if (!shiftKey || altKey || metaKey || event.isComposing) return true;
  // The browser goes on to paste.
  if (ctrlKey && code === "KeyV") return false;
  if (ctrlKey && code === "KeyC") {
    // The clipboard's own API is missing on a page that is served over plain HTTP.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    if (isDown) document.execCommand("copy");
  } else if (!ctrlKey && event.key === "Enter") {
    // Agents take Ctrl-J for a new line, and to a shell it is Enter.
    if (isDown) terminal.input("\n");
  } else {
    return true;
  }
  event.preventDefault();
  return false;
}

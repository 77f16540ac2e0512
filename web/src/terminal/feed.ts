// Hands output to xterm.js a slice at a time, so that a flood in one pane does not hold up typing in another.

import type { Terminal } from "@xterm/xterm";

const SLICE_BYTES = 32 << 10;
/** More than this waiting is a flood. */
const FLOOD_BYTES = 128 << 10;
/** For this long after a key elsewhere, a flood is drawn one slice to each pause. */
const TYPING_MS = 1_000;
const PAUSE_MS = 250;

export class Feed {
  /** Bytes, and what is to be done between them. The server bounds how much is sent ahead. */
  private readonly queue: (Uint8Array | (() => void))[] = [];
  private waiting = 0;
  private isBusy = false;
  private keyAt = -Infinity;

  constructor(private readonly terminal: Terminal) {
    addEventListener("keydown", this.noteKey, true);
  }

  write(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += SLICE_BYTES)
      this.queue.push(bytes.subarray(at, at + SLICE_BYTES));
    this.waiting += bytes.length;
    this.pump();
  }

  /** Runs once all that came before has been parsed. */
  after(action: () => void): void {
    this.queue.push(action);
    this.pump();
  }

  close(): void {
    removeEventListener("keydown", this.noteKey, true);
    this.queue.length = 0;
  }

  private pump(): void {
    while (!this.isBusy) {
      const next = this.queue.shift();
      if (!next) return;
      if (typeof next === "function") next();
      else this.parse(next);
    }
  }

  private parse(bytes: Uint8Array): void {
    const resume = (): void => {
      this.isBusy = false;
      this.pump();
    };
    this.isBusy = true;
    this.terminal.write(bytes, () => {
      this.waiting -= bytes.length;
      if (this.waiting > FLOOD_BYTES && performance.now() - this.keyAt < TYPING_MS)
        setTimeout(resume, PAUSE_MS);
      else resume();
    });
  }

  private readonly noteKey = ({ target }: KeyboardEvent): void => {
    this.keyAt = target === this.terminal.textarea ? -Infinity : performance.now();
  };
}

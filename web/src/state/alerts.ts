// Gets the person's attention for a new call: a tone, a flashing title, and a notification.

import type { Call } from "../protocol";
import { nameOf } from "../views/labels";
import { findBlock } from "./roster";
import type { Session } from "./session";

const FLASH_MS = 1_000;
/** Calls that come together share one tone. */
const QUIET_MS = 1_500;

export class Alerts {
  private known: Set<string> | null = null;
  private readonly notifications = new Map<string, Notification>();
  private flashing: number | undefined;
  private audio: AudioContext | null = null;
  private rangAt = -Infinity;

  constructor(
    private readonly session: Session,
    until: AbortSignal,
  ) {
    // Following the list, and not its events, also tells of what came while the connection was down.
    session.roster.state.watch((roster) => roster && this.follow(roster.calls));
    addEventListener("focus", () => this.stopFlashing(), { signal: until });
    until.addEventListener("abort", () => this.follow([]));
  }

  private follow(calls: Call[]): void {
    const { windowId, preferences } = this.session;
    const known = this.known;
    this.known = new Set(calls.map(({ key }) => key));
    for (const [key, notification] of this.notifications) {
      if (!this.known.has(key) && this.notifications.delete(key)) notification.close();
    }
    if (calls.length === 0 || this.flashing === undefined) this.stopFlashing();
    const isMine = ({ window_ids: ids }: Call): boolean => ids.length === 0 || ids.includes(windowId);
    const fresh = calls.filter((call) => known && !known.has(call.key) && isMine(call));
    if (fresh.length === 0) return;
    if (!document.hasFocus()) this.flash();
    if (preferences.alerts.value === "muted") return;
    this.ring();
    if (!document.hasFocus()) for (const call of fresh) this.notify(call);
  }

  private title(): string {
    return this.known?.size ? `(${this.known.size}) troupe` : "troupe";
  }

  private flash(): void {
    const turn = (): void => {
      document.title = document.title.startsWith("●") ? this.title() : "● Waiting for you";
    };
    if (this.flashing === undefined) turn();
    this.flashing ??= setInterval(turn, FLASH_MS);
  }

  private stopFlashing(): void {
    clearInterval(this.flashing);
    this.flashing = undefined;
    document.title = this.title();
  }

  private ring(): void {
    // A browser plays nothing on a page that nobody has touched, and would play it late.
    if (!navigator.userActivation.hasBeenActive || performance.now() - this.rangAt < QUIET_MS) return;
    this.rangAt = performance.now();
    const audio = (this.audio ??= new AudioContext());
    [660, 880].forEach((frequency, step) => {
      const at = audio.currentTime + step * 0.12;
      const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio, { gain: 0 })];
      volume.gain.setValueAtTime(0.12, at).exponentialRampToValueAtTime(0.001, at + 0.35);
      tone.connect(volume).connect(audio.destination);
      tone.start(at);
      tone.stop(at + 0.35);
    });
  }

  private notify(call: Call): void {
    const roster = this.session.roster.state.value;
    const asker = roster ? findBlock(roster, call.block_id) : undefined;
    try {
      if (Notification.permission !== "granted") return;
      const options = { body: call.text, tag: call.key, icon: "/assets/icon.svg" };
      const notification = new Notification(`${asker ? nameOf(asker) : "troupe"} needs you`, options);
      notification.onclick = () => {
        window.focus();
        if (asker) this.session.view.show(asker.blockid);
      };
      this.notifications.set(call.key, notification);
    } catch {
      // Phones have none for a page.
    }
  }
}

// Keeps a copy of some of the server's state: reads it whole, then follows its events.
//
// It reads afresh after every reconnection and every gap. Events that arrive during a read are applied
// after it, so a source's `apply` must be harmless for an event that the read already shows.

import { useLayoutEffect, useMemo } from "preact/hooks";
import { reasonOf, type Client } from "../net/client";
import type { EventFrame, Subscription } from "../protocol";
import { Store } from "./store";

/** Events held during one read. Beyond this they are dropped and the read starts again. */
const MOST_HELD_EVENTS = 10_000;
const RETRY_MS = 1_000;

export interface Source<T> {
  subscriptions: Subscription[];
  /** For events that come by the thousand: those of this long are applied together, and drawn once. */
  gatherMs?: number;
  read(client: Client): Promise<T>;
  /** Gets every event of the connection, and returns `state` itself for those that are not its own. */
  apply(state: T, event: EventFrame): T;
}

export class Mirror<T> {
  /** Null until the first read. While the server is away it keeps what was last true. */
  readonly state = new Store<T | null>(null);
  /** Why the last read failed, until one succeeds. */
  readonly failure = new Store<string | null>(null);
  /** The events since the read in flight began. */
  private held: EventFrame[] | null = null;
  private gathered: EventFrame[] = [];
  private retry: number | undefined;

  constructor(
    private readonly client: Client,
    private readonly source: Source<T>,
  ) {}

  /** Returns the function that stops it. */
  start(): () => void {
    const stopListening = this.client.listen((event) => this.receive(event));
    const stopWatching = this.client.link.watch((link) => {
      if (link === "open") void this.refresh();
      else this.abandonRead();
    });
    return () => {
      stopListening();
      stopWatching();
      this.abandonRead();
      // This fails only when the connection is gone, and its subscriptions with it.
      this.client.want(this.source.subscriptions, false).catch(() => undefined);
    };
  }

  private receive(event: EventFrame): void {
    if (event.event === "gap" || this.held?.length === MOST_HELD_EVENTS) void this.refresh();
    else if (this.held) this.held.push(event);
    else if (!this.source.gatherMs) this.apply([event]);
    else if (this.gathered.push(event) === 1)
      setTimeout(() => this.apply(this.gathered.splice(0)), this.source.gatherMs);
  }

  private apply(events: EventFrame[], state = this.state.value): void {
    if (state !== null)
      this.state.set(events.reduce<T>((next, event) => this.source.apply(next, event), state));
  }

  private async refresh(): Promise<void> {
    this.abandonRead();
    const held: EventFrame[] = [];
    this.held = held;
    try {
      await this.client.want(this.source.subscriptions, true);
      const state: T = await this.source.read(this.client);
      if (this.held !== held) return;
      this.held = null;
      this.failure.set(null);
      this.apply(held, state);
    } catch (error) {
      if (this.held !== held) return;
      this.failure.set(reasonOf(error));
      this.retry = setTimeout(() => void this.refresh(), RETRY_MS);
    }
  }

  private abandonRead(): void {
    clearTimeout(this.retry);
    this.held = null;
    this.gathered = [];
  }
}

/** Mirrors for as long as its component is drawn and `isOn`. `key` stands for the source. */
export function useMirror<T>(client: Client, key: string, source: () => Source<T>, isOn = true): Mirror<T> {
  const mirror = useMemo(() => new Mirror(client, source()), [client, key]);
  useLayoutEffect(() => (isOn ? mirror.start() : undefined), [mirror, isOn]);
  return mirror;
}

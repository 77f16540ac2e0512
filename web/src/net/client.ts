// The `/ws` connection: typed requests, and the events that come between their answers.

import type { EventFrame, Methods, PageWindow, ResponseFrame, Subscription } from "../protocol";
import { Store } from "../state/store";
import { Socket } from "./socket";

type Requests = Methods &
  Record<"eventsub" | "eventunsub", { params: Subscription; result: unknown }> &
  Record<"window.show", { params: PageWindow; result: unknown }>;

export type Link = "connecting" | "open" | "reconnecting";

/** The server's own limit on requests in flight. */
const MOST_REQUESTS = 256;
/** Under the minute after which proxies drop a quiet socket. */
const PULSE_MS = 25_000;
const SILENCE_MS = 8_000;

export class Client {
  readonly link = new Store<Link>("connecting");
  /** What each check of the connection finds. Other sockets follow it. */
  readonly pulse = new Store({ isAlive: true });
  private readonly socket: Socket;
  private readonly wanted = new Set<Subscription>();
  private readonly timer = setInterval(() => this.check(), PULSE_MS);
  private framesHeard = 0;
  private readonly listeners = new Set<(event: EventFrame) => void>();
  private readonly pending = new Map<number, (response: ResponseFrame) => void>();
  private nextId = 1;

  /** `onLost` is called whenever a connection ends or an attempt fails. */
  constructor(token: string, onLost: () => void) {
    this.socket = new Socket(token, {
      path: () => "/ws",
      opened: () => this.link.set("open"),
      received: (frame) => {
        this.framesHeard++;
        if (typeof frame === "string") this.receive(JSON.parse(frame) as EventFrame | ResponseFrame);
      },
      lost: () => {
        this.link.set("reconnecting");
        const message = "The connection was lost before the server answered.";
        for (const id of this.pending.keys()) this.receive({ id, error: { code: "unavailable", message } });
        onLost();
      },
    });
    this.socket.connect();
    addEventListener("online", this.check);
    document.addEventListener("visibilitychange", this.check);
  }

  /** A request is never sent twice, nor kept for a later connection. */
  request<M extends keyof Requests>(
    method: M,
    params: Requests[M]["params"],
  ): Promise<Requests[M]["result"]> {
    return new Promise((resolve, reject) => {
      const id = this.nextId++;
      if (this.pending.size >= MOST_REQUESTS) {
        reject(new Error("Too many requests are waiting for the server."));
      } else if (!this.socket.send(JSON.stringify({ id, method, params }))) {
        reject(new Error("Not connected to the server."));
      } else {
        this.pending.set(id, (response) => {
          if ("error" in response) reject(new Error(response.error.message));
          else resolve(response.result);
        });
      }
    });
  }

  /** Returns the function that stops listening. */
  listen(listener: (event: EventFrame) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** The server keeps one subscription to each event, so this sends the sum of all who want it. */
  want(subscriptions: Subscription[], isWanted: boolean): Promise<unknown> {
    for (const one of subscriptions) {
      if (isWanted) this.wanted.add(one);
      else this.wanted.delete(one);
    }
    const tell = ({ event }: Subscription): Promise<unknown> => {
      const all = [...this.wanted].filter((other) => other.event === event);
      if (all.length === 0) return this.request("eventunsub", { event });
      const allscopes = all.some((other) => other.allscopes);
      return this.request("eventsub", {
        event,
        allscopes,
        scopes: all.flatMap((other) => other.scopes ?? []),
      });
    };
    return Promise.all(subscriptions.map(tell));
  }

  close(): void {
    clearInterval(this.timer);
    removeEventListener("online", this.check);
    document.removeEventListener("visibilitychange", this.check);
    this.socket.close();
  }

  /** A phone that wakes, or changes its network, has a socket that only seems open. */
  private readonly check = (): void => {
    if (this.link.value !== "open") return;
    const before = this.framesHeard;
    this.request("server.status", {}).catch(() => undefined);
    setTimeout(() => {
      if (this.link.value !== "open") return;
      const isAlive = this.framesHeard > before;
      if (!isAlive) this.socket.reconnect();
      this.pulse.set({ isAlive });
    }, SILENCE_MS);
  };

  private receive(frame: EventFrame | ResponseFrame): void {
    if ("event" in frame) {
      for (const listener of this.listeners) listener(frame);
    } else if (typeof frame.id === "number") {
      this.pending.get(frame.id)?.(frame);
      this.pending.delete(frame.id);
    }
  }
}

export function reasonOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP from another host. */
export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
}

// The `/ws` connection: typed requests, and the events that come between their answers.

import type { ApiError, ErrorCode, EventFrame, Methods, PageWindow, ResponseFrame, Subscription } from "../protocol";
import { Store } from "../state/store";
import { Socket } from "./socket";

type Requests = Methods &
  Record<"eventsub" | "eventunsub", { params: Subscription; result: unknown }> &
  Record<"window.show", { params: PageWindow; result: unknown }>;

export type Link = "connecting" | "open" | "reconnecting";

export class RequestError extends Error {
  readonly code: ErrorCode;

  constructor(error: ApiError) {
    super(error.message);
    this.code = error.code;
  }
}

/** The server's own limit on requests in flight. */
const MOST_REQUESTS = 256;

export class Client {
  readonly link = new Store<Link>("connecting");
  private readonly socket: Socket;
  private readonly listeners = new Set<(event: EventFrame) => void>();
  private readonly pending = new Map<number, (response: ResponseFrame) => void>();
  private nextId = 1;

  /** `onLost` is called whenever a connection ends or an attempt fails. */
  constructor(token: string, onLost: () => void) {
    this.socket = new Socket(token, {
      path: () => "/ws",
      opened: () => this.link.set("open"),
      received: (frame) => {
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
  }

  /** Rejects with a `RequestError`. A request is never sent twice, nor kept for a later connection. */
  request<M extends keyof Requests>(
    method: M,
    params: Requests[M]["params"],
  ): Promise<Requests[M]["result"]> {
    return new Promise((resolve, reject) => {
      const id = this.nextId++;
      if (this.pending.size >= MOST_REQUESTS) {
        reject(new RequestError({ code: "busy", message: "Too many requests are waiting for the server." }));
      } else if (!this.socket.send(JSON.stringify({ id, method, params }))) {
        reject(new RequestError({ code: "unavailable", message: "Not connected to the server." }));
      } else {
        this.pending.set(id, (response) => {
          if ("error" in response) reject(new RequestError(response.error));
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

  close(): void {
    this.socket.close();
  }

  private receive(frame: EventFrame | ResponseFrame): void {
    if ("event" in frame) {
      for (const listener of this.listeners) listener(frame);
    } else if (typeof frame.id === "number") {
      this.pending.get(frame.id)?.(frame);
      this.pending.delete(frame.id);
    }
  }
}

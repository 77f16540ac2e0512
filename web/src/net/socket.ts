// A WebSocket to the server that signs in, and reconnects with back-off until it is closed.

import { SUBPROTOCOL, TOKEN_SUBPROTOCOL_PREFIX } from "../protocol";

const FIRST_RETRY_MS = 150;
const LONGEST_RETRY_MS = 5_000;
/** A connection that lasts this long was a success, so the back-off starts again. */
const STEADY_MS = 2_000;

interface SocketHandlers {
  /** The path and query, asked for anew at each attempt. */
  path(): string;
  opened(): void;
  received(frame: string | ArrayBuffer): void;
  /** A connection ended or an attempt failed. Another attempt follows. */
  lost(): void;
}

export class Socket {
  private current: WebSocket | null = null;
  private retryMs = FIRST_RETRY_MS;
  private timer: number | undefined;

  constructor(
    private readonly token: string,
    private readonly handlers: SocketHandlers,
  ) {}

  connect(): void {
    const url = location.origin.replace(/^http/, "ws") + this.handlers.path();
    const socket = new WebSocket(url, [SUBPROTOCOL, TOKEN_SUBPROTOCOL_PREFIX + this.token]);
    let openedAt = Infinity;
    this.current = socket;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      if (this.current !== socket) {
        socket.close();
        return;
      }
      openedAt = performance.now();
      this.handlers.opened();
    };
    socket.onmessage = (message: MessageEvent<string | ArrayBuffer>) => {
      if (this.current === socket) this.handlers.received(message.data);
    };
    socket.onclose = () => {
      if (this.current !== socket) return;
      if (performance.now() - openedAt > STEADY_MS) this.retryMs = FIRST_RETRY_MS;
      this.timer = setTimeout(() => this.connect(), this.retryMs);
      this.retryMs = Math.min(this.retryMs * 2, LONGEST_RETRY_MS);
      this.handlers.lost();
    };
  }

  /** False, and nothing is queued, while there is no connection. */
  send(frame: string | Uint8Array<ArrayBuffer>): boolean {
    if (this.current?.readyState !== WebSocket.OPEN) return false;
    this.current.send(frame);
    return true;
  }

  /** Gives up on a connection that has gone silent, which the browser may take minutes to notice. */
  reconnect(): void {
    // A check that began before `close` may end after it.
    if (!this.current) return;
    this.close();
    this.handlers.lost();
    this.connect();
  }

  close(): void {
    clearTimeout(this.timer);
    // Closing during the handshake logs an error, so such a socket closes itself once it opens.
    if (this.current?.readyState === WebSocket.OPEN) this.current.close();
    this.current = null;
  }
}

// Joins an xterm.js terminal to a block: bytes both ways, flow control, the size and the lease.

import type { Terminal } from "@xterm/xterm";
import type { Link } from "../net/client";
import { Socket } from "../net/socket";
import type { ApiError, AttachControl, AttachNotice, BlockId, TermSize } from "../protocol";
import { Store } from "../state/store";
import { Feed } from "./feed";

/** Well under the 1 MiB that the server sends unacknowledged, so a remainder never stalls it. */
const ACK_BYTES = 64 << 10;
/** A paste goes in frames of this size, far below the server's limit on one. */
const INPUT_FRAME_BYTES = 64 << 10;
/** What is typed while a pane first connects. After a loss nothing is kept: the screen may have changed. */
const MOST_EARLY_BYTES = 4 << 10;

/** What belongs to one connection. xterm.js may still be drawing its bytes when the next one opens. */
interface Connection {
  painted: boolean;
  unacknowledged: number;
  /** Whether the server knows this client's size, to go back to when it types. */
  sized: boolean;
}

/** An agent's hold on the input. It is `refused` once it has cost this client some keys. */
export type Lease = "free" | "held" | "refused";

export class Attachment {
  readonly link = new Store<Link>("connecting");
  readonly lease = new Store<Lease>("free");
  private readonly socket: Socket;
  private readonly feed: Feed;
  private connection: Connection = { painted: false, unacknowledged: 0, sized: false };
  /** The pane's size when the server last heard of it. */
  private announced: TermSize | null = null;
  private early: number[] = [];

  constructor(
    private readonly terminal: Terminal,
    token: string,
    blockid: BlockId,
    /** Null for a client that leaves the size alone. */
    private size: TermSize | null,
    private readonly onRefusal: (message: string) => void,
  ) {
    this.feed = new Feed(terminal);
    let offered: TermSize | null = null;
    this.socket = new Socket(token, {
      path: () => {
        // A forgotten tab that reconnects must not take the size from whoever is typing.
        offered = this.announced === this.size ? null : this.size;
        const size = offered ? `&rows=${offered.rows}&cols=${offered.cols}` : "";
        return `/api/v1/blocks/${blockid}/attach?ack=true${size}`;
      },
      opened: () => {
        this.connection = { painted: false, unacknowledged: 0, sized: offered !== null };
        this.announced = offered ?? this.announced;
        if (this.announced !== this.size) this.announceSize();
        this.link.set("open");
        this.type(Uint8Array.from(this.early.splice(0)));
      },
      received: (frame) => {
        if (typeof frame === "string") this.notice(JSON.parse(frame) as AttachNotice);
        else this.draw(new Uint8Array(frame));
      },
      lost: () => {
        this.early = [];
        // The next connection is told only of a lease that is held.
        this.lease.set("free");
        this.link.set("reconnecting");
      },
    });
    terminal.onData((text) => this.type(new TextEncoder().encode(text)));
    terminal.onBinary((text) => this.type(Uint8Array.from(text, (byte) => byte.charCodeAt(0))));
    this.socket.connect();
  }

  /** Asks for the size that fits the pane. The terminal changes when the server says so. */
  fit(size: TermSize): void {
    if (!this.size || (size.rows === this.size.rows && size.cols === this.size.cols)) return;
    this.size = size;
    this.announceSize();
  }

  /** Breaks an agent's lease, so that the next keys go to the terminal. */
  takeOver(): void {
    this.control({ takeover: {} });
    this.terminal.focus();
  }

  /** Follows the check of the main socket. The frame keeps a proxy from dropping this one. */
  pulse(isAlive: boolean): void {
    if (isAlive) this.control({ ack: 0 });
    else this.socket.reconnect();
  }

  close(): void {
    this.feed.close();
    this.socket.close();
  }

  private type(bytes: Uint8Array<ArrayBuffer>): void {
    if (this.link.value === "connecting") {
      if (this.early.length + bytes.length <= MOST_EARLY_BYTES) this.early.push(...bytes);
      return;
    }
    for (let start = 0; start < bytes.length; start += INPUT_FRAME_BYTES) {
      if (!this.connection.sized) this.announceSize();
      this.socket.send(bytes.subarray(start, start + INPUT_FRAME_BYTES));
    }
  }

  private draw(bytes: Uint8Array): void {
    const connection = this.connection;
    // The first repaint brings history, which the scrollback may hold from the last connection.
    if (!connection.painted) this.feed.after(() => this.terminal.reset());
    connection.painted = true;
    this.feed.write(bytes);
    this.feed.after(() => {
      connection.unacknowledged += bytes.length;
      if (connection !== this.connection || connection.unacknowledged < ACK_BYTES) return;
      this.control({ ack: connection.unacknowledged });
      connection.unacknowledged = 0;
    });
  }

  /** An exit needs nothing here: the block's status shows it. */
  private notice(notice: AttachNotice): void {
    if ("resize" in notice)
      this.feed.after(() => this.terminal.resize(notice.resize.cols, notice.resize.rows));
    else if ("closed" in notice) this.close();
    else if ("lease" in notice) this.lease.set(notice.lease.held ? "held" : "free");
    else if ("error" in notice) this.refused(notice.error);
  }

  private refused({ code, message }: ApiError): void {
    if (code === "leased" && this.lease.value !== "free") this.lease.set("refused");
    else this.onRefusal(message);
  }

  private announceSize(): void {
    if (!this.size || !this.control({ resize: this.size })) return;
    this.announced = this.size;
    this.connection.sized = true;
  }

  private control(frame: AttachControl): boolean {
    return this.socket.send(JSON.stringify(frame));
  }
}

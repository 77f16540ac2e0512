// What a signed-in page holds: its connection, the roster, and which block it shows.

import type { Auth, Credentials } from "../net/auth";
import { Client } from "../net/client";
import type { BlockId } from "../protocol";
import { Mirror } from "./mirror";
import { randomId } from "./outbox";
import { outline } from "./outline";
import { findBlock, rosterSource, type Roster } from "./roster";
import { readSaved, save } from "./saved";
import { Store } from "./store";

const SHOWN_KEY = "troupe.shown";

/** A new shell's size until its pane attaches and gives it the real one. */
const OPENING_SIZE = { rows: 24, cols: 80 };

export class Session {
  readonly client: Client;
  readonly roster: Mirror<Roster>;
  /** Null only when there is no block. It stays put when the list reorders. */
  readonly shown = new Store<BlockId | null>(null);
  /** Why the person's last action failed. */
  readonly failure = new Store<string | null>(null);
  /** The block last chosen, which may not be listed yet. */
  private wanted: BlockId = readSaved("sessionStorage", SHOWN_KEY);
  private readonly windowId = randomId();
  private readonly stopRoster: () => void;

  constructor(
    auth: Auth,
    readonly credentials: Credentials,
  ) {
    this.client = new Client(credentials.token, () => void auth.verify(credentials));
    this.roster = new Mirror(this.client, rosterSource);
    this.stopRoster = this.roster.start();
    this.client.link.watch(() => this.tellWhatIsShown());
    this.shown.watch(() => this.tellWhatIsShown());
    let arriving = credentials.fresh;
    this.roster.state.watch((roster) => {
      if (!roster) return;
      if (arriving && roster.blocks.length === 0) void this.openShell();
      arriving = false;
      this.settleShown();
    });
  }

  show(id: BlockId): void {
    this.wanted = id;
    this.settleShown();
  }

  openShell(): Promise<boolean> {
    const opening = this.client.request("block.open", {
      meta: { controller: "shell" },
      termsize: OPENING_SIZE,
    });
    return this.attempt(opening.then((block) => this.show(block.blockid)));
  }

  /** Waits for something that the person asked for, and tells them if it fails. True if it worked. */
  async attempt(action: Promise<unknown>): Promise<boolean> {
    this.failure.set(null);
    try {
      await action;
      return true;
    } catch (error) {
      this.failure.set(error instanceof Error ? error.message : String(error));
      return false;
    }
  }

  close(): void {
    this.stopRoster();
    this.client.close();
  }

  /** The server names this window in that block's calls, and alerts by other means only while none is open. */
  private tellWhatIsShown(): void {
    if (this.client.link.value !== "open") return;
    const shown = this.shown.value === null ? [] : [this.shown.value];
    // This fails only with the connection, and the next one tells it again.
    this.client.request("window.show", { window_id: this.windowId, block_ids: shown }).catch(() => undefined);
  }

  private settleShown(): void {
    const roster = this.roster.state.value;
    if (!roster) return;
    const block =
      findBlock(roster, this.wanted) ??
      findBlock(roster, this.shown.value) ??
      outline(roster)[0]?.families[0]?.block;
    const id = block?.blockid ?? null;
    if (id !== this.shown.value) save("sessionStorage", SHOWN_KEY, id ?? "");
    this.shown.set(id);
  }
}

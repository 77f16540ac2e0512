// What a signed-in page holds: its connection, its copies of the server's state, and what it shows.

import type { Auth, Credentials } from "../net/auth";
import { Client, randomId, reasonOf } from "../net/client";
import type { Block, BlockId, Browser, Pending, Place } from "../protocol";
import { Alerts } from "./alerts";
import { Device } from "./device";
import { placed, type Side } from "./layout";
import { messageSource } from "./messages";
import { Mirror } from "./mirror";
import { followPlaces } from "./places";
import type { Preferences } from "./preferences";
import { findBlock, rosterSource, type Roster } from "./roster";
import { prune, readSaved, save } from "./saved";
import { Store } from "./store";
import { View, type Destination } from "./view";

export const DRAFT_PREFIX = "troupe.draft.";
/** Holds `<request id> <block id> <message>` until the server answers. */
const UNCONFIRMED_KEY = "troupe.unconfirmed";

/** A new terminal's size until its pane attaches and gives it the real one. A phone's pane never does. */
const OPENING_SIZE = { rows: 24, cols: 80 };
const PHONE_SIZE = { rows: 36, cols: 50 };

export class Session {
  readonly client: Client;
  readonly roster: Mirror<Roster>;
  readonly messages: Mirror<Pending[]>;
  readonly places: Store<Map<BlockId, Place>>;
  readonly view: View;
  readonly device: Device;
  readonly windowId = randomId();
  /** This browser, as the server knows it. */
  readonly browser = new Store<Browser | null>(null);
  /** Why the person's last action failed. */
  readonly failure = new Store<string | null>(null);
  /** The server has a newer page than this. */
  readonly isOutdated = new Store(false);
  private readonly ending = new AbortController();
  private pageTag: string | null = null;

  constructor(
    auth: Auth,
    readonly credentials: Credentials,
    readonly preferences: Preferences,
  ) {
    const { signal } = this.ending;
    this.client = new Client(credentials.token, () => void auth.verify(credentials));
    this.device = new Device(signal);
    this.roster = new Mirror(this.client, rosterSource);
    this.messages = new Mirror(this.client, messageSource);
    this.places = followPlaces(this.client, this.roster.state);
    this.view = new View(this.roster.state);
    this.client.link.watch((link) => link === "open" && this.greet());
    for (const stop of [this.roster.start(), this.messages.start()]) signal.addEventListener("abort", stop);
    for (const store of [this.client.link, this.view.visible, this.device.isVisible]) {
      store.watch(() => this.tellWhatIsShown());
    }
    new Alerts(this, signal);
    const stopWaiting = this.roster.state.watch((roster) => {
      if (!roster) return;
      stopWaiting();
      const exists = (id: string): boolean =>
        !!findBlock(roster, id) || roster.calls.some(({ key }) => key === id);
      prune("localStorage", DRAFT_PREFIX, exists);
      if (credentials.fresh && roster.blocks.length === 0 && !this.isReadOnly)
        void this.attempt(this.openShell());
    });
  }

  get isReadOnly(): boolean {
    return this.browser.value?.read_only ?? false;
  }

  openShell(): Promise<Block> {
    return this.open({ controller: "shell" });
  }

  async open(meta: Record<string, unknown>, name?: string, to?: Destination): Promise<Block> {
    const termsize = this.device.isPhone.value ? PHONE_SIZE : OPENING_SIZE;
    return this.reveal(await this.client.request("block.open", { name, meta, termsize }), to);
  }

  /** Puts a block that has just been opened in its place, and shows it. */
  async reveal(block: Block, to?: Destination): Promise<Block> {
    // The block is open whether or not this works, and must not be opened again.
    if (to)
      await this.attempt(
        "tab" in to ? this.move(block.blockid, to.tab) : this.place(block.blockid, to.beside, to.side),
      );
    this.view.show(block.blockid);
    return block;
  }

  /** A `tab` of null opens a new one, and "" takes the block out of its tab. */
  async move(blockid: BlockId, tab: string | null): Promise<Block> {
    return this.client.request("block.update", {
      blockid,
      tab: tab ?? (await this.client.request("tab.open", {})).tabid,
    });
  }

  /** A target that is in no tab gets one. */
  async place(block: BlockId, target: BlockId, side: Side): Promise<void> {
    const { tabid } = await this.client.request("block.get", { blockid: target });
    const tab = await (tabid
      ? this.client.request("tab.get", { tab: tabid })
      : this.client.request("tab.open", {}));
    const layout = placed(tab.layout ?? { block: target }, block, target, side) ?? undefined;
    await this.client.request("tab.update", { tab: tab.tabid, layout });
    this.view.zoom.set("out");
  }

  /** A send that got no answer may be stored. Sending its text again reuses its id, and so is harmless. */
  async send(blockid: BlockId, message: string): Promise<void> {
    const [, lastId, lastSend] = /^(\w+) (.*)$/s.exec(readSaved("sessionStorage", UNCONFIRMED_KEY)) ?? [];
    const send = `${blockid} ${message}`;
    const id = lastId && lastSend === send ? lastId : randomId();
    save("sessionStorage", UNCONFIRMED_KEY, `${id} ${send}`);
    const receipt = await this.client.request("agent.send", {
      address: `block:${blockid}`,
      message,
      request_id: id,
    });
    save("sessionStorage", UNCONFIRMED_KEY, "");
    if (receipt.state === "failed") throw new Error(receipt.reason);
  }

  /** Waits for something that the person asked for, and tells them if it fails. True if it worked. */
  async attempt(action: Promise<unknown>): Promise<boolean> {
    this.failure.set(null);
    try {
      await action;
      return true;
    } catch (error) {
      this.failure.set(reasonOf(error));
      return false;
    }
  }

  close(): void {
    this.ending.abort();
    this.client.close();
  }

  /** Asks who this browser is, and whether the page is current. After a failure, the next connection asks. */
  private greet(): void {
    const compare = ({ ok, headers }: Response): void => {
      if (ok) this.isOutdated.set((this.pageTag ??= headers.get("ETag")) !== headers.get("ETag"));
    };
    this.client.request("server.status", {}).then(({ browser }) => this.browser.set(browser), ignore);
    fetch("/", { method: "HEAD" }).then(compare, ignore);
  }

  /** The server names this window in those blocks' calls, and counts what they finish as seen. */
  private tellWhatIsShown(): void {
    if (this.client.link.value !== "open") return;
    const shown = this.device.isVisible.value ? this.view.visible.value : [];
    this.client.request("window.show", { window_id: this.windowId, block_ids: shown }).catch(ignore);
  }
}

function ignore(): undefined {
  return undefined;
}

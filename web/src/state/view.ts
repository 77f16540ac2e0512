// What this window shows. A reload restores it.

import type { Block, BlockId } from "../protocol";
import type { Side } from "./layout";
import { outline } from "./outline";
import { findBlock, type Roster } from "./roster";
import { readSaved, save, savedChoice } from "./saved";
import { Store } from "./store";

const SHOWN_KEY = "troupe.shown";

/** Where a new block goes: in a tab, which may be new, or beside another. */
export type Destination = { tab: string | null } | { beside: BlockId; side: Side };

export type Kind = "agent" | "shell" | "command" | "page";

type Overlay =
  | { is: "launcher"; kind: Kind; to?: Destination }
  | { is: "palette"; about?: Block }
  | { is: "devices" }
  | { is: "confirm"; title: string; text: string; verb?: string; act: () => Promise<unknown> }
  | { is: "text"; title: string; initial: string; verb?: string; act: (text: string) => Promise<unknown> };

export class View {
  /** The pane that has the keys. Null only when there is no block. It stays put when the list reorders. */
  readonly shown = new Store<BlockId | null>(null);
  /** That and the panes beside it. */
  readonly visible = new Store<BlockId[]>([]);
  readonly page = savedChoice("sessionStorage", "troupe.page", ["panes", "messages", "system"]);
  readonly zoom = savedChoice("sessionStorage", "troupe.zoom", ["out", "in"]);
  /** A phone shows one of these at a time. */
  readonly half = savedChoice("sessionStorage", "troupe.half", ["main", "sidebar"]);
  /** Each move makes a new object, so that going to the same place again moves the focus back there. */
  readonly focus = new Store<{ on: "list" | "inbox" | "pane" }>({ on: "pane" });
  readonly overlay = new Store<Overlay | null>(null);
  /** The pane that has its search open. */
  readonly finding = new Store<{ in: BlockId } | null>(null);
  /** The block last chosen, which may not be listed yet. */
  private wanted: BlockId = readSaved("sessionStorage", SHOWN_KEY);
  private lastTab: string | null = null;

  constructor(private readonly roster: Store<Roster | null>) {
    roster.watch(() => this.settle());
  }

  show(id: BlockId): void {
    this.select(id);
    this.open("panes");
  }

  /** Without moving the focus. */
  select(id: BlockId): void {
    this.wanted = id;
    this.settle();
  }

  open(page: View["page"]["value"]): void {
    this.page.set(page);
    this.go("pane");
  }

  go(on: View["focus"]["value"]["on"]): void {
    this.half.set(on === "pane" ? "main" : "sidebar");
    this.focus.set({ on });
  }

  private settle(): void {
    const roster = this.roster.value;
    if (!roster) return;
    const block =
      findBlock(roster, this.wanted) ??
      findBlock(roster, this.shown.value) ??
      roster.blocks.find(({ tabid }) => tabid !== null && tabid === this.lastTab) ??
      outline(roster)[0]?.families[0]?.block;
    const id = block?.blockid ?? null;
    this.lastTab = block?.tabid ?? null;
    if (id !== this.shown.value) save("sessionStorage", SHOWN_KEY, id ?? "");
    this.shown.set(id);
  }
}

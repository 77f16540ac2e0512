// Everything that the palette offers. Buttons and shortcuts run some of it too.

import type { Block, Tab } from "../protocol";
import { hasController } from "../state/block";
import { blocksOf, type Side } from "../state/layout";
import { outline } from "../state/outline";
import { findBlock, type Roster } from "../state/roster";
import type { Session } from "../state/session";
import type { Kind, View } from "../state/view";
import { nameOf, programOf } from "./labels";
import type { Shortcut } from "./shortcuts";

export interface Command {
  label: string;
  hint?: string;
  shortcut?: Shortcut;
  allowsReadOnly?: boolean;
  run: () => unknown;
}

export function toggleZoom(view: View): void {
  view.zoom.set(view.zoom.value === "in" ? "out" : "in");
}

export function toggleTheme({ preferences }: Session): void {
  preferences.theme.set(preferences.isDark.value ? "light" : "dark");
}

export function toggleAlerts({ preferences: { alerts } }: Session): void {
  alerts.set(alerts.value === "on" ? "muted" : "on");
}

export function split({ view }: Session, { blockid }: Block, side: Side): void {
  view.overlay.set({ is: "launcher", kind: "shell", to: { beside: blockid, side } });
}

export function closeBlock({ view, client, failure }: Session, block: Block): void {
  const act = async (): Promise<void> =>
    failure.set((await client.request("block.close", { blockid: block.blockid })).kept ?? null);
  view.overlay.set({
    is: "confirm",
    title: `Close ${nameOf(block)}?`,
    text: "Its processes end, and its history is removed.",
    act,
  });
}

export function renameTab({ view, client }: Session, { tabid, name }: Tab): void {
  view.overlay.set({
    is: "text",
    title: "Rename the tab",
    initial: name,
    act: (next) => client.request("tab.update", { tab: tabid, name: next }),
  });
}

export function commandsAbout(session: Session, roster: Roster, block: Block): Command[] {
  const { view, client } = session;
  const { blockid, tabid } = block;
  const rename = (name: string): Promise<Block> => client.request("block.update", { blockid, name });
  const running: Command[] = [
    {
      label: "Find in this pane",
      shortcut: "find",
      allowsReadOnly: true,
      run: () =>
        view.finding.set({
          in: document.activeElement?.closest<HTMLElement>(".drawer")?.dataset.block ?? blockid,
        }),
    },
    { label: "Interrupt", run: () => client.request("block.interrupt", { blockid }) },
    { label: "Restart", run: () => client.request("controllerresync", { blockid, forcerestart: true }) },
  ];
  const others = roster.tabs.filter((tab) => tab.tabid !== tabid);
  return [
    ...(hasController(block) ? running : []),
    { label: "Split right", shortcut: "right", run: () => split(session, block, "right") },
    { label: "Split down", shortcut: "down", run: () => split(session, block, "bottom") },
    { label: "Zoom in or out", shortcut: "zoom", allowsReadOnly: true, run: () => toggleZoom(view) },
    {
      label: "Rename…",
      run: () =>
        view.overlay.set({
          is: "text",
          title: `Rename ${nameOf(block)}`,
          initial: block.name ?? "",
          act: rename,
        }),
    },
    { label: `Close ${nameOf(block)}…`, run: () => closeBlock(session, block) },
    { label: "Move to a new tab", run: () => session.move(blockid, null) },
    ...(tabid ? [{ label: "Take out of its tab", run: () => session.move(blockid, "") }] : []),
    ...others.map((tab) => ({
      label: `Move to the tab ${tab.name}`,
      run: () => session.move(blockid, tab.tabid),
    })),
  ];
}

function commandsAboutTabs(session: Session, { tabs }: Roster): Command[] {
  const { view, client, failure } = session;
  return tabs.flatMap((tab) => {
    const act = async (): Promise<void> => {
      const kept = (await client.request("tab.close", { tab: tab.tabid })).flatMap(
        (closed) => closed.kept ?? [],
      );
      failure.set(kept.join("\n") || null);
    };
    const count = blocksOf(tab.layout).length;
    const text = count === 1 ? "Its block closes with it." : `Its ${count} blocks close with it.`;
    return [
      { label: `Rename the tab ${tab.name}…`, run: () => renameTab(session, tab) },
      {
        label: `Close the tab ${tab.name}…`,
        run: () => view.overlay.set({ is: "confirm", title: `Close ${tab.name}?`, text, act }),
      },
    ];
  });
}

export function allCommands(session: Session, roster: Roster): Command[] {
  const { view, preferences } = session;
  const blocks = outline(roster).flatMap(({ families }) => families.map(({ block }) => block));
  const shown = findBlock(roster, view.shown.value);
  const step = (by: number): void => {
    const next = blocks.at((blocks.findIndex((block) => block === shown) + by) % blocks.length);
    if (next) view.show(next.blockid);
  };
  const launch = (kind: Kind) => (): void => view.overlay.set({ is: "launcher", kind });
  const hasReader = preferences.reader.value === "on";
  const looking: Command[] = [
    { label: "Answer what is waiting", shortcut: "inbox", run: () => view.go("inbox") },
    { label: "Go to the list", shortcut: "list", run: () => view.go("list") },
    { label: "Next block", shortcut: "next", run: () => step(1) },
    { label: "Previous block", shortcut: "previous", run: () => step(-1) },
    { label: "Show commands", shortcut: "palette", run: () => view.overlay.set({ is: "palette" }) },
    { label: "Messages and the audit log", run: () => view.open("messages") },
    { label: "System: actors, CPU and memory", run: () => view.open("system") },
    {
      label: preferences.alerts.value === "on" ? "Mute alerts" : "Unmute alerts",
      run: () => toggleAlerts(session),
    },
    { label: "Allow notifications", run: () => Notification.requestPermission() },
    ...(["light", "dark", "system"] as const).map((theme) => ({
      label: `Theme: ${theme}`,
      run: () => preferences.theme.set(theme),
    })),
    {
      label: `Screen reader in terminals: turn ${hasReader ? "off" : "on"}`,
      run: () => preferences.reader.set(hasReader ? "off" : "on"),
    },
  ];
  const going = blocks.map((block) => ({
    label: nameOf(block),
    hint: `${programOf(block)} · ${block.state}`,
    run: () => view.show(block.blockid),
  }));
  const isOnPanes = shown && view.page.value === "panes";
  return [
    ...going.map((command) => ({ ...command, allowsReadOnly: true })),
    { label: "New agent…", shortcut: "launcher", run: launch("agent") },
    { label: "New shell", run: () => session.openShell() },
    { label: "New command…", run: launch("command") },
    { label: "New web page…", run: launch("page") },
    ...(isOnPanes ? commandsAbout(session, roster, shown) : []),
    ...looking.map((command) => ({ ...command, allowsReadOnly: true })),
    { label: "Pair a device…", run: () => view.overlay.set({ is: "devices" }) },
    ...commandsAboutTabs(session, roster),
  ];
}

export function isAllowed({ isReadOnly }: Session, { allowsReadOnly = false }: Command): boolean {
  return allowsReadOnly || !isReadOnly;
}

export function perform(session: Session, command: Command): void {
  if (isAllowed(session, command)) void session.attempt((async () => await command.run())());
}

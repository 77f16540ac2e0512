// Opens an agent, a shell, a command, a web page or a saved widget.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { metaText } from "../../state/block";
import type { Roster } from "../../state/roster";
import { useRequest } from "../../state/request";
import { useDraft, useSaved } from "../../state/saved";
import type { Session } from "../../state/session";
import type { Destination, Kind } from "../../state/view";
import { Dialog } from "../parts/Dialog";
import { Form } from "./Form";

const KINDS: Readonly<Record<Kind, string>> = {
  agent: "Agent",
  shell: "Shell",
  command: "Command",
  page: "Web page",
};

interface Props {
  session: Session;
  roster: Roster;
  kind: Kind;
  to?: Destination;
}

/** Undefined for a directory on another machine, which begins with its host. */
function localDirectory(cwd?: string): string | undefined {
  return cwd && /^[~/]/.test(cwd) ? cwd : undefined;
}

export function Launcher({ session, roster, kind: first, to }: Props): VNode {
  const { client, view } = session;
  const [kind, setKind] = useState(first);
  const [lastProvider, setProvider] = useSaved("localStorage", "troupe.provider");
  const [prompt, setPrompt] = useDraft("troupe.prompt");
  const providers = useRequest(session, () => client.request("provider.list", {}), []).value ?? [];
  const widgets = useRequest(session, () => client.request("widget.list", {}), []).value ?? [];
  const provider =
    providers.find(({ name }) => name === lastProvider) ??
    providers.find((one) => one.is_installed) ??
    providers[0];
  const places = session.places.value;
  const alike = roster.blocks.filter((block) => metaText(block, "agent:provider") === provider?.name);

  const open = async (field: (name: string) => string): Promise<void> => {
    const given = (name: string): string | undefined => field(name) || undefined;
    const runs = {
      connection: given("host"),
      "cmd:cwd": given("directory"),
      "agent:container_image": given("container") && "",
    };
    const agent = {
      "agent:provider": provider?.name,
      "agent:model": given("model"),
      "agent:worktree": given("worktree") && true,
    };
    const meta = {
      agent: { ...runs, ...agent, controller: given("tui") && "cmd" },
      shell: { ...runs, controller: "shell" },
      command: { ...runs, controller: "cmd", cmd: field("command"), "cmd:shell": true },
      page: { url: field("url") },
    }[kind];
    const tab = field("tab");
    const { blockid } = await session.open(
      meta,
      given("name"),
      to ?? (tab ? { tab: tab === "+" ? null : tab } : undefined),
    );
    if (given("prompt"))
      void session.attempt(session.send(blockid, field("prompt")).then(() => setPrompt("")));
  };
  const openWidget = async (name: string): Promise<void> => {
    view.overlay.set(null);
    await session.reveal(await client.request("widget.open", { name }), to);
  };
  const text = (
    name: string,
    label: string,
    more: Record<string, unknown> = {},
    suggestions: string[] = [],
  ): VNode => (
    <label key={name} class={name}>
      {label}
      <input
        name={name}
        list={`${name}-list`}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        {...more}
      />
      <datalist id={`${name}-list`}>
        {[...new Set(suggestions)].filter(Boolean).map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </label>
  );
  const check = (name: string, label: string, title: string): VNode => (
    <label key={name} class="check" title={title}>
      <input type="checkbox" name={name} /> {label}
    </label>
  );

  return (
    <Dialog view={view} label="Open something" class="launcher">
      <div class="segments" role="group" aria-label="What to open">
        {(Object.keys(KINDS) as Kind[]).map((one) => (
          <button key={one} aria-pressed={one === kind} onClick={() => setKind(one)}>
            {KINDS[one]}
          </button>
        ))}
      </div>
      <Form view={view} verb="Open" act={open}>
        <div class="fields">
          {kind === "agent" && (
            <label key="provider">
              Provider
              <select value={provider?.name} onChange={(event) => setProvider(event.currentTarget.value)}>
                {providers.map(({ name, is_installed: isInstalled }) => (
                  <option key={name} value={name}>
                    {isInstalled ? name : `${name} (not installed)`}
                  </option>
                ))}
              </select>
            </label>
          )}
          {kind === "agent" &&
            text(
              "model",
              "Model",
              { placeholder: "its default" },
              alike.map((block) => metaText(block, "agent:model")),
            )}
          {kind === "command" &&
            text("command", "Command", { required: true, placeholder: "npm run dev", "data-first": true })}
          {kind === "page" &&
            text("url", "Address", {
              required: true,
              type: "url",
              placeholder: "http://localhost:3000",
              "data-first": true,
            })}
          {kind !== "page" &&
            text(
              "directory",
              "Directory",
              {
                defaultValue: localDirectory(places.get(view.shown.value ?? "")?.cwd) ?? "~",
                "data-first": true,
              },
              [...places.values()].map(({ cwd }) => localDirectory(cwd) ?? ""),
            )}
          {kind !== "page" &&
            text(
              "host",
              "Host, over ssh",
              { placeholder: "this machine" },
              roster.blocks.map((block) => metaText(block, "connection")),
            )}
          {text("name", "Name", { placeholder: "optional" })}
          {!to && (
            <label key="tab">
              Tab
              <select name="tab">
                <option value="">None</option>
                {roster.tabs.map(({ tabid, name }) => (
                  <option key={tabid} value={tabid}>
                    {name}
                  </option>
                ))}
                <option value="+">A new one</option>
              </select>
            </label>
          )}
          {kind === "agent" && (
            <label key="prompt" class="prompt">
              First message
              <textarea
                name="prompt"
                value={prompt}
                onInput={(event) => setPrompt(event.currentTarget.value)}
                rows={2}
                placeholder="optional"
              />
            </label>
          )}
        </div>
        <div class="checks">
          {kind === "agent" && check("worktree", "Own worktree", "A git worktree and a branch of its own")}
          {kind !== "page" &&
            check("container", "In a container", "It sees only this directory or its repository")}
          {kind === "agent" &&
            provider?.has_tui &&
            check("tui", "Its own interface", "The agent's terminal interface")}
        </div>
        {kind === "agent" && provider?.caution && <p class="note">{provider.caution}</p>}
        {kind === "agent" && provider?.install && !provider.is_installed && (
          <p class="note">
            Use a container, or install it: <code>{provider.install}</code>
          </p>
        )}
      </Form>
      {widgets.length > 0 && (
        <div class="widgets" role="group" aria-label="Saved widgets">
          <span class="hint">Saved</span>
          {widgets.map(({ name }) => (
            <button key={name} onClick={() => void session.attempt(openWidget(name))}>
              {name}
            </button>
          ))}
        </div>
      )}
    </Dialog>
  );
}

// The box that sends an agent a message, with its model, its permissions and Interrupt.

import type { VNode } from "preact";
import type { Block } from "../../protocol";
import { metaText } from "../../state/block";
import { upload } from "../../state/images";
import type { Session } from "../../state/session";
import { nameOf } from "../labels";
import { TextForm } from "../parts/TextForm";
import { Picture } from "./Picture";

const POLICIES = { ask: "Ask me", allow: "Allow all", deny: "Deny all" };

/** With these the agent acts without asking. One stray letter chooses from a list, so they are confirmed. */
const UNASKED = ["allow", "acceptEdits", "auto", "never", "autoEdit", "auto-edit"];

/** Each agent's own names for its permission modes. */
const MODES: Readonly<Partial<Record<string, string[]>>> = {
  claude: ["plan", "acceptEdits", "auto"],
  "claude-agent-acp": ["plan", "acceptEdits"],
  codex: ["on-request", "never"],
  gemini: ["plan", "autoEdit"],
  qwen: ["plan", "auto-edit"],
};

interface Props {
  session: Session;
  block: Block;
  onSend: () => void;
}

export function Composer({ session, block, onSend }: Props): VNode {
  const { client } = session;
  const { blockid, status } = block;
  const model = metaText(block, "agent:model");
  const mode = metaText(block, "agent:permissionmode");
  const set = (key: string, value: string): Promise<Block> =>
    client.request("block.update", { blockid, meta: { [key]: value || null } });
  const choose = (key: string, select: HTMLSelectElement, before: string): void => {
    const { value, selectedOptions } = select;
    if (!UNASKED.includes(value)) return void session.attempt(set(key, value));
    const title = `Switch ${nameOf(block)} to “${selectedOptions[0]?.text ?? value}”?`;
    select.value = before;
    const text = "It will act without asking you first.";
    session.view.overlay.set({ is: "confirm", title, text, verb: "Switch", act: () => set(key, value) });
  };
  const choice = (label: string, key: string, options: Record<string, string>, fallback = ""): VNode => (
    <select
      aria-label={label}
      title={label}
      value={metaText(block, key) || fallback}
      class={UNASKED.includes(metaText(block, key)) ? "error" : undefined}
      onChange={(event) => choose(key, event.currentTarget, metaText(block, key) || fallback)}
    >
      {Object.entries(options).map(([value, words]) => (
        <option key={value} value={value}>
          {words}
        </option>
      ))}
    </select>
  );
  const modes = [...new Set([...(MODES[metaText(block, "agent:provider")] ?? []), ...(mode ? [mode] : [])])];
  const keep = async (file: File): Promise<string | null> => {
    const kept = upload(client, blockid, file);
    return (await session.attempt(kept)) ? kept : null;
  };
  const chooseModel = (): void =>
    session.view.overlay.set({
      is: "text",
      title: "Model, from the next turn on",
      initial: model,
      act: (name) => set("agent:model", name),
    });
  return (
    <div class="composer column">
      <TextForm
        draftKey={blockid}
        label={`Message ${nameOf(block)}`}
        verb="Send"
        onSubmit={(text) => session.attempt(session.send(blockid, text).then(onSend))}
        images={{ keep, draw: (path) => <Picture session={session} blockid={blockid} path={path} /> }}
      >
        <button type="button" class="quiet model" title="Model" onClick={chooseModel}>
          {model === "" ? "Default model" : model}
        </button>
        {choice("Permissions", "agent:permissions", POLICIES, "ask")}
        {modes.length > 0 &&
          choice("Mode", "agent:permissionmode", {
            "": "Default mode",
            ...Object.fromEntries(modes.map((one) => [one, one])),
          })}
        <span class="gap" />
        {(status.turn_active || block.state === "starting") && (
          <button
            type="button"
            onClick={() => void session.attempt(client.request("block.interrupt", { blockid }))}
          >
            Interrupt
          </button>
        )}
      </TextForm>
    </div>
  );
}

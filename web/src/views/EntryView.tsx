// One transcript entry, as plain text.

import type { VNode } from "preact";
import type { Entry, JsonValue } from "../protocol";
import { senderOf } from "./labels";

/** More than one line of a folded entry can show. */
const GIST_CHARS = 200;

export function EntryView({ entry }: { entry: Entry }): VNode | null {
  switch (entry.type) {
    case "user":
      return (
        <div class="message">
          <span class="sender">{senderOf(entry.from)}</span>
          <p>{entry.text}</p>
        </div>
      );
    case "text":
      return <p class="said">{entry.text}</p>;
    case "thinking":
      return <Fold title="Thinking" body={entry.text} />;
    case "tool_call":
      return <Fold title={entry.name} gist={gistOf(entry.input)} body={pretty(entry.input)} />;
    case "tool_result":
      return <Fold title={entry.is_error ? "Error" : "Output"} body={entry.output} failed={entry.is_error} />;
    case "permission":
      return <Fold title={`Permission: ${entry.answer ?? "cancelled"}`} body={entry.text} />;
    case "system":
      if (entry.raw === undefined) return <p class="note">{entry.text}</p>;
      return <Fold title="System" gist={entry.text} body={pretty(entry.raw)} />;
    case "result":
      // A completed turn's text repeats the entry before it.
      if (entry.error === null) return null;
      if (entry.status === "aborted") return <p class="note">Interrupted: {entry.error}</p>;
      return <p class="note error">The turn failed: {entry.error}</p>;
    case "plan":
      return <Fold title="Plan" body={entry.steps.map((step) => `[${step.is_done ? "x" : " "}] ${step.text}`).join("\n")} />;
    case "install":
      if (entry.state === "failed") return <p class="note error">{entry.name} was not installed</p>;
      return (
        <p class="note">
          {entry.state === "installed" ? `Installed ${entry.name} in ${entry.seconds} s` : `Installing ${entry.name}…`}
        </p>
      );
    case "usage":
      return null;
  }
}

interface FoldProps {
  title: string;
  body: string;
  gist?: string;
  failed?: boolean;
}

function Fold({ title, body, gist = body, failed = false }: FoldProps): VNode {
  return (
    <details class={failed ? "fold error" : "fold"}>
      <summary>
        <strong>{title}</strong> <code>{gist.slice(0, GIST_CHARS)}</code>
      </summary>
      <pre>{body}</pre>
    </details>
  );
}

/** A tool's texts without their keys: its command or its path, as a rule. */
function gistOf(input: JsonValue): string {
  if (input === null || typeof input !== "object") return String(input);
  return Object.values(input)
    .filter((value) => typeof value === "string")
    .join("  ·  ");
}

function pretty(value: JsonValue): string {
  return JSON.stringify(value, null, 2);
}

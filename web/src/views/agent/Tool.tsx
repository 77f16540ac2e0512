// A tool's call with its result. A call that edits a file is shown as a diff.

import type { VNode } from "preact";
import type { Entry, JsonValue } from "../../protocol";
import { textsOf } from "../../state/rows";
import { Diff } from "../parts/Diff";
import { Fold } from "./Fold";

/** A change with more lines begins folded. */
const SHORT_DIFF_LINES = 24;

interface Props {
  call: Extract<Entry, { type: "tool_call" }>;
  result?: Extract<Entry, { type: "tool_result" }>;
  isFound: boolean;
}

export function Tool({ call: { name, input }, result, isFound }: Props): VNode {
  const fields = input && typeof input === "object" && !Array.isArray(input) ? input : {};
  const text = (...keys: string[]): string | undefined =>
    keys.map((key) => fields[key]).find((one) => typeof one === "string");
  const path = text("file_path", "filePath", "path");
  const command = text("command", "cmd");
  const fresh = text("new_string", "newString") ?? (path && text("content"));
  const diff =
    text("diff") ?? (fresh === undefined ? undefined : diffOf(text("old_string", "oldString"), fresh));
  const isShort = diff !== undefined && diff.split("\n").length <= SHORT_DIFF_LINES;
  const gist = command ?? path ?? textsOf(input).join("  ·  ");
  const kind = result ? (result.is_error ? "failed" : "done") : "pending";
  return (
    <Fold
      title={name.replace(/^mcp__(.*?)__/, "$1.")}
      gist={gist}
      opens={isFound || isShort}
      kind={`tool ${kind}`}
    >
      {diff === undefined ? <pre>{command ?? pretty(input)}</pre> : <Diff text={diff} />}
      {result?.output && (diff === undefined || result.is_error || isFound) && (
        <pre class="output">{result.output}</pre>
      )}
    </Fold>
  );
}

/** Lines that are the same at the start or at the end of both are left unmarked. */
function diffOf(old: string | undefined, fresh: string): string {
  const before = linesOf(old ?? "");
  const after = linesOf(fresh);
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return [
    ...before.slice(0, head).map((line) => `  ${line}`),
    ...before.slice(head, before.length - tail).map((line) => `- ${line}`),
    ...after.slice(head, after.length - tail).map((line) => `+ ${line}`),
    ...after.slice(after.length - tail).map((line) => `  ${line}`),
  ].join("\n");
}

function linesOf(text: string): string[] {
  return text ? text.replace(/\n$/, "").split("\n") : [];
}

export function pretty(value: JsonValue): string {
  return JSON.stringify(value, null, 2);
}

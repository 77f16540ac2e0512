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
  const [path, command] = [text("file_path", "filePath", "path"), text("command", "cmd")];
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

/** The lines that both begin and end with are left unmarked. */
function diffOf(old: string | undefined, fresh: string): string {
  const [before, after] = [linesOf(old ?? ""), linesOf(fresh)];
  const shared = (most: number, at: (count: number) => number): number => {
    let count = 0;
    while (count < most && before.at(at(count)) === after.at(at(count))) count++;
    return count;
  };
  const head = before.splice(
    0,
    shared(before.length, (count) => count),
  );
  after.splice(0, head.length);
  const tail = before.splice(before.length - shared(before.length, (count) => -1 - count));
  after.splice(after.length - tail.length);
  const marked = (mark: string, lines: string[]): string[] => lines.map((line) => `${mark} ${line}`);
  return [marked(" ", head), marked("-", before), marked("+", after), marked(" ", tail)].flat().join("\n");
}

function linesOf(text: string): string[] {
  return text ? text.replace(/\n$/, "").split("\n") : [];
}

export function pretty(value: JsonValue): string {
  return JSON.stringify(value, null, 2);
}

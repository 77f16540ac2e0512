// A transcript as it is shown: a tool's call with its result, an install with its end, and the latest plan of a turn.

import type { Entry, JsonValue } from "../protocol";

export interface Row {
  entry: Entry;
  /** The latest later entry of the same tool call, install or plan. */
  sequel?: Entry;
}

export function rowsOf(entries: Entry[]): Row[] {
  const rows: Row[] = [];
  const open = new Map<string, Row>();
  for (const entry of entries) {
    if (entry.type === "result") open.delete("plan");
    if (entry.type === "usage") continue;
    const thread = threadOf(entry);
    const earlier = thread && entry.type !== "tool_call" ? open.get(thread) : undefined;
    if (earlier) {
      earlier.sequel = entry;
    } else {
      const row = { entry };
      // A TodoWrite call is hidden, since its plan comes as an entry of its own.
      if (entry.type !== "tool_call" || entry.name !== "TodoWrite") rows.push(row);
      if (thread) open.set(thread, row);
    }
  }
  return rows;
}

function threadOf(entry: Entry): string | null {
  if (entry.type === "tool_call" || entry.type === "tool_result") return `tool ${entry.id}`;
  if (entry.type === "install") return `install ${entry.install_id}`;
  return entry.type === "plan" ? "plan" : null;
}

/** The texts in a tool's input, without their keys. */
export function textsOf(value: JsonValue): string[] {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap((inner) => textsOf(inner)) : [];
}

function wordsOf(entry: Entry): string[] {
  if (entry.type === "tool_call") return [entry.name, ...textsOf(entry.input)];
  if (entry.type === "tool_result") return [entry.output];
  if (entry.type === "plan") return entry.steps.map(({ text }) => text);
  if (entry.type === "result" || entry.type === "install") return [entry.error ?? ""];
  return entry.type === "usage" ? [] : [entry.text];
}

export function patternOf(query: string, flags = "i"): RegExp {
  return new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags);
}

/** The positions of the rows that contain `query`, in any letter case. */
export function search(rows: Row[], query: string): number[] {
  const pattern = patternOf(query);
  const has = (entry?: Entry): boolean => !!entry && wordsOf(entry).some((words) => pattern.test(words));
  return rows.filter(({ entry, sequel }) => has(entry) || has(sequel)).map(({ entry }) => entry.position);
}

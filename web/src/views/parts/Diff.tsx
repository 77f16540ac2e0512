// Text in which lines that begin with + and - are coloured.

import type { VNode } from "preact";

export function Diff({ text }: { text: string }): VNode {
  const runs: { kind: string; lines: string[] }[] = [];
  for (const line of text.split("\n")) {
    const kind = kindOf(line);
    if (runs.at(-1)?.kind !== kind) runs.push({ kind, lines: [] });
    runs.at(-1)?.lines.push(line);
  }
  return (
    <pre class="diff">
      {runs.map(({ kind, lines }, at) => (
        <span key={at} class={kind}>
          {lines.join("\n")}
          {"\n"}
        </span>
      ))}
    </pre>
  );
}

function kindOf(line: string): string {
  if (line.startsWith("@@")) return "hunk";
  if (line.startsWith("+")) return "added";
  return line.startsWith("-") ? "removed" : "";
}

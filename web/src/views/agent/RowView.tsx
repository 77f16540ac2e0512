// One row of a conversation.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { BlockId, Entry } from "../../protocol";
import { splitImages } from "../../state/images";
import type { Row } from "../../state/rows";
import type { Session } from "../../state/session";
import { costOf, senderOf, timeOf } from "../labels";
import { Fold } from "./Fold";
import { Markdown } from "./Markdown";
import { Picture } from "./Picture";
import { Tool, pretty } from "./Tool";

interface Props extends Row {
  session: Session;
  blockid: BlockId;
  isFound: boolean;
}

export function RowView(props: Props): VNode | null {
  // Preact skips an element that it has drawn before, so streaming text redraws no row.
  return useMemo(() => draw(props), [props.entry, props.sequel, props.isFound]);
}

function draw({ session, blockid, entry: first, sequel, isFound }: Props): VNode | null {
  const entry = first.type === "tool_call" ? first : (sequel ?? first);
  switch (entry.type) {
    case "user": {
      const isOwn = entry.from.kind === "operator";
      const { paths, words } = isOwn ? splitImages(entry.text) : { paths: [], words: entry.text };
      return (
        <div class={isOwn ? "message" : "message foreign"}>
          <span class="sender">
            {isOwn ? "You" : `From ${senderOf(entry.from)}`} · {timeOf(entry.ts_ms)}
          </span>
          {paths.map((path) => (
            <Picture key={path} session={session} blockid={blockid} path={path} />
          ))}
          <p>{words}</p>
        </div>
      );
    }
    case "text":
      return (
        <div class="said">
          <Markdown text={entry.text} />
        </div>
      );
    case "thinking":
      return (
        <Fold title="Thinking" gist={entry.text} opens={isFound} kind="thinking">
          <p class="plain">{entry.text}</p>
        </Fold>
      );
    case "tool_call":
      return (
        <Tool call={entry} result={sequel?.type === "tool_result" ? sequel : undefined} isFound={isFound} />
      );
    case "tool_result":
      return folded(entry.is_error ? "Error" : "Output", entry.output, isFound);
    case "permission":
      return folded(`Permission: ${entry.answer ?? "cancelled"}`, entry.text, isFound);
    case "system":
      if (entry.raw === undefined) return <p class="note">{entry.text}</p>;
      return folded("System", `${entry.text}\n${pretty(entry.raw)}`, isFound);
    case "plan":
      return (
        <ol class="plan" aria-label="Plan">
          {entry.steps.map(({ text, is_done: isDone, is_current: isCurrent }, at) => (
            <li key={at} class={isDone ? "done" : undefined} aria-current={isCurrent ? "step" : undefined}>
              <span role="img" aria-label={isDone ? "Done" : "To do"} />
              {text}
            </li>
          ))}
        </ol>
      );
    case "install":
      if (entry.state === "failed") return <p class="note error">{entry.name} was not installed</p>;
      if (entry.state === "installed")
        return <p class="note">{`Installed ${entry.name} in ${entry.seconds ?? 0} s`}</p>;
      return (
        <p class="note">
          <progress aria-label={entry.name} /> Installing {entry.name}…
        </p>
      );
    case "result":
      return ending(entry);
    case "usage":
      return null;
  }
}

function folded(title: string, text: string, opens: boolean): VNode {
  return (
    <Fold title={title} gist={text} opens={opens}>
      <pre>{text}</pre>
    </Fold>
  );
}

function ending({ status, error, duration_ms: ms, usage }: Extract<Entry, { type: "result" }>): VNode {
  if (status === "aborted") return <p class="note">Interrupted: {error}</p>;
  if (error !== null) return <p class="note error">The turn failed: {error}</p>;
  const time = ms < 90_000 ? `${(ms / 1_000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
  return <p class="ending">{[time, costOf(usage)].filter(Boolean).join(" · ")}</p>;
}

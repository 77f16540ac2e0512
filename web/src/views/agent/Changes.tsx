// What an agent has changed in its directory, file by file. It is kept fresh while the agent works.

import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Block } from "../../protocol";
import { useRequest } from "../../state/request";
import type { Session } from "../../state/session";
import { nameOf } from "../labels";
import { Diff } from "../parts/Diff";
import { Fold } from "./Fold";

/** Files begin folded once this many lines come before them. */
const OPEN_LINES = 2_000;

const POLL_MS = 2_000;

export function Changes({ session, block }: { session: Session; block: Block }): VNode {
  const { blockid, status } = block;
  const { value, failure } = useRequest(
    session,
    () => session.client.request("block.diff", { blockid }),
    [block.state],
    status.turn_active ? POLL_MS : 0,
  );
  const files = useMemo(() => {
    let above = 0;
    return value?.text
      .split(/^(?=diff --git )/m)
      .filter(Boolean)
      .map((patch) => {
        const [head = "", ...lines] = patch.trimEnd().split("\n");
        const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
        const body = lines.slice(Math.max(0, firstHunk));
        const count = (mark: string): number => body.filter((line) => line.startsWith(mark)).length;
        above += body.length;
        return (
          <Fold
            key={head}
            title={/ "?b\/(.*?)"?$/.exec(head)?.[1] ?? head}
            gist={`+${count("+")} −${count("-")}`}
            opens={above <= OPEN_LINES}
          >
            <Diff text={body.join("\n")} />
          </Fold>
        );
      });
  }, [value?.text]);
  return (
    <div class="changes" role="region" aria-label={`Changes by ${nameOf(block)}`} tabIndex={0}>
      {failure && <p class="note">{failure}</p>}
      {files?.length === 0 && <p class="note">Nothing has changed since it was opened.</p>}
      {files}
    </div>
  );
}

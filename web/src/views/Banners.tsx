// What floats over the page: a lost connection, and the last thing that failed.

import type { VNode } from "preact";
import type { Session } from "../state/session";
import { useStore } from "../state/store";

export function Banners({ session }: { session: Session }): VNode {
  const link = useStore(session.client.link);
  const unreadable = useStore(session.roster.failure);
  const failure = useStore(session.failure);
  return (
    <div class="banners">
      <div role="status">
        {link === "connecting" && <p class="banner late">Connecting…</p>}
        {link === "reconnecting" && (
          <p class="banner">
            <span>
              Reconnecting… If the server has stopped, run <code>troupe</code>.
            </span>
          </p>
        )}
        {link === "open" && unreadable && <p class="banner">Cannot list the blocks: {unreadable}</p>}
      </div>
      {failure && (
        <p class="banner error" role="alert">
          <span>{failure}</span>
          <button onClick={() => session.failure.set(null)}>Dismiss</button>
        </p>
      )}
    </div>
  );
}

// What floats over the page: a lost connection, and the last thing that failed.

import type { VNode } from "preact";
import type { Session } from "../state/session";
import { useStore } from "../state/store";

export function Banners({ session }: { session: Session }): VNode {
  const link = useStore(session.client.link);
  const unreadable = useStore(session.roster.failure);
  const failure = useStore(session.failure);
  const isOutdated = useStore(session.isOutdated);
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
        {isOutdated && (
          <p class="banner">
            <span>troupe has been upgraded.</span>
            <button onClick={() => location.reload()}>Reload</button>
          </p>
        )}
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

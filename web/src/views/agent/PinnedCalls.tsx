// An agent's open calls, where no scrolling of its conversation or its diff can hide them.

import type { VNode } from "preact";
import type { Call } from "../../protocol";
import type { Session } from "../../state/session";
import { CallCard } from "../CallCard";

export function PinnedCalls({ session, calls }: { session: Session; calls: Call[] }): VNode {
  return (
    <div class="pinned-calls column" aria-live="polite">
      {calls.map((call) => (
        <CallCard key={call.key} session={session} call={call} />
      ))}
    </div>
  );
}

// What a browser with no token sees.

import type { VNode } from "preact";

export function SignedOut({ reason }: { reason: string | null }): VNode {
  return (
    <main class="notice-page">
      <img src="/assets/icon.svg" alt="" width={44} height={44} />
      <h1>You are signed out</h1>
      {reason && <p role="alert">{reason}</p>}
      <p>Run this on the server’s machine, and open the link that it prints:</p>
      <pre class="command">troupe</pre>
    </main>
  );
}

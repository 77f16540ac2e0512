// Pairs another browser by a link or a QR code, and signs browsers out.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { encode } from "uqr";
import { reasonOf } from "../../net/client";
import { useRequest } from "../../state/request";
import { useSaved } from "../../state/saved";
import type { Session } from "../../state/session";
import { timeOf } from "../labels";
import { Dialog } from "../parts/Dialog";
import { IconButton } from "../parts/Icon";

const POLL_MS = 1_000;

export function Devices({ session }: { session: Session }): VNode {
  const { client, view } = session;
  const [saved, setAddress] = useSaved("localStorage", "troupe.address");
  const [isReadOnly, setReadOnly] = useState(false);
  const [outcome, setOutcome] = useState<{ link?: string; failure?: string }>({});
  const browsers = useRequest(session, () => client.request("browser.list", {}), [], POLL_MS).value ?? [];
  const url = saved || location.origin;
  const fail = (error: unknown): void => setOutcome({ failure: reasonOf(error) });
  const pair = (event: Event): void => {
    event.preventDefault();
    client
      .request("admin.signin", { url, read_only: isReadOnly })
      .then((made) => setOutcome({ link: made.url }), fail);
  };
  return (
    <Dialog view={view} label="Devices" class="devices">
      <header>
        <h2>Pair a device</h2>
        <IconButton icon="close" label="Done" onClick={() => view.overlay.set(null)} />
      </header>
      <form onSubmit={pair} onInput={() => setOutcome({})}>
        <label>
          The address by which it reaches troupe
          <input
            type="url"
            required
            defaultValue={url}
            onInput={(event) => setAddress(event.currentTarget.value)}
          />
        </label>
        {/^https?:\/\/(localhost|127\.|\[::1\])/.test(url) && (
          <p class="note">
            Only this machine reaches that. For a phone, put a TLS proxy in front, and add its name to{" "}
            <code>allowed_hosts</code>.
          </p>
        )}
        <div class="options">
          <label class="check">
            <input
              type="checkbox"
              checked={isReadOnly}
              onInput={(event) => setReadOnly(event.currentTarget.checked)}
            />{" "}
            Read-only
          </label>
          <span class="gap" />
          <button class="primary">Make a link</button>
        </div>
      </form>
      <div role="status">
        {outcome.failure && <p class="error">{outcome.failure}</p>}
        {outcome.link && (
          <div class="pairing">
            <QrCode text={outcome.link} />
            <div>
              <p>It works once, for ten minutes.</p>
              <code>{outcome.link}</code>
            </div>
          </div>
        )}
      </div>
      <h2>Signed in</h2>
      <ul>
        {browsers.map(({ id, label, read_only: reads, signed_in_ms: since }) => (
          <li key={id}>
            <span class="name">{label || "A browser"}</span>
            {id === session.browser.value?.id && <span class="tag">this one</span>}
            {reads && <span class="tag">read-only</span>}
            <time class="gap">{timeOf(since)}</time>
            <button onClick={() => void client.request("browser.revoke", { id }).catch(fail)}>
              Sign out
            </button>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}

function QrCode({ text }: { text: string }): VNode {
  const { size, data } = encode(text, { border: 4 });
  const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg class="qr" role="img" aria-label="The link as a QR code" viewBox={`0 0 ${size} ${size}`}>
      <path d={squares.join("")} />
    </svg>
  );
}

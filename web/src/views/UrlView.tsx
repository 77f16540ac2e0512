// A block with no controller: a web page in a frame that cannot reach this one.

import type { VNode } from "preact";
import { webAddress } from "./untrusted";

/**
 * Without `allow-same-origin` the frame and its popups have an origin of their own wherever they go, so
 * no address or redirect leads to the token. Without `allow-top-navigation` they cannot replace this page.
 */
const SANDBOX = "allow-scripts allow-forms allow-popups";

export function UrlView({ url }: { url: string }): VNode {
  const href = webAddress(url);
  if (!href) {
    return (
      <div class="notice-page url-view">
        <h2>Nothing to show</h2>
        <p>This is not a valid http or https address:</p>
        <code>{url}</code>
      </div>
    );
  }
  return (
    <div class="url-view framed">
      <p class="strip">
        <a href={href} target="_blank" rel="noopener noreferrer">
          {href}
        </a>
        <span class="hint">Not working here? The link opens it in a new tab.</span>
      </p>
      {/* A new frame for each address adds nothing to the browser's history. */}
      <iframe key={href} title={href} sandbox={SANDBOX} referrerpolicy="no-referrer" src={href} />
    </div>
  );
}

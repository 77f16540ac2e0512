// The entry point: draws the workspace for a signed-in browser, and the way in for any other.

import { render } from "preact";
import { Auth } from "./net/auth";
import { Preferences } from "./state/preferences";
import { Session } from "./state/session";
import { SignedOut } from "./views/SignedOut";
import { Workspace } from "./views/Workspace";

function main(root: HTMLElement): void {
  const auth = new Auth();
  const preferences = new Preferences();
  let session: Session | null = null;
  auth.state.watch((state) => {
    render(null, root);
    session?.close();
    session = state.kind === "signed-in" ? new Session(auth, state.credentials, preferences) : null;
    if (session) render(<Workspace session={session} />, root);
    else if (state.kind === "signed-out") render(<SignedOut reason={state.reason} />, root);
  });
  auth.start();
}

main(document.getElementById("root") ?? document.body);

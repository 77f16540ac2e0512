// Whichever dialog is open.

import type { VNode } from "preact";
import type { Roster } from "../../state/roster";
import type { Session } from "../../state/session";
import { useStore } from "../../state/store";
import { Dialog } from "../parts/Dialog";
import { Devices } from "./Devices";
import { Form } from "./Form";
import { Launcher } from "./Launcher";
import { Palette } from "./Palette";

export function Overlays({ session, roster }: { session: Session; roster: Roster }): VNode | null {
  const { view } = session;
  const overlay = useStore(view.overlay);
  switch (overlay?.is) {
    case undefined:
      return null;
    case "launcher":
      return <Launcher session={session} roster={roster} kind={overlay.kind} to={overlay.to} />;
    case "palette":
      return <Palette session={session} roster={roster} about={overlay.about} />;
    case "devices":
      return <Devices session={session} />;
    case "confirm":
      return (
        <Dialog view={view} label={overlay.title}>
          <Form view={view} verb={overlay.verb ?? "Close it"} cancel="Keep it" isDangerous act={overlay.act}>
            <h2>{overlay.title}</h2>
            <p class="note">{overlay.text}</p>
          </Form>
        </Dialog>
      );
    case "text":
      return (
        <Dialog view={view} label={overlay.title}>
          <Form view={view} verb={overlay.verb ?? "Save"} act={(field) => overlay.act(field("name"))}>
            <label>
              {overlay.title}
              <input
                name="name"
                defaultValue={overlay.initial}
                autocomplete="off"
                onFocus={(event) => event.currentTarget.select()}
              />
            </label>
          </Form>
        </Dialog>
      );
  }
}

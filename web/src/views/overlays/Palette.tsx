// Finds a block or a command by its words.

import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Block } from "../../protocol";
import type { Roster } from "../../state/roster";
import type { Session } from "../../state/session";
import { allCommands, commandsAbout, isAllowed, perform, type Command } from "../commands";
import { nameOf } from "../labels";
import { Dialog } from "../parts/Dialog";
import { keysOf } from "../shortcuts";

const MOST_LISTED = 100;

export function Palette({
  session,
  roster,
  about,
}: {
  session: Session;
  roster: Roster;
  about?: Block;
}): VNode {
  const [query, setQuery] = useState("");
  const [at, setAt] = useState(0);
  // The list stays as it was, so that Enter never falls on what has just moved there.
  const [commands] = useState(() =>
    about ? commandsAbout(session, roster, about) : allCommands(session, roster),
  );
  const words = query.toLowerCase().trim().split(/\s+/);
  const rank = ({ label }: Command): number => (label.toLowerCase().startsWith(query.toLowerCase()) ? 0 : 1);
  const listed = commands
    .filter((command) => isAllowed(session, command))
    .filter(({ label, hint = "" }) => words.every((word) => `${label} ${hint}`.toLowerCase().includes(word)))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_LISTED);
  useLayoutEffect(() => document.getElementById(`command-${at}`)?.scrollIntoView({ block: "nearest" }), [at]);

  const run = (command: Command | undefined): void => {
    if (!command) return;
    session.view.overlay.set(null);
    // The dialog gives the focus back first.
    setTimeout(() => perform(session, command));
  };
  const onKey = (event: KeyboardEvent): void => {
    const by = { ArrowDown: 1, ArrowUp: listed.length - 1 }[event.key];
    if (by !== undefined) setAt((at + by) % Math.max(1, listed.length));
    else if (event.key === "Enter") run(listed[at]);
    else return;
    event.preventDefault();
  };
  const label = about ? `Do to ${nameOf(about)}` : "Go to a block, or run a command";
  return (
    <Dialog view={session.view} label="Commands" class="palette">
      <input
        role="combobox"
        aria-label={label}
        placeholder={label}
        aria-expanded
        aria-controls="commands"
        aria-activedescendant={listed[at] && `command-${at}`}
        inputMode={about && session.device.isPhone.value ? "none" : undefined}
        onKeyDown={onKey}
        onInput={(event) => {
          setQuery(event.currentTarget.value);
          setAt(0);
        }}
      />
      <ul id="commands" role="listbox" aria-label="Commands" tabIndex={-1}>
        {listed.map((command, index) => (
          <li
            key={index}
            id={`command-${index}`}
            role="option"
            aria-selected={index === at}
            onClick={() => run(command)}
            onMouseMove={() => setAt(index)}
          >
            <span class="name">{command.label}</span>
            <span class="program">{command.hint}</span>
            {command.shortcut && <kbd class="desk">{keysOf(command.shortcut)}</kbd>}
          </li>
        ))}
      </ul>
      {listed.length === 0 && <p class="note">Nothing has those words.</p>}
    </Dialog>
  );
}

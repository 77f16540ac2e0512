// The frame of a page that takes the place of the panes, and its tables.

import type { ComponentChildren, VNode } from "preact";
import type { Session } from "../../state/session";
import { BackButton } from "../parts/BackButton";
import { IconButton } from "../parts/Icon";

interface Props {
  session: Session;
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ session: { view, roster }, title, tools, children }: Props): VNode {
  return (
    <section class="page" aria-label={title}>
      <header class="bar">
        <BackButton view={view} waiting={roster.state.value?.calls.length ?? 0} />
        <h2>{title}</h2>
        {tools}
        <IconButton class="desk" icon="close" label="Back to the panes" onClick={() => view.open("panes")} />
      </header>
      <div class="sheet" tabIndex={0}>
        {children}
      </div>
    </section>
  );
}

export function Table({
  label,
  heads,
  children,
}: {
  label: string;
  heads: string[];
  children: ComponentChildren;
}): VNode {
  return (
    <table class={label.toLowerCase().replace(" ", "-")} aria-label={label}>
      <thead>
        <tr>
          {heads.map((head) => (
            <th key={head}>{head}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

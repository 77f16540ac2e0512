// The operator's view: what each block uses, and the live tree of actors.

import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { ActorInfo } from "../../protocol";
import { useMirror } from "../../state/mirror";
import { useRequest } from "../../state/request";
import { findBlock, type Roster } from "../../state/roster";
import type { Session } from "../../state/session";
import { useStore } from "../../state/store";
import { usageSource } from "../../state/usage";
import { nameOf, sizeOf } from "../labels";
import { useAbridged } from "../parts/Abridged";
import { Page, Table } from "./Page";

const POLL_MS = 1_000;
const BUSY_PERCENT = 5;

interface Line extends ActorInfo {
  depth: number;
  /** Messages a second. */
  rate: number;
}

export function System({ session, roster }: { session: Session; roster: Roster }): VNode {
  return (
    <Page session={session} title="System" tools={<span class="gap" />}>
      <Plots session={session} roster={roster} />
      <Actors session={session} roster={roster} />
    </Page>
  );
}

function Plots({ session, roster }: { session: Session; roster: Roster }): VNode {
  const isVisible = useStore(session.device.isVisible);
  const usage = useStore(useMirror(session.client, "", usageSource, isVisible).state);
  const running = roster.blocks.flatMap((block) => {
    const samples = usage?.get(block.blockid) ?? [];
    const now = samples.at(-1);
    return now && block.status.shellprocstatus === "running" ? [{ block, samples, now }] : [];
  });
  const [drawn, more] = useAbridged(running, ({ samples }) =>
    samples.some((one) => one.cpu_percent >= BUSY_PERCENT),
  );
  const total = (key: "cpu_percent" | "memory_bytes"): number =>
    running.reduce((sum, { now }) => sum + now[key], 0);
  return (
    <>
      <h3>
        Blocks{" "}
        <span class="hint">{`${running.length} running · ${Math.round(total("cpu_percent"))}% CPU · ${sizeOf(total("memory_bytes"))}`}</span>
      </h3>
      <ul class="plots">
        {drawn.map(({ block, samples, now }) => (
          <li key={block.blockid}>
            <button class="link name" onClick={() => session.view.show(block.blockid)}>
              {nameOf(block)}
            </button>
            <Plot
              label={`${Math.round(now.cpu_percent)}% CPU`}
              values={samples.map((one) => one.cpu_percent)}
              least={100}
            />
            <Plot
              label={sizeOf(now.memory_bytes)}
              values={samples.map((one) => one.memory_bytes)}
              least={now.memory_bytes * 1.5}
            />
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

/** `least` is the top of the scale, unless a value is higher. */
function Plot({ label, values, least }: { label: string; values: number[]; least: number }): VNode {
  const top = Math.max(least, 1, ...values);
  const points = [values[0] ?? 0, ...values];
  const line = points.map((value, at) => `${at},${19 - (18 * value) / top}`).join(" ");
  return (
    <figure>
      <figcaption>{label}</figcaption>
      <svg viewBox={`0 0 ${values.length} 20`} preserveAspectRatio="none" aria-hidden="true">
        <polygon points={`0,20 ${line} ${values.length},20`} />
        <polyline points={line} />
      </svg>
    </figure>
  );
}

function Actors({ session, roster }: { session: Session; roster: Roster }): VNode {
  const last = useRef({ at: 0, handled: new Map<string, number>() });
  const read = async (): Promise<Line[]> => {
    const root = await session.client.request("admin.actors", {});
    const at = performance.now();
    const before = last.current;
    const flat = (actor: ActorInfo, depth: number): Line[] => {
      const more = Math.max(0, actor.handled - (before.handled.get(actor.address) ?? actor.handled));
      return [
        { ...actor, depth, rate: (more * 1_000) / (at - before.at) },
        ...actor.children.flatMap((child) => flat(child, depth + 1)),
      ];
    };
    const lines = flat(root, 0);
    last.current = { at, handled: new Map(lines.map(({ address, handled }) => [address, handled])) };
    return lines;
  };
  const { value, failure } = useRequest(session, read, [], POLL_MS);
  const [drawn, more] = useAbridged(
    value ?? [],
    ({ depth, state, mailbox, restarts }) => depth <= 1 || state !== "running" || mailbox + restarts > 0,
  );
  const labelOf = (address: string): string => {
    const block = findBlock(roster, address.replace(/^(block:|container:troupe-)/, ""));
    return block
      ? `${address.split(":")[0] ?? ""}:${nameOf(block)}`
      : address.replace(/(:\w{8})-[\w-]+$/, "$1");
  };
  return (
    <>
      <h3>Actors</h3>
      {failure && <p class="note error">{failure}</p>}
      <Table
        label="Actors"
        heads={["Address", "State", "Mailbox", "Per second", "Restarts", "Last panic", "Action"]}
      >
        {drawn.map(({ address, depth, state, mailbox, capacity, rate, restarts, last_panic: panic }) => (
          <tr key={address}>
            <th scope="row" title={address} style={{ "--depth": depth }}>
              {labelOf(address)}
            </th>
            <td>
              <span class={state === "running" ? "state idle" : "state failed"}>{state}</span>
            </td>
            <td title={`of ${capacity}`}>{mailbox}</td>
            <td>{Math.round(rate)}</td>
            <td class={restarts > 0 ? "error" : undefined}>{restarts}</td>
            <td class="what">{panic}</td>
            <td>
              {depth > 0 && !session.isReadOnly && (
                <button
                  class="link"
                  onClick={() => void session.attempt(session.client.request("admin.restart", { address }))}
                >
                  Restart
                </button>
              )}
            </td>
          </tr>
        ))}
      </Table>
      {more}
    </>
  );
}

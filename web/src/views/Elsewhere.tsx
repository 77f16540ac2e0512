// The agents on the fleet's other nodes. A click writes one a message.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Addressee } from "../protocol";
import { useRequest } from "../state/request";
import type { Session } from "../state/session";
import { nameOf } from "./labels";

const POLL_MS = 2_000;

export function Elsewhere({ session }: { session: Session }): VNode | null {
  const { client, view } = session;
  const [isMember, setMember] = useState(false);
  const { value: fleet, failure } = useRequest(
    session,
    () => client.request("fleet.get", {}),
    [isMember],
    isMember ? POLL_MS : 0,
  );
  if (!failure && isMember !== !!fleet) setMember(!!fleet);
  const write = ({ block_id: id, name, node }: Addressee): void =>
    view.overlay.set({
      is: "text",
      title: `Message ${name ?? id}@${node ?? ""}`,
      initial: "",
      verb: "Send",
      act: (message) => client.request("agent.send", { address: `agent:${id}@${node ?? ""}`, message }),
    });
  return (
    fleet && (
      <>
        {!fleet.is_connected && <p class="note">The fleet is out of reach. {fleet.trouble}</p>}
        {fleet.others.map((node) => (
          <section key={node.name}>
            <h2 class="tab">{`On ${node.name}${node.is_up ? "" : " (down)"}`}</h2>
            <ul>
              {node.agents.map((agent) => (
                <li key={agent.block_id}>
                  <button disabled={session.isReadOnly} onClick={() => write(agent)}>
                    <span class="line">
                      <span class="name">{nameOf({ name: agent.name, blockid: agent.block_id })}</span>
                      <span class="program">{agent.kind}</span>
                      <span class={`state ${agent.state}`}>{agent.state}</span>
                    </span>
                  </button>
                </li>
              ))}
            </ul>
          </section>
        ))}
      </>
    )
  );
}

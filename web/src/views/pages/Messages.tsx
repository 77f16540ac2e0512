// Who sent what to whom, as it happens; and the audit log.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AuditRow, Pending } from "../../protocol";
import { useRequest } from "../../state/request";
import { useSaved } from "../../state/saved";
import type { Session } from "../../state/session";
import { useStore } from "../../state/store";
import { senderOf, timeOf } from "../labels";
import { Page, Table } from "./Page";

const ROWS = 200;
const POLL_MS = 2_000;

export function Messages({ session }: { session: Session }): VNode {
  const [isAudit, setAudit] = useSaved("sessionStorage", "troupe.audit");
  const [filter, setFilter] = useState("");
  const tools = (
    <>
      <div class="segments">
        <button aria-pressed={!isAudit} onClick={() => setAudit("")}>
          Live
        </button>
        <button aria-pressed={!!isAudit} onClick={() => setAudit("shown")}>
          Audit log
        </button>
      </div>
      <span class="gap" />
      <input
        aria-label="Filter"
        placeholder={isAudit ? "An agent's name" : "Filter"}
        onInput={(event) => setFilter(event.currentTarget.value.trim())}
      />
    </>
  );
  return (
    <Page session={session} title="Messages" tools={tools}>
      {isAudit ? (
        <Audit key={filter} session={session} agent={filter} />
      ) : (
        <Live session={session} filter={filter.toLowerCase()} />
      )}
    </Page>
  );
}

function Live({ session, filter }: { session: Session; filter: string }): VNode {
  const fits = ({ from, to, text, state }: Pending): boolean =>
    `${senderOf(from)} ${to} ${state} ${text}`.toLowerCase().includes(filter);
  const all = (useStore(session.messages.state) ?? []).filter(fits).reverse();
  // What is held comes first, since it may need the person.
  const listed = all.sort((a, b) => Number(b.state === "held") - Number(a.state === "held")).slice(0, ROWS);
  if (listed.length === 0)
    return <p class="note">No messages. Agents send each other some with their tools.</p>;
  return (
    <Table label="Messages" heads={["Sent", "From", "To", "Message", "State"]}>
      {listed.map(
        ({ request_id, sent_ms: sent, from, to, block_id: target, text, state, reason, priority }) => (
          <tr key={request_id}>
            <td class="when">{timeOf(sent)}</td>
            <td class="who">{senderOf(from)}</td>
            <td class="who to">
              {target ? (
                <button class="link" onClick={() => session.view.show(target)}>
                  {to}
                </button>
              ) : (
                "You"
              )}
            </td>
            <td class="what">
              {priority !== "normal" && <span class="tag">{priority}</span>} {text}
            </td>
            <td class="how">
              <span class={`state ${state}`}>{state}</span>{" "}
              {state === "held" && !session.isReadOnly && (
                <button
                  class="link"
                  onClick={() =>
                    void session.attempt(session.client.request("message.cancel", { request_id }))
                  }
                >
                  Cancel
                </button>
              )}
              {reason && <p class="hint">{reason}</p>}
            </td>
          </tr>
        ),
      )}
    </Table>
  );
}

function Audit({ session, agent }: { session: Session; agent: string }): VNode {
  const [before, setBefore] = useState<number>();
  const read = (): Promise<AuditRow[]> =>
    session.client.request("audit.list", { agent: agent || undefined, before, limit: ROWS });
  const { value, failure } = useRequest(session, read, [before], before || agent ? 0 : POLL_MS);
  return (
    <>
      {failure && <p class="note error">{failure}</p>}
      <Table label="Audit log" heads={["Time", "From", "To", "Event", "Outcome"]}>
        {value?.map((row) => (
          <tr key={row.seq}>
            <td class="when">{timeOf(row.timestamp)}</td>
            <td class="who">{row.source_agent}</td>
            <td class="who to">{row.target_agent}</td>
            <td class="what">
              {[row.event_kind, row.trust, row.message_length !== null && `${row.message_length} bytes`]
                .filter(Boolean)
                .join(" · ")}
            </td>
            <td class="how">
              <span class={row.success ? "state answered" : "state failed"}>{row.outcome}</span>
              {row.reason && <p class="hint">{row.reason}</p>}
            </td>
          </tr>
        ))}
      </Table>
      <div class="options">
        {before && <button onClick={() => setBefore(undefined)}>Newest</button>}
        {value?.length === ROWS && <button onClick={() => setBefore(value.at(-1)?.seq)}>Older</button>}
      </div>
    </>
  );
}

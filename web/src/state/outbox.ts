// Sends messages to one agent, and lists those that it has not taken up yet.

import type { Client } from "../net/client";
import type { BlockId, Receipt, RequestId } from "../protocol";
import { Store } from "./store";

/** Older ones leave the list, and are still delivered. */
const MOST_LISTED = 20;

export interface Outgoing {
  id: RequestId;
  text: string;
  /** Why it waits, or why it failed. */
  note: string;
}

export class Outbox {
  readonly messages = new Store<Outgoing[]>([]);
  /** A send that got no answer may be stored. Sending its text again reuses its id, and so is harmless. */
  private unconfirmed: { id: RequestId; text: string } | null = null;

  constructor(
    private readonly client: Client,
    private readonly blockid: BlockId,
  ) {}

  /** Resolves once the server has stored it. */
  async send(text: string): Promise<void> {
    const id = this.unconfirmed?.text === text ? this.unconfirmed.id : randomId();
    this.unconfirmed = { id, text };
    const address = `block:${this.blockid}`;
    const receipt = await this.client.request("agent.send", { address, message: text, request_id: id });
    this.unconfirmed = null;
    this.messages.set([...this.messages.value, { id, text, note: noteOf(receipt) }].slice(-MOST_LISTED));
    void this.follow(id);
  }

  private async follow(id: RequestId): Promise<void> {
    const receipt = await this.client
      .request("message.get", { request_id: id, wait: "accepted" })
      .catch(() => null);
    const listed = this.messages.value;
    if (!receipt || !hasEndedBadly(receipt)) this.messages.set(listed.filter((message) => message.id !== id));
    else
      this.messages.set(
        listed.map((message) => (message.id === id ? { ...message, note: noteOf(receipt) } : message)),
      );
  }
}

function hasEndedBadly({ state }: Receipt): boolean {
  return state === "failed" || state === "expired" || state === "cancelled";
}

function noteOf(receipt: Receipt): string {
  const word = hasEndedBadly(receipt) ? "Failed" : "Queued";
  return receipt.reason ? `${word}: ${receipt.reason}` : word;
}

/** `crypto.randomUUID` is missing on a page that is served over plain HTTP from another host. */
export function randomId(): RequestId {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
}

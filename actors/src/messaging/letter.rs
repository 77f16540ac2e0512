//! One message, and how it moves through its states. No I/O.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use serde::{Deserialize, Serialize};
use troupe_protocol::{BlockId, CallKey, CallOption, MessageState, Name, Priority, Receipt, RequestId, Tier};

/// A block, or None for the person.
pub type Target = Option<BlockId>;

/// How a message was sent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// What its target was called.
    pub to: String,
    /// The UID or registered name by which it was addressed. It goes only to whoever holds that.
    pub identity: Option<Name>,
    pub priority: Priority,
    pub tier: Tier,
    /// It asks for an answer, and so gets a turn to itself.
    pub own_turn: bool,
    /// Its sender is an agent: one that is limited, and that can be sent notes.
    pub by_agent: bool,
    /// It is for an agent, and no other program in that terminal may get it.
    pub for_agent: bool,
    /// Its target is in a container.
    pub to_container: bool,
    pub reply_to: Option<RequestId>,
    pub is_broadcast: bool,
    pub options: Vec<CallOption>,
    pub url: Option<String>,
    /// The other node that its target is on.
    pub node: Option<Name>,
    /// For one from another node: its place in a chain, as that counted it.
    pub depth_elsewhere: u32,
    /// For one from another node: when that gives it up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_elsewhere: Option<u64>,
    /// Its id on that node, if another message has that id here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id_elsewhere: Option<RequestId>,
}

/// Why a message has been taken out of its target's queue.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aside {
    /// It ends a long chain, which this call puts to the person.
    Paused(CallKey),
    /// Nobody holds the identity that it is for.
    Unclaimed,
    /// Its target has collected it. Unless that is acknowledged by then, it goes back in the queue.
    Collected { until_ms: Option<u64> },
}

/// Everything about a message but its body.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    /// Orders all messages, also across runs of the server.
    pub seq: u64,
    pub receipt: Receipt,
    #[serde(flatten)]
    pub terms: Terms,
    /// The call to action that a message to the person becomes.
    pub call: Option<CallKey>,
    /// How many messages in a row led to this one, itself included. A person's is 0.
    #[serde(default)]
    pub depth: u32,
    /// Its answer goes to its sender as a message.
    #[serde(default)]
    pub forwards: bool,
    #[serde(default)]
    pub aside: Option<Aside>,
    /// Its target has begun to write it, so a further delivery may be a repeat.
    pub attempted: bool,
    /// An attempt before the present one was cut short.
    #[serde(default)]
    pub was_cut: bool,
    pub finished: bool,
}

/// Settles who gets a held message: its block, or messaging, which may cancel, expire or move it.
#[derive(Clone, Debug, Default)]
pub struct Ticket(Arc<AtomicU8>);

impl Ticket {
    const FREE: u8 = 0;
    const TAKEN: u8 = 1;
    const VOID: u8 = 2;

    /// True if it is now `to`, also if it was already.
    fn change(&self, from: u8, to: u8) -> bool {
        self.0.compare_exchange(from, to, SeqCst, SeqCst).map_or_else(|now| now == to, |_| true)
    }

    /// For the block. False if it is too late.
    pub fn take(&self) -> bool {
        self.change(Self::FREE, Self::TAKEN)
    }

    /// The block wrote nothing after all.
    pub fn give_back(&self) {
        self.change(Self::TAKEN, Self::FREE);
    }

    /// For messaging. False if it is too late.
    pub fn void(&self) -> bool {
        self.change(Self::FREE, Self::VOID)
    }

    pub fn is_void(&self) -> bool {
        self.0.load(SeqCst) == Self::VOID
    }

    pub(super) fn is_taken(&self) -> bool {
        self.0.load(SeqCst) == Self::TAKEN
    }
}

#[derive(Clone, Debug)]
pub struct Letter {
    pub header: Header,
    pub body: Arc<str>,
    pub ticket: Ticket,
}

impl Letter {
    pub fn id(&self) -> &RequestId {
        &self.header.receipt.request_id
    }

    /// Nothing of it has reached its target.
    pub(super) fn is_untouched(&self) -> bool {
        !self.header.finished && !self.header.attempted && !self.ticket.is_taken()
    }

    /// Keeps it from its target, if it is not too late. One to the person can always be withdrawn.
    pub(super) fn void(&self) -> bool {
        self.header.target().is_none() || (self.is_untouched() && self.ticket.void())
    }
}

/// What has become of a message. Reporting it twice is harmless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// A terminal is about to type it, or the cluster to send it to its node.
    Typing,
    /// It did not, after all.
    Untyped,
    /// A terminal has typed it, which is as far as it goes.
    Typed,
    /// An agent's interface took it, and began no turn.
    Swallowed,
    Delivered,
    Accepted,
    /// It was collected and acknowledged, and wants no answer.
    Read,
    Answered(String),
    Failed(String),
    /// It failed before it reached its target, where the person would not see that.
    Undeliverable(String),
    Expired(String),
    Cancelled(String),
}

impl Header {
    pub fn expires_ms(&self, hold: std::time::Duration) -> u64 {
        self.terms.expires_elsewhere.unwrap_or(self.receipt.sent_ms + hold.as_millis() as u64)
    }

    /// Returns whether anything changed.
    pub fn advance(&mut self, progress: Progress) -> bool {
        let (state, finished) = match progress {
            Progress::Untyped => {
                return self.receipt.state == MessageState::Held
                    && std::mem::replace(&mut self.attempted, self.was_cut);
            }
            Progress::Typing if self.attempted => return !std::mem::replace(&mut self.was_cut, true),
            Progress::Typing => (MessageState::Held, false),
            Progress::Typed | Progress::Swallowed => (MessageState::Delivered, true),
            Progress::Delivered => (MessageState::Delivered, false),
            Progress::Accepted => (MessageState::Accepted, false),
            Progress::Read => (MessageState::Accepted, true),
            Progress::Answered(_) => (MessageState::Answered, true),
            Progress::Failed(_) | Progress::Undeliverable(_) => (MessageState::Failed, true),
            Progress::Expired(_) => (MessageState::Expired, true),
            Progress::Cancelled(_) => (MessageState::Cancelled, true),
        };
        if self.finished || (self.attempted && (state, finished) <= (self.receipt.state, false)) {
            return false;
        }
        (self.receipt.state, self.attempted, self.finished) = (state, true, finished);
        match progress {
            Progress::Answered(answer) => self.receipt.answer = Some(answer),
            Progress::Swallowed => {
                self.receipt.reason =
                    Some("the agent took it without a turn, as it does a command".to_owned())
            }
            Progress::Failed(why)
            | Progress::Undeliverable(why)
            | Progress::Expired(why)
            | Progress::Cancelled(why) => self.receipt.reason = Some(why),
            _ => {}
        }
        true
    }

    /// What would bring another copy of it to this state.
    pub fn progress(&self) -> Option<Progress> {
        let why = || self.receipt.reason.clone().unwrap_or_default();
        Some(match (self.receipt.state, self.finished) {
            (MessageState::Held, _) => return None,
            (MessageState::Delivered, false) => Progress::Delivered,
            (MessageState::Delivered, true) => Progress::Swallowed,
            (MessageState::Accepted, false) => Progress::Accepted,
            (MessageState::Accepted, true) => Progress::Read,
            (MessageState::Answered, _) => {
                Progress::Answered(self.receipt.answer.clone().unwrap_or_default())
            }
            (MessageState::Failed, _) => Progress::Undeliverable(why()),
            (MessageState::Expired, _) => Progress::Expired(why()),
            (MessageState::Cancelled, _) => Progress::Cancelled(why()),
        })
    }

    pub fn has_reached(&self, state: MessageState) -> bool {
        self.finished || self.receipt.state >= state
    }

    pub(super) fn target(&self) -> Target {
        self.receipt.block_id
    }

    pub(super) fn sender(&self) -> Option<BlockId> {
        self.receipt.from.block()
    }

    /// The call that it waits on, if any.
    pub(super) fn call_key(&self) -> Option<CallKey> {
        if let Some(Aside::Paused(key)) = self.aside { Some(key) } else { self.call }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub fn letter(seq: u64, body: &str) -> Letter {
        let receipt = serde_json::json!({
            "request_id": format!("m{seq}"), "state": "held", "block_id": null, "from": {"kind": "operator"}, "sent_ms": 0,
        });
        let header = serde_json::json!({
            "seq": seq, "receipt": receipt, "priority": "normal", "tier": "coord", "own_turn": false, "call": null,
            "attempted": false, "finished": false,
        });
        Letter {
            header: serde_json::from_value(header).unwrap(),
            body: body.into(),
            ticket: Ticket::default(),
        }
    }

    #[test]
    fn a_message_never_goes_back_and_ends_once() {
        let mut header = letter(1, "").header;
        assert!(header.advance(Progress::Accepted));
        assert!(!header.advance(Progress::Delivered) && !header.advance(Progress::Accepted));
        assert!(!header.advance(Progress::Untyped) && header.attempted);
        assert!(header.advance(Progress::Answered("first".into())));
        assert!(!header.advance(Progress::Failed("late".into())));
        assert_eq!(
            (header.receipt.state, header.receipt.answer),
            (MessageState::Answered, Some("first".into()))
        );
    }

    #[test]
    fn a_ticket_goes_to_one_side_only() {
        let (taken, voided) = (Ticket::default(), Ticket::default());
        assert!(taken.take() && taken.take() && !taken.void());
        assert!(voided.void() && !voided.take());
        taken.give_back();
        voided.give_back();
        assert!(taken.void() && !voided.take());
    }
}

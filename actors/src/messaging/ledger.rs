//! The unfinished messages, in order for each target. No I/O.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use troupe_protocol::{
    BlockId, CallKey, Error, ErrorCode, MessageState, ON_ITS_WAY, Priority, Receipt, RequestId, Tier, limits,
};

/// Everything about a message but its body.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    /// Orders all messages, also across runs of the server.
    pub seq: u64,
    pub receipt: Receipt,
    pub priority: Priority,
    pub tier: Tier,
    pub own_turn: bool,
    /// The call to action that a message to the person becomes.
    pub call: Option<CallKey>,
    /// Its target has begun to write it, so a further delivery may be a repeat.
    pub attempted: bool,
    pub finished: bool,
}

#[derive(Clone, Debug)]
pub struct Letter {
    pub header: Header,
    pub body: Arc<str>,
}

impl Letter {
    pub fn id(&self) -> &RequestId {
        &self.header.receipt.request_id
    }
}

/// What a target reports about a message. Reporting it twice is harmless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// A terminal is about to type it.
    Typing,
    /// A terminal has typed it, which is as far as it goes.
    Typed,
    Delivered,
    Accepted,
    Answered(String),
    Failed(String),
}

impl Header {
    /// Returns whether anything changed.
    pub fn advance(&mut self, progress: Progress) -> bool {
        let (state, finished) = match progress {
            Progress::Typing => (MessageState::Held, false),
            Progress::Typed => (MessageState::Delivered, true),
            Progress::Delivered => (MessageState::Delivered, false),
            Progress::Accepted => (MessageState::Accepted, false),
            Progress::Answered(_) => (MessageState::Answered, true),
            Progress::Failed(_) => (MessageState::Failed, true),
        };
        if self.finished || (self.attempted && state <= self.receipt.state) {
            return false;
        }
        (self.receipt.state, self.attempted, self.finished) = (state, true, finished);
        match progress {
            Progress::Answered(answer) => self.receipt.answer = Some(answer),
            Progress::Failed(reason) => self.receipt.reason = Some(reason),
            _ => {}
        }
        true
    }

    pub fn has_reached(&self, state: MessageState) -> bool {
        self.finished || self.receipt.state >= state
    }
}

/// A block, or None for the person.
pub type Target = Option<BlockId>;

struct Entry {
    letter: Letter,
    on_disk: bool,
}

#[derive(Default)]
struct Queue {
    entries: BTreeMap<u64, Entry>,
    /// Why the target takes no more for now.
    hold: Option<String>,
}

#[derive(Default)]
pub struct Ledger {
    queues: HashMap<Target, Queue>,
    places: HashMap<RequestId, (Target, u64)>,
    bytes: usize,
}

impl Ledger {
    pub fn check_room(&self, target: Target, bytes: usize) -> Result<(), Error> {
        let waiting = self.queues.get(&target).map_or(0, |queue| queue.entries.len());
        let full = if waiting >= limits::PENDING_MESSAGES_PER_TARGET {
            format!("{waiting} messages already wait for this target, which is the limit")
        } else if self.bytes + bytes > limits::PENDING_MESSAGE_BYTES {
            format!("{} MiB of messages already wait, which is the limit", self.bytes >> 20)
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorCode::Busy, format!("{full}; send again once some are answered")))
    }

    pub fn insert(&mut self, letter: Letter, on_disk: bool) {
        let (target, seq) = (letter.header.receipt.block_id, letter.header.seq);
        self.bytes += letter.body.len();
        self.places.insert(letter.id().clone(), (target, seq));
        self.queues.entry(target).or_default().entries.insert(seq, Entry { letter, on_disk });
    }

    pub fn remove(&mut self, id: &RequestId) {
        let Some((target, seq)) = self.places.remove(id) else { return };
        let Some(queue) = self.queues.get_mut(&target) else { return };
        self.bytes -= queue.entries.remove(&seq).map_or(0, |entry| entry.letter.body.len());
        if queue.entries.is_empty() {
            self.queues.remove(&target);
        }
    }

    pub fn mark_on_disk(&mut self, id: &RequestId) {
        if let Some(entry) = self.entry(id) {
            entry.on_disk = true;
        }
    }

    pub fn letter(&mut self, id: &RequestId) -> Option<&mut Letter> {
        self.entry(id).map(|entry| &mut entry.letter)
    }

    pub fn targets(&self) -> Vec<Target> {
        self.queues.keys().copied().collect()
    }

    /// What a target may take after `seq`. Nothing overtakes a message that is still being stored.
    pub fn pending(&self, target: Target, after: u64) -> impl Iterator<Item = &Letter> {
        let entries =
            self.queues.get(&target).into_iter().flat_map(move |queue| queue.entries.range(after + 1..));
        let letters = entries.take_while(|(_, entry)| entry.on_disk).map(|(_, entry)| &entry.letter);
        letters.filter(|letter| !letter.header.finished)
    }

    pub fn hold(&mut self, target: Target, reason: Option<String>) {
        if let Some(queue) = self.queues.get_mut(&target) {
            queue.hold = reason;
        }
    }

    pub fn receipt(&self, header: &Header) -> Receipt {
        let mut receipt = header.receipt.clone();
        if receipt.state == MessageState::Held {
            let hold = self.queues.get(&receipt.block_id).and_then(|queue| queue.hold.as_deref());
            receipt.reason = Some(hold.unwrap_or(ON_ITS_WAY).to_owned());
        }
        receipt
    }

    fn entry(&mut self, id: &RequestId) -> Option<&mut Entry> {
        let (target, seq) = self.places.get(id)?;
        self.queues.get_mut(target)?.entries.get_mut(seq)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use troupe_protocol::Sender;

    use super::*;

    pub fn letter(seq: u64, body: &str) -> Letter {
        let receipt = Receipt {
            request_id: format!("m{seq}").parse().unwrap(),
            state: MessageState::Held,
            block_id: None,
            from: Sender::Operator,
            sent_ms: 0,
            reason: None,
            answer: None,
        };
        let (priority, tier) = Default::default();
        let header = Header {
            seq,
            receipt,
            priority,
            tier,
            own_turn: false,
            call: None,
            attempted: false,
            finished: false,
        };
        Letter { header, body: body.into() }
    }

    #[test]
    fn a_message_never_goes_back_and_ends_once() {
        let mut header = letter(1, "").header;
        assert!(header.advance(Progress::Accepted));
        assert!(!header.advance(Progress::Delivered) && !header.advance(Progress::Accepted));
        assert!(header.advance(Progress::Answered("first".into())));
        assert!(!header.advance(Progress::Failed("late".into())));
        assert_eq!(
            (header.receipt.state, header.receipt.answer),
            (MessageState::Answered, Some("first".into()))
        );
    }

    #[test]
    fn nothing_overtakes_a_message_that_is_being_stored() {
        let mut ledger = Ledger::default();
        (1..=3).for_each(|seq| ledger.insert(letter(seq, "x"), seq != 2));
        let pending =
            |ledger: &Ledger, after| ledger.pending(None, after).map(|l| l.header.seq).collect::<Vec<_>>();
        assert_eq!(pending(&ledger, 0), [1]);
        ledger.mark_on_disk(letter(2, "").id());
        assert_eq!(pending(&ledger, 1), [2, 3]);
    }

    #[test]
    fn a_full_target_refuses_until_one_is_removed_and_leaves_room_for_others() {
        let mut ledger = Ledger::default();
        (1..=limits::PENDING_MESSAGES_PER_TARGET as u64)
            .for_each(|seq| ledger.insert(letter(seq, "x"), true));
        assert_eq!(ledger.check_room(None, 1).unwrap_err().code, ErrorCode::Busy);
        assert!(ledger.check_room(Some(BlockId::random()), 1).is_ok());
        ledger.remove(letter(1, "").id());
        assert!(ledger.check_room(None, 1).is_ok());
    }
}

//! The unfinished messages, in order for each target. No I/O.

use std::collections::{BTreeMap, HashMap};

use troupe_protocol::text::shortened;
use troupe_protocol::{
    BlockId, Error, ErrorCode, MessageState, ON_ITS_WAY, Pending, Receipt, RequestId, Sender, limits,
};

use super::Submit;
use super::letter::{Aside, Header, Letter, Target};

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
    /// Each message's queue, and its key there.
    places: HashMap<RequestId, (Target, u64)>,
    bytes: usize,
    bytes_by_sender: HashMap<Option<BlockId>, usize>,
}

impl Ledger {
    /// An agent gets only its share of the room.
    pub fn check_room(&self, submit: &Submit) -> Result<(), Error> {
        let (target, bytes) = (submit.target, submit.body.len());
        let agent = submit.from.block().filter(|_| submit.terms.by_agent);
        // Its own node has counted it, and has told its sender that it was taken.
        let is_promised = matches!(submit.from, Sender::Remote { is_proved: true, .. });
        let (most, most_bytes) = (limits::PENDING_MESSAGES_PER_TARGET, limits::PENDING_MESSAGE_BYTES);
        let waiting = self.queues.get(&target).map_or(0, |queue| queue.entries.len());
        let own = || self.stored(target, 0).filter(|letter| letter.header.sender() == agent).count();
        let own_bytes = agent.and(self.bytes_by_sender.get(&agent)).unwrap_or(&0);
        let share = most / limits::SENDER_SHARE;
        let full = if waiting >= most && !is_promised {
            format!("{waiting} messages already wait for this target, which is the limit")
        } else if self.bytes + bytes > most_bytes {
            format!("{} MiB of messages already wait, which is the limit", self.bytes >> 20)
        } else if agent.is_some() && waiting >= share && own() >= share {
            format!("{share} of your messages already wait for this target, which is the limit")
        } else if own_bytes + bytes > most_bytes / limits::SENDER_SHARE {
            format!("{} MiB of your messages already wait, which is the limit", own_bytes >> 20)
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorCode::Busy, format!("{full}; send again once some are answered")))
    }

    pub fn insert(&mut self, letter: Letter, on_disk: bool) {
        let (target, seq) = (letter.header.target(), letter.header.seq);
        self.bytes += letter.body.len();
        *self.bytes_by_sender.entry(letter.header.sender()).or_default() += letter.body.len();
        self.places.insert(letter.id().clone(), (target, seq));
        self.queues.entry(target).or_default().entries.insert(seq, Entry { letter, on_disk });
    }

    pub fn remove(&mut self, id: &RequestId) -> Option<Letter> {
        let (target, seq) = self.places.remove(id)?;
        let queue = self.queues.get_mut(&target)?;
        let letter = queue.entries.remove(&seq)?.letter;
        if queue.entries.is_empty() {
            self.queues.remove(&target);
        }
        self.bytes -= letter.body.len();
        let left = self.bytes_by_sender.remove(&letter.header.sender())? - letter.body.len();
        self.bytes_by_sender.extend((left > 0).then_some((letter.header.sender(), left)));
        Some(letter)
    }

    pub fn mark_on_disk(&mut self, id: &RequestId) {
        self.entry(id).into_iter().for_each(|entry| entry.on_disk = true);
    }

    pub fn get(&self, id: &RequestId) -> Option<&Letter> {
        let (target, seq) = self.places.get(id)?;
        Some(&self.queues.get(target)?.entries.get(seq)?.letter)
    }

    pub fn header_mut(&mut self, id: &RequestId) -> Option<&mut Header> {
        self.entry(id).map(|entry| &mut entry.letter.header)
    }

    pub fn targets(&self) -> Vec<Target> {
        self.queues.keys().copied().collect()
    }

    /// Oldest first.
    pub fn all(&self, which: impl Fn(&Letter) -> bool) -> Vec<&Letter> {
        let letters =
            self.queues.values().flat_map(|queue| queue.entries.values()).map(|entry| &entry.letter);
        let mut found: Vec<_> = letters.filter(|letter| !letter.header.finished && which(letter)).collect();
        found.sort_by_key(|letter| letter.header.seq);
        found
    }

    pub fn ids(&self, which: impl Fn(&Letter) -> bool) -> Vec<RequestId> {
        self.all(which).into_iter().map(|letter| letter.id().clone()).collect()
    }

    /// A target's messages that follow `after`. Nothing overtakes a message that is still being stored.
    pub fn stored(&self, target: Target, after: u64) -> impl Iterator<Item = &Letter> {
        let entries =
            self.queues.get(&target).into_iter().flat_map(move |queue| queue.entries.range(after + 1..));
        let letters = entries.take_while(|(_, entry)| entry.on_disk).map(|(_, entry)| &entry.letter);
        letters.filter(|letter| !letter.header.finished)
    }

    /// Those of them that the target may take.
    pub fn pending(&self, target: Target, after: u64) -> impl Iterator<Item = &Letter> {
        self.stored(target, after).filter(|letter| letter.header.aside.is_none())
    }

    pub fn hold(&mut self, target: Target, reason: Option<String>) {
        if let Some(queue) = self.queues.get_mut(&target) {
            queue.hold = reason;
        }
    }

    pub fn receipt(&self, header: &Header) -> Receipt {
        let mut receipt = header.receipt.clone();
        if receipt.state == MessageState::Held {
            let hold = match header.aside {
                Some(Aside::Paused(_)) => {
                    Some("it ends a long chain of messages, so the person is asked first")
                }
                Some(Aside::Unclaimed) => Some("nothing is registered by that name or UID at the moment"),
                _ => self.queues.get(&receipt.block_id).and_then(|queue| queue.hold.as_deref()),
            };
            receipt.reason = Some(hold.unwrap_or(ON_ITS_WAY).to_owned());
        }
        receipt
    }

    pub fn describe(&self, Letter { header, body, .. }: &Letter) -> Pending {
        Pending {
            receipt: Receipt { answer: None, ..self.receipt(header) },
            to: header.terms.to.clone(),
            priority: header.terms.priority,
            tier: header.terms.tier,
            trust: header.receipt.from.trust(),
            node: header.terms.node.clone(),
            text: shortened(body, limits::CALL_TEXT_CHARS),
            set_aside: matches!(header.aside, Some(Aside::Paused(_) | Aside::Unclaimed)),
        }
    }

    fn entry(&mut self, id: &RequestId) -> Option<&mut Entry> {
        let (target, seq) = self.places.get(id)?;
        self.queues.get_mut(target)?.entries.get_mut(seq)
    }
}

#[cfg(test)]
mod tests {
    use super::super::letter::tests::letter;
    use super::*;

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
        let note = |target| Submit::note(target, String::new(), "x");
        assert_eq!(ledger.check_room(&note(None)).unwrap_err().code, ErrorCode::Busy);
        assert!(ledger.check_room(&note(Some(BlockId::random()))).is_ok());
        ledger.remove(letter(1, "").id());
        assert!(ledger.check_room(&note(None)).is_ok());
    }
}

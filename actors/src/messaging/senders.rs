//! What each block has been sending, and why: its rate, and the chain of messages that it is part of.

use std::collections::HashMap;
use std::num::NonZeroU32;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use troupe_protocol::{BlockId, CallKey, MessageState};

use super::Header;

/// An agent may send this many seconds' worth at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).expect("it is not zero");

/// For this long after its turn, a message still counts as the cause of what its target sends.
const AFTERMATH_MS: u64 = 60_000;

#[derive(Default)]
struct Standing {
    rate: Option<DefaultDirectRateLimiter>,
    was_refused: bool,
    cause: Option<Cause>,
    /// The call that its paused messages wait on.
    pause: Option<CallKey>,
}

/// The last message that it was given.
struct Cause {
    seq: u64,
    depth: u32,
    ended_ms: Option<u64>,
}

pub(super) struct TooFast {
    /// It is the first refusal since one was let through.
    pub is_first: bool,
}

#[derive(Default)]
pub(super) struct Senders(HashMap<BlockId, Standing>);

impl Senders {
    /// Counts one against an agent's rate. A rate of 0 is no limit.
    pub fn spend(&mut self, agent: BlockId, per_second: u32) -> Result<(), TooFast> {
        let Some(per_second) = NonZeroU32::new(per_second) else { return Ok(()) };
        let standing = self.0.entry(agent).or_default();
        let quota = Quota::per_second(per_second).allow_burst(per_second.saturating_mul(BURST_SECONDS));
        let is_refused = standing.rate.get_or_insert_with(|| RateLimiter::direct(quota)).check().is_err();
        let was_refused = std::mem::replace(&mut standing.was_refused, is_refused);
        if is_refused { Err(TooFast { is_first: !was_refused }) } else { Ok(()) }
    }

    /// Takes note of a message that has moved on.
    pub fn follow(&mut self, header: &Header, now_ms: u64) {
        let Some(target) = header.target().filter(|_| header.terms.node.is_none()) else { return };
        let (seq, depth, ended_ms) = (header.seq, header.depth, header.finished.then_some(now_ms));
        let known = self.0.get(&target).and_then(|standing| Some(standing.cause.as_ref()?.seq));
        let has_arrived = header.receipt.state < MessageState::Failed;
        if known == Some(seq) || (has_arrived && known < Some(seq)) {
            self.0.entry(target).or_default().cause = Some(Cause { seq, depth, ended_ms });
        }
    }

    pub fn depth_of_next(&self, sender: BlockId, now_ms: u64) -> u32 {
        let cause = self.0.get(&sender).and_then(|standing| standing.cause.as_ref());
        let recent = cause.filter(|cause| cause.ended_ms.is_none_or(|ended| now_ms < ended + AFTERMATH_MS));
        recent.map_or(0, |cause| cause.depth) + 1
    }

    pub fn pause_of(&self, sender: BlockId) -> Option<CallKey> {
        self.0.get(&sender)?.pause
    }

    pub fn pause(&mut self, sender: BlockId, key: CallKey) -> CallKey {
        *self.0.entry(sender).or_default().pause.insert(key)
    }

    /// The call has ended. If the person allowed more, the count starts again.
    pub fn unpause(&mut self, key: CallKey, is_allowed: bool) {
        for standing in self.0.values_mut().filter(|standing| standing.pause == Some(key)) {
            standing.pause = None;
            standing.cause.iter_mut().filter(|_| is_allowed).for_each(|cause| cause.depth = 0);
        }
    }

    pub fn forget(&mut self, block: BlockId) {
        self.0.remove(&block);
    }
}

#[test]
fn a_message_is_the_cause_of_what_its_target_sends_until_a_minute_after_its_turn() {
    use super::Progress;
    let (mut senders, block, mut header) =
        (Senders::default(), BlockId::random(), super::letter::tests::letter(1, "").header);
    (header.receipt.block_id, header.depth) = (Some(block), 7);
    for (progress, at_ms) in [(Progress::Accepted, 0), (Progress::Answered(String::new()), 900_000)] {
        header.advance(progress);
        senders.follow(&header, at_ms);
        assert_eq!(senders.depth_of_next(block, 959_999), 8);
    }
    assert_eq!(senders.depth_of_next(block, 960_000), 1);
}

//! Who waits for which message, and refusing a wait that could never end.

use std::collections::{HashMap, HashSet};

use actix::prelude::*;
use troupe_protocol::{BlockId, Error, ErrorCode, MessageState, Receipt, RequestId};

use super::{Header, Messaging, Progress, Reply};
use crate::kernel::Deferred;

struct Waiter {
    wanted: MessageState,
    /// An agent whose turn cannot end meanwhile, and the block that it waits for.
    edge: Option<(BlockId, BlockId)>,
    reply: Deferred<Reply>,
}

#[derive(Default)]
pub(super) struct Waits(HashMap<RequestId, Vec<Waiter>>);

impl Waits {
    /// Returns whether anyone was told.
    pub fn wake(&mut self, header: &Header, receipt: impl Fn() -> Receipt) -> bool {
        let id = &header.receipt.request_id;
        let Some(waiters) = self.0.get_mut(id) else { return false };
        waiters.retain(|waiter| !waiter.reply.is_abandoned());
        let due = waiters.extract_if(.., |waiter| header.has_reached(waiter.wanted));
        let told = due.map(|waiter| waiter.reply.send(Ok(receipt()))).count();
        if waiters.is_empty() {
            self.0.remove(id);
        }
        told > 0
    }

    fn leads(&self, from: BlockId, to: BlockId) -> bool {
        let live = self.0.values().flatten().filter(|waiter| !waiter.reply.is_abandoned());
        let edges: Vec<_> = live.filter_map(|waiter| waiter.edge).collect();
        let (mut seen, mut next) = (HashSet::from([from]), vec![from]);
        while let Some(block) = next.pop() {
            let awaited = edges.iter().filter(|(waiter, _)| *waiter == block).map(|(_, awaited)| *awaited);
            next.extend(awaited.filter(|awaited| seen.insert(*awaited)));
        }
        seen.contains(&to)
    }
}

/// A message's receipt; with a state, once it has reached that or can go no further.
#[derive(Clone, Message)]
#[rtype(result = "Reply")]
pub(crate) struct Track {
    pub id: RequestId,
    pub wanted: Option<MessageState>,
    /// The agent that waits, if it is one.
    pub agent: Option<BlockId>,
}

impl Handler<Track> for Messaging {
    type Result = Deferred<Reply>;

    fn handle(&mut self, Track { id, wanted, agent }: Track, ctx: &mut Context<Self>) -> Self::Result {
        const DEADLOCK: &str = "it is itself waiting for your answer, so you would wait for each other for ever; \
            answer it first, or send without waiting";
        let wanted = wanted.unwrap_or(MessageState::Held);
        let Some(letter) = self.ledger.get(&id).filter(|letter| !letter.header.has_reached(wanted)) else {
            return Deferred::now(self.receipt(&id));
        };
        let edge = agent.zip(letter.header.target());
        if edge.is_some_and(|(agent, target)| self.waits.leads(target, agent)) {
            let error = Error::new(
                ErrorCode::Conflict,
                format!("cannot wait for {}: {DEADLOCK}", letter.header.terms.to),
            );
            let is_own_ask = letter.header.terms.own_turn && letter.header.sender() == agent;
            if is_own_ask && letter.is_untouched() && letter.ticket.void() {
                self.record_unwatched(&[id], Progress::Cancelled(error.message.clone()), ctx);
            }
            return Deferred::now(Err(error));
        }
        let (reply, waiters) = (Deferred::later(), self.waits.0.entry(id).or_default());
        waiters.retain(|waiter| !waiter.reply.is_abandoned());
        waiters.push(Waiter { wanted, edge, reply: reply.clone() });
        reply
    }
}

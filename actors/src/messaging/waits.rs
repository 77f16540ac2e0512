//! Who waits for which message, and refusing a wait that could never end.

use std::collections::{HashMap, HashSet};

use actix::prelude::*;
use troupe_protocol::{BlockId, Error, ErrorCode, MessageState, Receipt, RequestId};

use super::{Header, Messaging, Progress, Reply};
use crate::kernel::Deferred;

struct Waiter {
    wanted: MessageState,
    is_sender: bool,
    edge: Option<Edge>,
    reply: Deferred<Reply>,
}

/// An agent whose turn cannot end while it waits for `target`. A cycle of these is a deadlock.
#[derive(Clone, Copy)]
struct Edge {
    agent: BlockId,
    target: BlockId,
}

#[derive(Default)]
pub(super) struct Waits(HashMap<RequestId, Vec<Waiter>>);

impl Waits {
    /// Returns whether its sender was told.
    pub fn wake(&mut self, header: &Header, receipt: impl Fn() -> Receipt) -> bool {
        let id = &header.receipt.request_id;
        let Some(waiters) = self.0.get_mut(id) else { return false };
        waiters.retain(|waiter| !waiter.reply.is_abandoned());
        let due = waiters.extract_if(.., |waiter| header.has_reached(waiter.wanted));
        let mut is_told = false;
        for waiter in due {
            is_told |= waiter.is_sender;
            waiter.reply.send(Ok(receipt()));
        }
        if waiters.is_empty() {
            self.0.remove(id);
        }
        is_told
    }

    /// Ends an agent's waits, and gives the messages that they were for.
    pub fn end_those_of(&mut self, agent: BlockId, error: &Error) -> Vec<RequestId> {
        let mut ids = Vec::new();
        self.0.retain(|id, waiters| {
            for waiter in waiters.extract_if(.., |waiter| waiter.edge.is_some_and(|edge| edge.agent == agent))
            {
                waiter.reply.send(Err(error.clone()));
                ids.push(id.clone());
            }
            !waiters.is_empty()
        });
        ids
    }

    /// Whether `from` is `to`, or waits for it, directly or through others.
    fn leads(&self, from: BlockId, to: BlockId) -> bool {
        let live = self.0.values().flatten().filter(|waiter| !waiter.reply.is_abandoned());
        let edges: Vec<_> = live.filter_map(|waiter| waiter.edge).collect();
        let (mut seen, mut next) = (HashSet::from([from]), vec![from]);
        while let Some(block) = next.pop() {
            let awaited = edges.iter().filter(|edge| edge.agent == block).map(|edge| edge.target);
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
    pub by: Option<BlockId>,
    /// Its turn cannot end meanwhile.
    pub holds_turn: bool,
}

impl Handler<Track> for Messaging {
    type Result = Deferred<Reply>;

    fn handle(
        &mut self,
        Track { id, wanted, by, holds_turn }: Track,
        ctx: &mut Context<Self>,
    ) -> Self::Result {
        const DEADLOCK: &str = "it is itself waiting for your answer, so you would wait for each other for ever; \
            answer it first, or send without waiting";
        let wanted = wanted.unwrap_or(MessageState::Held);
        let Some(letter) = self.ledger.get(&id).filter(|letter| !letter.header.has_reached(wanted)) else {
            return Deferred::now(self.receipt(&id));
        };
        let (agent, header) = (by.filter(|_| holds_turn), &letter.header);
        let edge = agent.zip(header.target()).map(|(agent, target)| Edge { agent, target });
        let is_sender = by == header.sender().filter(|_| header.terms.by_agent);
        if edge.is_some_and(|edge| self.waits.leads(edge.target, edge.agent)) {
            let error =
                Error::new(ErrorCode::Conflict, format!("cannot wait for {}: {DEADLOCK}", header.terms.to));
            let is_own_ask = header.terms.own_turn && header.sender() == agent;
            if is_own_ask && letter.void() {
                self.record_unwatched(&[id], Progress::Cancelled(error.message.clone()), ctx);
            }
            return Deferred::now(Err(error));
        }
        let (reply, waiters) = (Deferred::later(), self.waits.0.entry(id).or_default());
        waiters.retain(|waiter| !waiter.reply.is_abandoned());
        waiters.push(Waiter { wanted, is_sender, edge, reply: reply.clone() });
        reply
    }
}

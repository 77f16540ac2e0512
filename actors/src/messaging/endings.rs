//! Messages that end because they are cancelled, or because their sender or their target has gone.

use actix::prelude::*;
use troupe_protocol::{BlockId, Error, ErrorCode, MessageState, Receipt, RequestId, Sender};

use super::{Change, Letter, Messaging, Progress, Reply, Stored};

impl Messaging {
    pub(super) fn fail_all(&mut self, block: BlockId, ctx: &mut Context<Self>) {
        let ids: Vec<_> = self
            .ledger
            .stored(Some(block), 0)
            .filter(|letter| letter.header.terms.node.is_none())
            .map(|letter| letter.id().clone())
            .collect();
        self.record_unwatched(&ids, Progress::Failed("its target was closed".to_owned()), ctx);
    }

    /// Not every agent tells its tools when it stops waiting for them. One that went on would take
    /// messages and answers that nobody reads.
    pub(super) fn end_waits_of(&mut self, block: BlockId, why: &str, ctx: &mut Context<Self>) {
        let error = Error::new(ErrorCode::Conflict, why);
        self.collectors.remove(&block).into_iter().for_each(|collector| collector.refuse(error.clone()));
        let awaited = self.waits.end_those_of(block, &error);
        let letters = awaited.iter().filter_map(|id| self.ledger.get(id)).chain(self.ledger.stored(None, 0));
        let asks = letters.filter(|letter| {
            let header = &letter.header;
            header.sender() == Some(block) && header.terms.own_turn && !header.forwards && letter.void()
        });
        let ids: Vec<_> = asks.map(|letter| letter.id().clone()).collect();
        self.record_unwatched(&ids, Progress::Cancelled(why.to_owned()), ctx);
    }
}

/// Cancels a message that its target does not have yet, in the name of this sender.
#[derive(Clone, Message)]
#[rtype(result = "Reply")]
pub(crate) struct Cancel(pub RequestId, pub Sender);

impl Handler<Cancel> for Messaging {
    type Result = Stored<Receipt>;

    fn handle(&mut self, Cancel(id, by): Cancel, _: &mut Context<Self>) -> Self::Result {
        let mut change = Change::default();
        if self.ledger.get(&id).is_some_and(Letter::void) {
            self.advance(
                std::slice::from_ref(&id),
                Progress::Cancelled(format!("{by} cancelled it")),
                &mut change,
            );
        }
        let cancelled = self.header(&id).and_then(|header| match header.receipt.state {
            MessageState::Cancelled => Ok(()),
            state if header.finished => {
                Err(Error::new(ErrorCode::Conflict, format!("this message has ended as {state}")))
            }
            _ => Err(Error::new(
                ErrorCode::Conflict,
                "its target has this message already; `troupe interrupt` ends an agent's turn",
            )),
        });
        self.acknowledge(id, cancelled, change)
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct ProcessEnded(pub BlockId);

impl Handler<ProcessEnded> for Messaging {
    type Result = ();

    fn handle(&mut self, ProcessEnded(block): ProcessEnded, ctx: &mut Context<Self>) {
        self.end_waits_of(block, "its sender's process ended", ctx);
    }
}

/// A block has closed, so its unfinished messages have failed.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct TargetClosed(pub BlockId);

impl Handler<TargetClosed> for Messaging {
    type Result = ();

    fn handle(&mut self, TargetClosed(block): TargetClosed, ctx: &mut Context<Self>) {
        self.fail_all(block, ctx);
        self.senders.forget(block);
        self.nudges.remove(&block);
        self.collectors.remove(&block);
    }
}

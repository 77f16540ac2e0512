//! The `messaging` actor: stores each message, tells its target, and keeps its receipt.
//!
//! A message is on disk before it is acknowledged or offered. Targets fetch their own mail and report
//! on it, and every step may be repeated, so a crash on either side loses nothing.

mod dispatch;
pub mod envelope;
pub(crate) mod ledger;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use actix::prelude::*;
use troupe_protocol::{
    BlockId, CallKey, Error, ErrorCode, Event, MessageState, Priority, Receipt, RequestId, Sender, Tier,
};

use crate::kernel::{Deferred, Kept, Supervised, crash};
use crate::now_ms;
use crate::runtime::Services;
use crate::store::{Batch, StoreError, Table};
use ledger::{Header, Ledger, Target};
pub use ledger::{Letter, Progress};

const HEADERS: Table<Header> = Table::new("message");
const BODIES: Table<Arc<str>> = Table::new("message-body");
const UNFINISHED: Table<RequestId> = Table::new("message-unfinished");

type Reply = Result<Receipt, Error>;

pub struct State {
    services: Arc<Services>,
    last_seq: u64,
}

impl State {
    pub fn new(services: &Arc<Services>) -> Self {
        Self { services: services.clone(), last_seq: services.store.epoch() }
    }
}

pub struct Messaging {
    state: Kept<Self>,
    ledger: Ledger,
    waiters: HashMap<RequestId, Vec<(MessageState, Deferred<Reply>)>>,
    /// The messages to the person whose calls to action are being watched.
    asking: HashSet<RequestId>,
}

impl Messaging {
    fn reload(&mut self) -> Result<(), StoreError> {
        for id in self.state.services.store.all(UNFINISHED)? {
            if let Some(letter) = self.find(&id)? {
                self.ledger.insert(letter, true);
            }
        }
        Ok(())
    }

    fn find(&mut self, id: &RequestId) -> Result<Option<Letter>, StoreError> {
        if let Some(letter) = self.ledger.letter(id) {
            return Ok(Some(letter.clone()));
        }
        let store = &self.state.services.store;
        let Some(header) = store.get(HEADERS, id)? else { return Ok(None) };
        Ok(store.get(BODIES, id)?.map(|body| Letter { header, body }))
    }

    fn header(&mut self, id: &RequestId) -> Result<Header, Error> {
        let letter = self.find(id)?.ok_or_else(|| Error::not_found(format!("no message has the id {id}")))?;
        Ok(letter.header)
    }

    fn receipt(&mut self, id: &RequestId) -> Reply {
        self.header(id).map(|header| self.ledger.receipt(&header))
    }

    fn announce(&self, header: &Header) {
        let (receipt, bus) = (self.ledger.receipt(header), &self.state.services.bus);
        if let (MessageState::Accepted, Some(block_id)) = (receipt.state, receipt.block_id) {
            bus.publish(Event::MessageAccepted { block_id, message_id: receipt.request_id.clone() });
        }
        bus.publish(Event::Message(Receipt { answer: None, ..receipt }));
    }

    /// Tells waiters at once, since a target repeats its report until that is on disk.
    fn record(&mut self, id: RequestId, progress: Progress) -> ResponseActFuture<Self, Result<(), Error>> {
        let Some(letter) = self.ledger.letter(&id) else { return Box::pin(fut::ok(())) };
        let before = letter.header.receipt.state;
        letter.header.advance(progress);
        let header = letter.header.clone();
        if header.receipt.state != before {
            self.announce(&header);
        }
        for (wanted, waiter) in self.waiters.remove(&id).unwrap_or_default() {
            match header.has_reached(wanted) {
                true => waiter.send(Ok(self.ledger.receipt(&header))),
                false => self.waiters.entry(id.clone()).or_default().push((wanted, waiter)),
            }
        }
        let batch = Batch::default().put(HEADERS, &id, &header);
        let batch = if header.finished { batch.remove(UNFINISHED, &id) } else { batch };
        Box::pin(self.state.services.store.commit(batch).into_actor(self).map_ok(move |(), this, _| {
            if header.finished {
                this.ledger.remove(&id);
            }
        }))
    }
}

impl Supervised for Messaging {
    const KIND: &'static str = "messaging";
    const MAILBOX: usize = 16_384;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state, ledger: Ledger::default(), waiters: HashMap::new(), asking: HashSet::new() })
    }
}

impl Actor for Messaging {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.wait(self.state.services.store.barrier().into_actor(self).map(|synced, this, ctx| {
            synced.and_then(|()| Ok(this.reload()?)).unwrap_or_else(|error| crash(error));
            for target in this.ledger.targets() {
                ctx.spawn(this.dispatch(target));
            }
        }));
    }
}

/// Stores a message. Submitting the same one again gives its receipt.
#[derive(Clone, Message)]
#[rtype(result = "Reply")]
pub struct Submit {
    pub id: RequestId,
    pub from: Sender,
    pub target: Target,
    pub body: Arc<str>,
    pub priority: Priority,
    pub tier: Tier,
    pub own_turn: bool,
}

impl Handler<Submit> for Messaging {
    type Result = ResponseActFuture<Self, Reply>;

    fn handle(&mut self, submit: Submit, _: &mut Context<Self>) -> Self::Result {
        let (id, target) = (submit.id.clone(), submit.target);
        let (batch, is_new) = match self.admit(submit) {
            Ok(Some(batch)) => (batch, true),
            // The first attempt may still be on its way to the disk, so this one waits too.
            Ok(None) => (Batch::default(), false),
            Err(error) => return Box::pin(fut::err(error)),
        };
        let stored = self.state.services.store.commit(batch).into_actor(self);
        Box::pin(stored.then(move |stored, this, _| -> Self::Result {
            match (&stored, is_new) {
                (Ok(()), true) => {
                    this.ledger.mark_on_disk(&id);
                    this.header(&id).iter().for_each(|header| this.announce(header));
                }
                (Err(_), true) => this.ledger.remove(&id),
                (_, false) => {}
            }
            // The sender hears only once the target knows, so it never finds that target still idle.
            Box::pin(this.dispatch(target).map(move |(), this, _| stored.and_then(|()| this.receipt(&id))))
        }))
    }
}

impl Messaging {
    /// Returns what to commit, or None for a retry.
    fn admit(&mut self, submit: Submit) -> Result<Option<Batch>, Error> {
        let Submit { id, from, target, body, priority, tier, own_turn } = submit;
        if let Some(first) = self.find(&id)? {
            let receipt = &first.header.receipt;
            if (receipt.from.block(), receipt.block_id, &first.body) == (from.block(), target, &body) {
                return Ok(None);
            }
            let message = format!("the request_id {id} belongs to a different message; use a new one");
            return Err(Error::new(ErrorCode::Conflict, message));
        }
        self.ledger.check_room(target, body.len())?;
        self.state.last_seq += 1;
        let receipt = Receipt {
            request_id: id.clone(),
            state: MessageState::Held,
            block_id: target,
            from,
            sent_ms: now_ms(),
            reason: None,
            answer: None,
        };
        let (seq, call) = (self.state.last_seq, target.is_none().then(CallKey::random));
        let header =
            Header { seq, receipt, priority, tier, own_turn, call, attempted: false, finished: false };
        let batch =
            Batch::default().put(HEADERS, &id, &header).put(BODIES, &id, &body).put(UNFINISHED, &id, &id);
        self.ledger.insert(Letter { header, body }, false);
        Ok(Some(batch))
    }
}

/// A message's receipt; with a state, once it has reached that or can go no further.
#[derive(Clone, Message)]
#[rtype(result = "Reply")]
pub struct Track(pub RequestId, pub Option<MessageState>);

impl Handler<Track> for Messaging {
    type Result = Deferred<Reply>;

    fn handle(&mut self, Track(id, wanted): Track, _: &mut Context<Self>) -> Self::Result {
        let wanted = wanted.unwrap_or(MessageState::Held);
        if self.ledger.letter(&id).is_none_or(|letter| letter.header.has_reached(wanted)) {
            return Deferred::now(self.receipt(&id));
        }
        let (reply, waiters) = (Deferred::later(), self.waiters.entry(id).or_default());
        waiters.retain(|(_, waiter)| !waiter.is_abandoned());
        waiters.push((wanted, reply.clone()));
        reply
    }
}

/// The first of a block's unfinished messages that follow `after`, in order.
#[derive(Clone, Message)]
#[rtype(result = "Vec<Letter>")]
pub struct Fetch {
    pub block: BlockId,
    pub after: u64,
    pub most: usize,
}

impl Handler<Fetch> for Messaging {
    type Result = Vec<Letter>;

    fn handle(&mut self, Fetch { block, after, most }: Fetch, _: &mut Context<Self>) -> Vec<Letter> {
        self.ledger.pending(Some(block), after).take(most).cloned().collect()
    }
}

/// Why a block takes no more messages for now; None once it does.
#[derive(Message)]
#[rtype(result = "()")]
pub struct Holding(pub BlockId, pub Option<String>);

impl Handler<Holding> for Messaging {
    type Result = ();

    fn handle(&mut self, Holding(block, reason): Holding, _: &mut Context<Self>) {
        self.ledger.hold(Some(block), reason);
    }
}

/// Replies once the progress is on disk.
#[derive(Clone, Message)]
#[rtype(result = "Result<(), Error>")]
pub struct Report(pub RequestId, pub Progress);

impl Handler<Report> for Messaging {
    type Result = ResponseActFuture<Self, Result<(), Error>>;

    fn handle(&mut self, Report(id, progress): Report, _: &mut Context<Self>) -> Self::Result {
        self.record(id, progress)
    }
}

/// A block has closed, so its unfinished messages have failed.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub struct TargetClosed(pub BlockId);

impl Handler<TargetClosed> for Messaging {
    type Result = ();

    fn handle(&mut self, TargetClosed(block): TargetClosed, ctx: &mut Context<Self>) {
        self.fail_all(block, ctx);
    }
}

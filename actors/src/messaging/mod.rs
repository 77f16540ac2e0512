//! The `messaging` actor: stores each message, tells its target, and keeps its receipt.
//!
//! A message is on disk before it is acknowledged or offered. Targets fetch their own mail and report
//! on it, and every step may be repeated, so a crash on either side loses nothing.

pub(crate) mod audit;
mod change;
mod dispatch;
mod endings;
pub mod envelope;
mod expiry;
mod inbox;
mod ledger;
pub(crate) mod letter;
mod notes;
mod nudges;
mod routing;
mod senders;
mod submit;
mod waits;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use actix::prelude::*;
use troupe_protocol::{BlockId, CallKey, Error, Event, MessageState, Pending, Receipt, RequestId, limits};

use crate::kernel::{Kept, Supervised, crash};
use crate::runtime::Services;
use crate::store::{Ring, StoreError, Table};
use change::Change;
pub(crate) use endings::{Cancel, ProcessEnded, TargetClosed};
pub(crate) use inbox::Collect;
use ledger::Ledger;
pub use letter::{Header, Letter, Progress, Target, Terms, Ticket};
pub(crate) use notes::Forward;
pub(crate) use nudges::{NUDGES, Nudge};
pub(crate) use routing::Reroute;
pub(crate) use submit::{Pace, Refused, Submit};
pub(crate) use waits::Track;

const HEADERS: Table<Header> = Table::new("message");
const BODIES: Table<Arc<str>> = Table::new("message-body");
const UNFINISHED: Table<RequestId> = Table::new("message-unfinished");

type Reply = Result<Receipt, Error>;

/// Ends once what was changed is on disk.
type Stored<T> = ResponseActFuture<Messaging, Result<T, Error>>;

pub struct State {
    services: Arc<Services>,
    last_seq: u64,
    /// The last incarnation's. Blocks still hold its tickets.
    old_ledger: Ledger,
    ended: Ring,
}

impl State {
    pub fn load(services: &Arc<Services>) -> Result<Self, StoreError> {
        let (places, count) = (Table::new("message-ended"), Table::new("message-ended-count"));
        let ended = Ring::load(&services.store, places, count, limits::ENDED_MESSAGES)?;
        Ok(Self {
            services: services.clone(),
            last_seq: services.store.epoch(),
            old_ledger: Ledger::default(),
            ended,
        })
    }
}

pub struct Messaging {
    state: Kept<Self>,
    ledger: Ledger,
    waits: waits::Waits,
    senders: senders::Senders,
    collectors: HashMap<BlockId, inbox::Collector>,
    /// The calls to action that are being watched.
    calls: HashSet<CallKey>,
    /// The nudges of this run, which the store may not have yet.
    nudges: HashMap<BlockId, nudges::Streak>,
    last_audit: u64,
    /// When the next message runs out of time, and the timer for that.
    alarm: Option<(u64, SpawnHandle)>,
}

impl Messaging {
    fn reload(&mut self) -> Result<(), StoreError> {
        let old_ledger = std::mem::take(&mut self.state.old_ledger);
        self.last_audit = audit::last(&self.state.services.store)?;
        for id in self.state.services.store.all(UNFINISHED)? {
            let Some(mut letter) = self.find(&id)? else { continue };
            letter.ticket = old_ledger
                .get(&id)
                .map(|old| old.ticket.clone())
                .filter(|old| !old.is_void())
                .unwrap_or_default();
            self.ledger.insert(letter, true);
        }
        for letter in self.ledger.all(|letter| letter.header.attempted) {
            self.senders.follow(&letter.header, 0);
        }
        Ok(())
    }

    fn find(&self, id: &RequestId) -> Result<Option<Letter>, StoreError> {
        if let Some(letter) = self.ledger.get(id) {
            return Ok(Some(letter.clone()));
        }
        let store = &self.state.services.store;
        let Some(header) = store.get(HEADERS, id)? else { return Ok(None) };
        Ok(store.get(BODIES, id)?.map(|body| Letter { header, body, ticket: Ticket::default() }))
    }

    fn header(&self, id: &RequestId) -> Result<Header, Error> {
        let header = match self.ledger.get(id) {
            Some(letter) => Some(letter.header.clone()),
            None => self.state.services.store.get(HEADERS, id)?,
        };
        header.ok_or_else(|| Error::not_found(format!("no message has the id {id}")))
    }

    fn receipt(&self, id: &RequestId) -> Reply {
        self.header(id).map(|header| self.ledger.receipt(&header))
    }
}

impl Drop for Messaging {
    fn drop(&mut self) {
        self.state.old_ledger = std::mem::take(&mut self.ledger);
    }
}

impl Supervised for Messaging {
    const KIND: &'static str = "messaging";
    const MAILBOX: usize = 16_384;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        let (ledger, waits, senders, collectors, calls, nudges, last_audit, alarm) = Default::default();
        Ok(Self { state, ledger, waits, senders, collectors, calls, nudges, last_audit, alarm })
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
            this.ledger.ids(|_| true).iter().for_each(|id| this.watch(id, ctx));
            this.reroute(ctx);
        }));
    }
}

/// A message's header, whether or not it has ended.
#[derive(Clone, Message)]
#[rtype(result = "Result<Header, Error>")]
pub(crate) struct Look(pub RequestId);

impl Handler<Look> for Messaging {
    type Result = Result<Header, Error>;

    fn handle(&mut self, Look(id): Look, _: &mut Context<Self>) -> Self::Result {
        self.header(&id)
    }
}

/// The unfinished messages: all of them, or only those `to` a target, or that `involve` a block.
#[derive(Clone, Default, Message)]
#[rtype(result = "Vec<Pending>")]
pub(crate) struct List {
    pub to: Option<Target>,
    pub involve: Option<BlockId>,
    /// These are listed even if they have ended.
    pub also: Vec<RequestId>,
}

impl Handler<List> for Messaging {
    type Result = Vec<Pending>;

    fn handle(&mut self, List { to, involve, also }: List, _: &mut Context<Self>) -> Vec<Pending> {
        let is_wanted = |Letter { header, .. }: &Letter| {
            to.is_none_or(|to| to == header.target())
                && (involve.is_none() || [header.target(), header.sender()].contains(&involve))
        };
        let ended = also.iter().filter_map(|id| self.find(id).ok()?).filter(is_wanted);
        let letters = self.ledger.all(is_wanted).into_iter().cloned().chain(ended);
        let in_order: BTreeMap<_, _> =
            letters.map(|letter| (letter.header.seq, self.ledger.describe(&letter))).collect();
        in_order.into_values().collect()
    }
}

/// At most `most` of a block's unfinished messages that follow `after`, in order.
#[derive(Clone, Message)]
#[rtype(result = "Vec<Letter>")]
pub struct Fetch {
    pub block: BlockId,
    /// The block has taken those up to this one, whether or not it has reported that yet.
    pub taken: u64,
    pub after: u64,
    pub most: usize,
}

impl Handler<Fetch> for Messaging {
    type Result = Vec<Letter>;

    fn handle(&mut self, Fetch { block, taken, after, most }: Fetch, _: &mut Context<Self>) -> Vec<Letter> {
        let in_hand = self.ledger.pending(Some(block), 0).take_while(|letter| letter.header.seq <= taken);
        in_hand.for_each(|letter| _ = letter.ticket.take());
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
        self.ledger.hold(Some(block), reason.clone());
        self.state.services.bus.publish(Event::MessageHold { block_id: block, reason });
    }
}

/// Replies once the progress is on disk.
#[derive(Clone, Message)]
#[rtype(result = "Result<(), Error>")]
pub struct Report(pub RequestId, pub Progress);

impl Handler<Report> for Messaging {
    type Result = Stored<()>;

    fn handle(&mut self, Report(id, progress): Report, ctx: &mut Context<Self>) -> Self::Result {
        let header = self.ledger.get(&id).map(|letter| &letter.header);
        let in_turn =
            header.filter(|header| header.receipt.state == MessageState::Accepted).and_then(Header::target);
        if let (Some(block), Progress::Failed(_)) = (in_turn, &progress) {
            self.end_waits_of(block, "its sender's turn was cut short", ctx);
        }
        self.record(&[id], progress)
    }
}

//! Every change to the ledger: made in memory at once, stored in one commit, and then made known.

use std::collections::HashSet;
use std::fmt::Display;

use actix::prelude::*;
use futures_util::future::join_all;
use serde::Serialize;
use troupe_protocol::{Event, MessageState, RequestId};

use super::notes::Ended;
use super::{BODIES, HEADERS, Header, Messaging, Progress, Stored, Target, Ticket, UNFINISHED};
use crate::attention::Withdraw;
use crate::now_ms;
use crate::store::{Batch, Table};

#[derive(Default)]
pub(super) struct Change {
    batch: Batch,
    /// Messages that take a new place in a queue. Nobody is offered them until the commit.
    pub placed: Vec<RequestId>,
    finished: Vec<RequestId>,
    /// Targets whose mail has changed under them.
    pub stirred: HashSet<Target>,
}

impl Change {
    pub fn put<T: Serialize>(&mut self, table: Table<T>, id: impl Display, record: &T) {
        self.batch = std::mem::take(&mut self.batch).put(table, id, record);
    }

    pub fn is_empty(&self) -> bool {
        self.batch.is_empty()
    }

    pub fn remove<T>(&mut self, table: Table<T>, id: impl Display) {
        self.batch = std::mem::take(&mut self.batch).remove(table, id);
    }
}

impl Messaging {
    /// Only the messages that ended last are kept.
    fn retire(&self, id: &RequestId, change: &mut Change) {
        let forget = |batch: Batch, oldest: &str| batch.remove(HEADERS, oldest).remove(BODIES, oldest);
        change.batch =
            self.state.ended.add(&self.state.services.store, std::mem::take(&mut change.batch), id, forget);
    }

    pub(super) fn record(&mut self, ids: &[RequestId], progress: Progress) -> Stored<()> {
        let mut change = Change::default();
        self.advance(ids, progress, &mut change);
        self.commit(change)
    }

    /// If the commit fails, the messages are found unfinished at the next start and end the same way.
    pub(super) fn record_unwatched(
        &mut self,
        ids: &[RequestId],
        progress: Progress,
        ctx: &mut Context<Self>,
    ) {
        let mut change = Change::default();
        self.advance(ids, progress, &mut change);
        self.commit_unwatched(change, ctx);
    }

    /// Tells waiters at once, since a target repeats its report until that is on disk.
    pub(super) fn advance(&mut self, ids: &[RequestId], progress: Progress, change: &mut Change) {
        let mut ended = Vec::new();
        for id in ids {
            let Some(header) = self.ledger.header_mut(id) else { continue };
            let before = header.receipt.state;
            if !header.advance(progress.clone()) {
                continue;
            }
            let header = header.clone();
            change.put(HEADERS, id, &header);
            if let (Some(node), Some(cluster), Some(progress)) =
                (header.receipt.from.node(), &self.state.services.cluster, header.progress())
            {
                let id = header.terms.id_elsewhere.as_ref().unwrap_or(id);
                drop(cluster.tell(crate::cluster::Moved(node.clone(), id.clone(), progress)));
            }
            self.senders.follow(&header, now_ms());
            if header.receipt.state != before {
                self.announce(id);
                self.audit_progress(before, id, change);
            }
            let was_awaited = self.waits.wake(&header, || self.ledger.receipt(&header));
            if header.finished {
                change.remove(UNFINISHED, id);
                self.retire(id, change);
                change.finished.push(id.clone());
                if matches!(header.receipt.state, MessageState::Expired | MessageState::Cancelled) {
                    change.stirred.insert(header.target());
                }
                ended.push(Ended { header, was_awaited });
            }
        }
        let keys: HashSet<_> = ended.iter().filter_map(|ended| ended.header.call_key()).collect();
        for key in keys {
            if self.ledger.all(|letter| letter.header.call_key() == Some(key)).is_empty() {
                drop(self.state.services.attention.tell(Withdraw::Call(key)));
            }
        }
        self.tell_senders(ended, &progress, change);
    }

    /// Changes what has no bearing on a message's state.
    pub(super) fn edit(&mut self, id: &RequestId, change: &mut Change, edit: impl FnOnce(&mut Header)) {
        if let Some(header) = self.ledger.header_mut(id) {
            edit(header);
            change.put(HEADERS, id, header);
        }
    }

    /// Puts a message last in a target's queue. No block may hold a ticket for it.
    pub(super) fn requeue(&mut self, id: &RequestId, target: Target, change: &mut Change) {
        let Some(mut letter) = self.ledger.remove(id) else { return };
        change.stirred.insert(letter.header.target());
        self.state.last_seq += 1;
        let header = &mut letter.header;
        (header.seq, header.receipt.block_id, header.aside) = (self.state.last_seq, target, None);
        change.put(HEADERS, id, header);
        change.placed.push(id.clone());
        letter.ticket = Ticket::default();
        self.ledger.insert(letter, false);
    }

    /// The future ends only once the targets know, so a sender never finds its target still idle.
    pub(super) fn commit(&mut self, change: Change) -> Stored<()> {
        let Change { batch, placed, finished, mut stirred } = change;
        let stored = self.state.services.store.commit(batch).into_actor(self);
        Box::pin(stored.then(move |stored, this, ctx| {
            for id in &placed {
                let Some(header) = this.ledger.get(id).map(|letter| letter.header.clone()) else { continue };
                stirred.insert(header.target());
                if stored.is_ok() {
                    this.ledger.mark_on_disk(id);
                    this.announce(id);
                    this.watch(id, ctx);
                } else {
                    this.ledger.remove(id);
                }
            }
            finished.iter().filter(|_| stored.is_ok()).for_each(|id| drop(this.ledger.remove(id)));
            let told = stirred.into_iter().map(|target| {
                let (done, told) = tokio::sync::oneshot::channel();
                ctx.spawn(this.dispatch(target).map(|(), _, _| _ = done.send(())));
                told
            });
            join_all(told).into_actor(this).map(|_, _, _| stored)
        }))
    }

    pub(super) fn commit_unwatched(&mut self, change: Change, ctx: &mut Context<Self>) {
        if !change.is_empty() {
            ctx.spawn(self.commit(change).map(|_, _, _| ()));
        }
    }

    pub(super) fn announce(&self, id: &RequestId) {
        let Some(letter) = self.ledger.get(id) else { return };
        let (receipt, bus) = (&letter.header.receipt, &self.state.services.bus);
        if let (MessageState::Accepted, Some(block_id)) = (receipt.state, receipt.block_id) {
            bus.publish(Event::MessageAccepted { block_id, message_id: id.clone() });
        }
        bus.publish(Event::Message(self.ledger.describe(letter).into()));
    }
}

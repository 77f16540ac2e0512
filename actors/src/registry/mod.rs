//! The `registry` actor: which blocks exist, what they are called, their tabs, and opening and closing them.
//!
//! Its table outlives a crash, since it holds the addresses of running actors. An open or a close
//! that a crash cuts short is marked there, and is taken up again.

mod close;
mod identity;
mod layout;
mod names;
mod open;
mod retention;
mod tabs;
mod update;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use actix::prelude::*;
use troupe_protocol::{BlockId, CallKey, Candidate, Error, Tab};

use crate::block::{BlockHandle, RECORDS, Record};
use crate::kernel::{Kept, Supervised};
use crate::runtime::Services;
use crate::store::{Batch, StoreError};
pub(crate) use close::{Close, CloseAndForget, StopAll};
pub(crate) use identity::{HolderOf, Locate, OpenInbox, Register, Unregister};
use names::{Fit, Purpose};
pub(crate) use open::{Open, ResyncBlock};
pub(crate) use retention::ClosedBlocks;
pub(crate) use tabs::{ChangeTab, CloseTab, FindTabs};
pub(crate) use update::{Seen, Update};

type Procedure<T> = ResponseActFuture<Registry, Result<T, Error>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Opening,
    Open,
    /// Its controller is being exchanged.
    Changing,
    Closing,
}

struct Slot {
    block: BlockHandle,
    phase: Phase,
}

pub(crate) struct State {
    services: Arc<Services>,
    slots: HashMap<BlockId, Slot>,
    /// Oldest first.
    tabs: Vec<Tab>,
    /// What has been changed here, and not yet given to the store.
    changes: Batch,
    /// The blocks that a target has been found to fit, until any block's record changes.
    known: RefCell<HashMap<String, Vec<BlockId>>>,
    last_rank: u64,
    stopping: bool,
}

impl State {
    /// Starts an actor for each stored block.
    pub fn load(services: &Arc<Services>) -> Result<Self, StoreError> {
        let mut records = services.store.all(RECORDS)?;
        records.sort_by_key(|record| record.rank);
        let start = |record: Record| {
            let phase = if record.is_closing { Phase::Closing } else { Phase::Open };
            (record.id, Slot { block: BlockHandle::start(services, record, false), phase })
        };
        let slots = records.into_iter().map(start).collect();
        let mut tabs = services.store.all(tabs::TABS)?;
        tabs.sort_by_key(|tab| tab.created_ms);
        Ok(Self {
            services: services.clone(),
            slots,
            tabs,
            changes: Batch::default(),
            known: RefCell::default(),
            last_rank: services.store.epoch(),
            stopping: false,
        })
    }

    pub fn handles(&self) -> impl Iterator<Item = &BlockHandle> {
        self.slots.values().map(|slot| &slot.block)
    }

    /// The closing guard: nothing may be started in, or stored about, a block that is closing.
    fn open_block(&self, id: BlockId) -> Result<&BlockHandle, Error> {
        match self.slots.get(&id) {
            Some(Slot { block, phase: Phase::Closing }) => Err(block.is_closing()),
            Some(Slot { block, .. }) => Ok(block),
            None => Err(Error::not_found(format!("no block has the id {id}"))),
        }
    }

    fn enter_phase(&mut self, id: BlockId, from: Phase, to: Phase) {
        self.slots
            .get_mut(&id)
            .into_iter()
            .filter(|slot| slot.phase == from)
            .for_each(|slot| slot.phase = to);
    }

    /// Changes and announces a record, unless its block is closing.
    fn edit(&mut self, id: BlockId, change: impl FnOnce(&mut Record)) {
        let Ok(block) = self.open_block(id).cloned() else { return };
        let mut record = Record::clone(&block.record());
        change(&mut record);
        self.changes = std::mem::take(&mut self.changes).put(RECORDS, id, &record);
        block.set_record(record);
        self.known.get_mut().clear();
    }

    fn commit(&mut self) -> impl Future<Output = Result<(), Error>> + use<> {
        self.services.store.commit(std::mem::take(&mut self.changes))
    }

    fn resolve(&self, target: &str, purpose: Purpose) -> Result<(Fit, BlockHandle), Error> {
        let candidate = |block: &BlockHandle| {
            let record = block.record();
            let fit = names::fit(target, &record, purpose)?;
            Some((fit, Candidate { blockid: block.id, name: record.name.clone(), state: block.presence() }))
        };
        let (fit, id) = match target.parse() {
            Ok(id) if self.slots.contains_key(&id) => (Fit::Id, id),
            _ => names::choose(target, self.named(target).iter().filter_map(candidate).collect())?,
        };
        Ok((fit, self.slots[&id].block.clone()))
    }

    /// At least the blocks that the target fits for any purpose.
    fn named(&self, target: &str) -> Vec<BlockHandle> {
        let mut known = self.known.borrow_mut();
        if let Some(ids) = known.get(target) {
            return ids.iter().filter_map(|id| Some(self.slots.get(id)?.block.clone())).collect();
        }
        let fits = |block: &&BlockHandle| names::fit(target, &block.record(), Purpose::Message).is_some();
        let found: Vec<_> = self.handles().filter(fits).cloned().collect();
        if !found.is_empty() && known.len() < troupe_protocol::limits::BLOCKS {
            known.insert(target.to_owned(), found.iter().map(|block| block.id).collect());
        }
        found
    }
}

pub(crate) struct Registry {
    state: Kept<Self>,
    /// The wait for the next closed block to expire.
    pruning: Option<SpawnHandle>,
}

impl Registry {
    fn once_stored<T: 'static>(&mut self, outcome: Result<T, Error>) -> Procedure<T> {
        let stored = self.state.commit();
        Box::pin(async move { stored.await.and(outcome) }.into_actor(self))
    }
}

impl Supervised for Registry {
    const KIND: &'static str = "registry";
    const MAILBOX: usize = 16_384;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state, pruning: None })
    }
}

impl Actor for Registry {
    type Context = Context<Self>;

    /// Takes up what the last incarnation left unfinished.
    fn started(&mut self, ctx: &mut Context<Self>) {
        self.prune_closed(ctx);
        let slots: Vec<_> = self.state.slots.values().map(|slot| (slot.block.clone(), slot.phase)).collect();
        for (block, phase) in slots {
            match phase {
                Phase::Open => continue,
                Phase::Opening => ctx.spawn(self.finish_opening(block).map(|_, _, _| ())),
                Phase::Changing => ctx.spawn(self.change_controller(block).map(|_, _, _| ())),
                Phase::Closing => ctx.spawn(self.close(block.id).map(|_, _, _| ())),
            };
        }
    }
}

#[derive(Clone, Message)]
#[rtype(result = "Option<BlockHandle>")]
pub(crate) struct Get(pub BlockId);

impl Handler<Get> for Registry {
    type Result = Option<BlockHandle>;

    fn handle(&mut self, Get(id): Get, _: &mut Context<Self>) -> Self::Result {
        self.state.slots.get(&id).map(|slot| slot.block.clone())
    }
}

/// Finds a block by its id, a unique prefix of it, or its name.
#[derive(Clone, Message)]
#[rtype(result = "Result<BlockHandle, Error>")]
pub(crate) struct Resolve(pub String);

impl Handler<Resolve> for Registry {
    type Result = Result<BlockHandle, Error>;

    fn handle(&mut self, Resolve(target): Resolve, _: &mut Context<Self>) -> Self::Result {
        self.state.resolve(&target, Purpose::Control).map(|(_, block)| block)
    }
}

/// Oldest first.
#[derive(Clone, Message)]
#[rtype(result = "Vec<BlockHandle>")]
pub(crate) struct List;

impl Handler<List> for Registry {
    type Result = Vec<BlockHandle>;

    fn handle(&mut self, _: List, _: &mut Context<Self>) -> Self::Result {
        let mut blocks: Vec<_> = self.state.handles().cloned().collect();
        blocks.sort_by_cached_key(|block| block.record().rank);
        blocks
    }
}

/// A call to action of that block's has opened or ended.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Waiting {
    pub block: BlockId,
    pub key: CallKey,
    pub is_open: bool,
}

impl Handler<Waiting> for Registry {
    type Result = ();

    fn handle(&mut self, Waiting { block, key, is_open }: Waiting, _: &mut Context<Self>) {
        self.state.slots.get(&block).into_iter().for_each(|slot| slot.block.set_waiting(key, is_open));
    }
}

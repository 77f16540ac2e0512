//! The `registry` actor: which blocks exist, what they are called, and opening and closing them.
//!
//! Its table outlives a crash, since it holds the addresses of running actors. An open or a close
//! that a crash cuts short is marked there, and is taken up again.

mod lifecycle;
mod names;

use std::collections::HashMap;
use std::sync::Arc;

use actix::prelude::*;
use troupe_protocol::{BlockId, Candidate, Error, ErrorCode, Meta, Name};

use crate::block::{BlockHandle, RECORDS, Record, Spec};
use crate::kernel::{Kept, Supervised};
use crate::runtime::Services;
use crate::store::{Batch, StoreError};
pub(crate) use lifecycle::{Close, Open, StopAll};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Opening,
    Open,
    Closing,
}

struct Slot {
    block: BlockHandle,
    phase: Phase,
}

pub(crate) struct State {
    services: Arc<Services>,
    slots: HashMap<BlockId, Slot>,
    last_rank: u64,
    stopping: bool,
}

impl State {
    /// Starts an actor for each stored block.
    pub fn load(services: &Arc<Services>) -> Result<Self, StoreError> {
        let mut records = services.store.all(RECORDS)?;
        records.sort_by_key(|record| record.rank);
        let start = |record: Record| {
            (record.id, Slot { block: BlockHandle::start(services, record, false), phase: Phase::Open })
        };
        let slots = records.into_iter().map(start).collect();
        Ok(Self { services: services.clone(), slots, last_rank: services.store.epoch(), stopping: false })
    }

    pub fn handles(&self) -> impl Iterator<Item = &BlockHandle> {
        self.slots.values().map(|slot| &slot.block)
    }

    fn resolve(&self, target: &str) -> Result<BlockHandle, Error> {
        let candidate = |block: &BlockHandle| {
            let record = block.record();
            names::could_mean(target, block.id, record.name.as_ref()).then(|| Candidate {
                blockid: block.id,
                name: record.name.clone(),
                state: block.status().state,
            })
        };
        let id = match target.parse() {
            Ok(id) if self.slots.contains_key(&id) => id,
            _ => names::choose(target, self.handles().filter_map(candidate).collect())?,
        };
        Ok(self.slots[&id].block.clone())
    }
}

pub(crate) struct Registry {
    state: Kept<Self>,
}

impl Supervised for Registry {
    const KIND: &'static str = "registry";
    const MAILBOX: usize = 16_384;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { state })
    }
}

impl Actor for Registry {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.resume(ctx);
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
        self.state.resolve(&target)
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

/// Renames a block, and merges into its meta, where null removes a key.
#[derive(Clone, Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Update {
    pub id: BlockId,
    pub name: Option<Name>,
    pub meta: Meta,
}

impl Handler<Update> for Registry {
    type Result = ResponseActFuture<Self, Result<(), Error>>;

    fn handle(&mut self, update: Update, _: &mut Context<Self>) -> Self::Result {
        match self.update(update) {
            Ok(batch) => Box::pin(self.state.services.store.commit(batch).into_actor(self)),
            Err(error) => Box::pin(fut::err(error)),
        }
    }
}

impl Registry {
    fn update(&mut self, Update { id, name, meta }: Update) -> Result<Batch, Error> {
        // A record stored now would bring a closing block back at the next start.
        let Some(Slot { block, .. }) = self.state.slots.get(&id).filter(|slot| slot.phase != Phase::Closing)
        else {
            return Err(Error::new(ErrorCode::Conflict, "this block is closing"));
        };
        let mut record = Record::clone(&block.record());
        record.name = name.or(record.name);
        record.meta.extend(meta);
        record.meta.retain(|_, value| !value.is_null());
        let controller = Spec::parse(&record.meta, &self.state.services.settings.providers)?.controller;
        if controller.is_agent() != record.controller.is_agent() {
            return Err(Error::invalid(
                "a terminal cannot become an agent, nor an agent a terminal; open a new block",
            ));
        }
        record.controller = controller;
        let batch = Batch::default().put(RECORDS, id, &record);
        block.set_record(record);
        Ok(batch)
    }
}

//! Opening, closing and stopping blocks. Every step here may be done twice.

use std::io::ErrorKind;
use std::time::Duration;

use actix::prelude::*;
use futures_util::future::join_all;
use tokio::time::timeout;
use troupe_protocol::keeper::{Reach, Request};
use troupe_protocol::{BlockId, Error, ErrorCode, Meta, Name, TermSize, limits, meta};

use super::{Phase, Registry, Slot, names};
use crate::attention::Withdraw;
use crate::block::terminal::RUNS;
use crate::block::{BlockHandle, Drain, ENVIRONMENTS, Ending, Halt, RECORDS, Record, Resync, Spec};
use crate::messaging::TargetClosed;
use crate::process::environment::Environment;
use crate::store::Batch;
use crate::{new_secret, now_ms};

/// How long each step of a close waits for the block's actor. A stuck one cannot keep its block open.
const ACTOR_PATIENCE: Duration = Duration::from_secs(1);

type Procedure<T> = ResponseActFuture<Registry, Result<T, Error>>;

/// Stores a block and starts its program. If either fails, nothing is left of it.
#[derive(Message)]
#[rtype(result = "Result<BlockHandle, Error>")]
pub(crate) struct Open {
    pub name: Option<Name>,
    pub meta: Meta,
    pub size: TermSize,
    pub env: Environment,
    pub opened_by_agent: Option<BlockId>,
}

impl Handler<Open> for Registry {
    type Result = Procedure<BlockHandle>;

    fn handle(&mut self, open: Open, _: &mut Context<Self>) -> Self::Result {
        match self.admit(open) {
            Ok((block, batch)) => self.finish_opening(block, batch),
            Err(error) => Box::pin(fut::err(error)),
        }
    }
}

/// Replies once the block's processes, files and record are gone.
#[derive(Clone, Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Close(pub BlockId);

impl Handler<Close> for Registry {
    type Result = Procedure<()>;

    fn handle(&mut self, Close(id): Close, _: &mut Context<Self>) -> Self::Result {
        self.close(id)
    }
}

/// Ends every block's processes at once, and keeps the blocks for the next start.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct StopAll;

impl Handler<StopAll> for Registry {
    type Result = ResponseActFuture<Self, ()>;

    fn handle(&mut self, _: StopAll, _: &mut Context<Self>) -> Self::Result {
        self.state.stopping = true;
        let endings: Vec<_> =
            self.state.handles().cloned().map(|block| end_processes(block, Ending::Stop)).collect();
        Box::pin(join_all(endings).into_actor(self).map(|endings, _, _| {
            endings
                .into_iter()
                .filter_map(Result::err)
                .for_each(|error| tracing::warn!("while stopping: {error}"));
        }))
    }
}

impl Registry {
    /// Takes up what the last incarnation left unfinished.
    pub(super) fn resume(&mut self, ctx: &mut Context<Self>) {
        let unfinished = self.state.slots.values().filter(|slot| slot.phase != Phase::Open);
        for (block, phase) in unfinished.map(|slot| (slot.block.clone(), slot.phase)).collect::<Vec<_>>() {
            match phase {
                Phase::Opening => ctx.spawn(self.finish_opening(block, Batch::default()).map(|_, _, _| ())),
                _ => ctx.spawn(self.close(block.id).map(|_, _, _| ())),
            };
        }
    }

    fn admit(&mut self, open: Open) -> Result<(BlockHandle, Batch), Error> {
        let Open { name, mut meta, size, env, opened_by_agent } = open;
        let state = &mut *self.state;
        if state.stopping {
            return Err(Error::new(ErrorCode::Unavailable, "the server is stopping"));
        }
        if state.slots.len() >= limits::BLOCKS {
            let message = format!("{} blocks are open, which is the limit; close some", limits::BLOCKS);
            return Err(Error::new(ErrorCode::Busy, message));
        }
        let settings = &state.services.settings;
        let spec = Spec::parse(&meta, &settings.providers)?;
        meta.insert(meta::CONTROLLER.to_owned(), spec.controller.as_str().into());
        let is_taken =
            |name: &str| state.handles().any(|b| b.record().name.as_ref().is_some_and(|n| n.is(name)));
        let name = name.or_else(|| names::unused(&spec.agent.as_ref()?.provider_name, is_taken));
        let record = Record {
            id: BlockId::random(),
            rank: state.last_rank + 1,
            controller: spec.controller,
            name,
            meta,
            first_size: size,
            secret: new_secret(),
            opened_by_agent,
            created_ms: now_ms(),
        };
        // A missing directory or program is refused before anything is stored or announced.
        spec.launch(&record, env.clone(), None, settings)?;

        state.last_rank = record.rank;
        let batch = Batch::default().put(RECORDS, record.id, &record).put(ENVIRONMENTS, record.id, &env);
        let block = BlockHandle::start(&state.services, record, true);
        block.announce();
        state.slots.insert(block.id, Slot { block: block.clone(), phase: Phase::Opening });
        Ok((block, batch))
    }

    /// The record is on disk before there is a process, so no process is ever without a block.
    fn finish_opening(&mut self, block: BlockHandle, batch: Batch) -> Procedure<BlockHandle> {
        let (id, stored) = (block.id, self.state.services.store.commit(batch));
        let started = async move {
            stored.await?;
            match block.insist(Resync { force: false, respawn_if_done: false }).await? {
                Err(error) if error.code != ErrorCode::AlreadyExited => Err(error),
                _ => Ok(block),
            }
        };
        Box::pin(started.into_actor(self).then(move |started, this, _| -> Procedure<BlockHandle> {
            if started.is_err() {
                return Box::pin(this.close(id).map(|_, _, _| started));
            }
            if let Some(slot) = this.state.slots.get_mut(&id).filter(|slot| slot.phase == Phase::Opening) {
                slot.phase = Phase::Open;
            }
            Box::pin(fut::ready(started))
        }))
    }

    fn close(&mut self, id: BlockId) -> Procedure<()> {
        let Some(slot) = self.state.slots.get_mut(&id) else { return Box::pin(fut::ok(())) };
        slot.phase = Phase::Closing;
        Box::pin(erase(slot.block.clone()).into_actor(self).map(move |erased, this, _| {
            // Even if its record could not be removed, the block's actor is gone.
            if let Some(Slot { block, .. }) = this.state.slots.remove(&id) {
                block.mark_closed();
                // If messaging is too busy for this, it finds the block gone at its next start.
                drop(this.state.services.messaging.tell(TargetClosed(id)));
            }
            erased
        }))
    }
}

async fn end_processes(block: BlockHandle, ending: Ending) -> Result<(), Error> {
    drop(timeout(ACTOR_PATIENCE, block.insist(Halt(ending))).await);
    block.services.keeper.end(block.id, Reach::Tree).await?;
    drop(timeout(ACTOR_PATIENCE, block.insist(Drain)).await);
    Ok(())
}

async fn erase(block: BlockHandle) -> Result<(), Error> {
    let (id, services) = (block.id, &block.services);
    let ended = end_processes(block.clone(), Ending::Close).await;
    drop(timeout(ACTOR_PATIENCE, block.node().stop()).await);
    ended?;
    services.keeper.order(Request::Forget { block: id }).await?;
    services.attention.insist(Withdraw::AllOf(id)).await?;
    services
        .store
        .commit(Batch::default().remove(RECORDS, id).remove(ENVIRONMENTS, id).remove(RUNS, id))
        .await?;
    let dir = block.dir();
    match tokio::task::spawn_blocking(move || std::fs::remove_dir_all(dir)).await {
        Ok(Err(error)) if error.kind() != ErrorKind::NotFound => {
            tracing::warn!("cannot remove {}: {error}", block.dir().display());
        }
        _ => {}
    }
    Ok(())
}

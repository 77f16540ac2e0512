//! Closing blocks, and stopping them all. Every step here may be done twice.

use std::io::ErrorKind;
use std::time::Duration;

use actix::prelude::*;
use futures_util::future::{join_all, try_join_all};
use tokio::time::timeout;
use troupe_protocol::keeper::Reach;
use troupe_protocol::{AuditKind, BlockId, Closed, Error, StopOutcome, meta};

use super::tabs::Destination;
use super::{ClosedBlocks, Phase, Procedure, Registry, Slot};
use crate::attention::Withdraw;
use crate::block::terminal::{RUNS, ReadAlternate};
use crate::block::{BlockHandle, Drain, ENVIRONMENTS, Ending, Halt, RECORDS, Record};
use crate::checkout::CHECKOUTS;
use crate::container::{Shut, reclaim};
use crate::messaging::{NUDGES, TargetClosed};

/// How long each step waits for the block's actor. A stuck one cannot keep its block open.
const ACTOR_PATIENCE: Duration = Duration::from_secs(1);

/// How long a close waits for the engine. What it leaves is removed at the next close or start.
const ENGINE_PATIENCE: Duration = Duration::from_secs(30);

/// Replies once the block's processes, files and record are gone, and those of its drawer.
#[derive(Clone, Message)]
#[rtype(result = "Result<Closed, Error>")]
pub(crate) struct Close(pub BlockId);

impl Handler<Close> for Registry {
    type Result = Procedure<Closed>;

    fn handle(&mut self, Close(blockid): Close, _: &mut Context<Self>) -> Self::Result {
        self.close(blockid)
    }
}

/// [`Close`], with nothing kept of their text.
#[derive(Clone, Message)]
#[rtype(result = "Result<Closed, Error>")]
pub(crate) struct CloseAndForget(pub BlockId);

impl Handler<CloseAndForget> for Registry {
    type Result = Procedure<Closed>;

    fn handle(&mut self, CloseAndForget(blockid): CloseAndForget, _: &mut Context<Self>) -> Self::Result {
        self.close_and_forget(blockid)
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
        let stop = |block: BlockHandle| async move {
            if let Err(error) = end_processes(&block, Ending::Stop, Reach::Tree).await {
                tracing::warn!(block = %block.id, "while stopping: {error}");
            }
            if let Some(container) = &block.container {
                drop(container.mailbox.insist(Shut).await);
            }
        };
        Box::pin(
            join_all(self.state.handles().cloned().map(stop).collect::<Vec<_>>())
                .into_actor(self)
                .map(|_, _, _| ()),
        )
    }
}

impl Registry {
    pub(super) fn close(&mut self, blockid: BlockId) -> Procedure<Closed> {
        Box::pin(self.close_all(vec![blockid]).map_ok(move |closed, _, _| Closed {
            blockid,
            outcome: closed.iter().map(|closed| closed.outcome).max().unwrap_or_default(),
            kept: closed.into_iter().find_map(|closed| closed.kept),
        }))
    }

    /// The mark is stored with the intent to close. It also reaches a close that is under way.
    pub(super) fn close_and_forget(&mut self, blockid: BlockId) -> Procedure<Closed> {
        let ids = [blockid].into_iter().chain(self.state.drawer_of(blockid));
        for Slot { block, .. } in ids.filter_map(|id| self.state.slots.get(&id)) {
            block.set_record(Record { is_forgotten: true, ..Record::clone(&block.record()) });
        }
        self.close(blockid)
    }

    /// They and their drawers share one grace and one commit.
    pub(super) fn close_all(&mut self, mut ids: Vec<BlockId>) -> Procedure<Vec<Closed>> {
        let drawers: Vec<_> =
            ids.iter().filter_map(|id| self.state.drawer_of(*id)).filter(|id| !ids.contains(id)).collect();
        ids.extend(drawers);
        let begin = |id: BlockId| {
            self.state.edit(id, |record| record.is_closing = true);
            let slot = self.state.slots.get_mut(&id)?;
            slot.phase = Phase::Closing;
            Some(slot.block.clone())
        };
        let blocks: Vec<_> = ids.into_iter().filter_map(begin).collect();
        let intent = self.state.commit();
        let wound_up = async move {
            // Even on a full disk, processes can be ended.
            drop(intent.await);
            try_join_all(blocks.into_iter().map(wind_up)).await
        };
        Box::pin(wound_up.into_actor(self).and_then(|closed, this, _| {
            closed.iter().for_each(|closed| this.unlink(closed.blockid));
            this.state.commit().into_actor(this).map(|erased, this, ctx| {
                this.prune_closed(ctx);
                // Even if its record could not be removed, the block's actor is gone.
                closed.iter().for_each(|closed| this.forget(closed.clone()));
                erased.map(|()| closed)
            })
        }))
    }

    /// Takes the block out of its tab, its agent and the store.
    fn unlink(&mut self, id: BlockId) {
        let state = &mut *self.state;
        state.place(id, Destination::Nowhere);
        if let Some(agent) = state.slots.get(&id).and_then(|slot| slot.block.record().drawer_of) {
            state.edit(agent, |record| _ = record.meta.remove(meta::DRAWER));
        }
        state.changes = std::mem::take(&mut state.changes)
            .remove(RECORDS, id)
            .remove(ENVIRONMENTS, id)
            .remove(RUNS, id)
            .remove(NUDGES, id)
            .remove(CHECKOUTS, id);
    }

    fn forget(&mut self, closed: Closed) {
        if let Some(Slot { block, .. }) = self.state.slots.remove(&closed.blockid) {
            self.state.announce_tracking(block.id, block.record().controller, None);
            let record = block.record();
            if record.is_agent() || record.uid().is_some() || record.registration.is_some() {
                self.state.audit(AuditKind::Unregister, &block, "closed", None);
            }
            block.mark_closed(closed);
            // If messaging is too busy for this, it finds the block gone at its next start.
            drop(self.state.services.messaging.tell(TargetClosed(block.id)));
        }
    }
}

pub(super) async fn end_processes(
    block: &BlockHandle,
    ending: Ending,
    reach: Reach,
) -> Result<StopOutcome, Error> {
    drop(timeout(ACTOR_PATIENCE, block.insist(Halt(ending))).await);
    let outcome = block.services.keeper.end(block.id, None, reach).await?;
    drop(timeout(ACTOR_PATIENCE, block.insist(Drain)).await);
    Ok(outcome)
}

/// Ends all of a block that lives outside the registry and the store.
async fn wind_up(block: BlockHandle) -> Result<Closed, Error> {
    // A full-screen program takes its screen with it.
    let full_screen = match block.terminal() {
        Ok(terminal) => {
            timeout(ACTOR_PATIENCE, terminal.ask(ReadAlternate)).await.ok().and_then(Result::ok).flatten()
        }
        Err(_) => None,
    };
    let outcome = end_processes(&block, Ending::Close, Reach::Close).await?;
    drop(timeout(ACTOR_PATIENCE, block.stop_actor()).await);
    block.release(None).await?;
    if let Some(container) = &block.container {
        drop(timeout(ACTOR_PATIENCE, container.mailbox.node().stop()).await);
        drop(timeout(ENGINE_PATIENCE, reclaim(block.services.clone(), Some(block.id))).await);
    }
    block.services.attention.insist(Withdraw::AllOf(block.id)).await?;
    let kept = match block.services.store.get(CHECKOUTS, block.id)? {
        Some(checkout) => checkout.retire(&block.git_environment()?).await,
        None => None,
    };
    let blockid = block.id;
    drop(tokio::task::spawn_blocking(move || put_files_away(&block, full_screen)).await);
    Ok(Closed { blockid, outcome, kept })
}

/// This comes before the record is removed, so that a kill leaves no folder without a block.
fn put_files_away(block: &BlockHandle, full_screen: Option<String>) {
    if let Err(error) = ClosedBlocks::of(&block.services.settings).keep(block, full_screen) {
        tracing::warn!("cannot keep the text of {}: {error}", block.label());
    }
    let dir = &block.dir();
    if let Some(error) =
        std::fs::remove_dir_all(dir).err().filter(|error| error.kind() != ErrorKind::NotFound)
    {
        tracing::warn!("cannot remove {}: {error}", dir.display());
    }
}

//! Opening a block, and resyncing one. Every step here may be done twice.

use actix::prelude::*;
use troupe_protocol::{
    AuditKind, BlockId, Controller, Error, ErrorCode, Event, Meta, Name, TermSize, limits, meta,
};

use super::close::end_processes;
use super::update::storable;
use super::{Phase, Procedure, Registry, Slot, State, names};
use crate::block::terminal::{RUNS, reach_of_root};
use crate::block::{BlockHandle, ENVIRONMENTS, Ending, Record, Resync, Spec};
use crate::checkout::{CHECKOUTS, Checkout};
use crate::process::environment::Environment;
use crate::{new_secret, now_ms};

/// Stores a block and starts its program. If either fails, nothing is left of it.
#[derive(Default, Message)]
#[rtype(result = "Result<BlockHandle, Error>")]
pub(crate) struct Open {
    pub name: Option<Name>,
    pub meta: Meta,
    pub size: TermSize,
    pub env: Environment,
    pub tab: Option<String>,
    pub opened_by_agent: Option<BlockId>,
    /// If that agent has a drawer already, the reply is that one.
    pub drawer_of: Option<BlockId>,
    pub checkout: Option<Checkout>,
}

impl Handler<Open> for Registry {
    type Result = Procedure<BlockHandle>;

    fn handle(&mut self, open: Open, _: &mut Context<Self>) -> Self::Result {
        if let Some(drawer) = open.drawer_of.and_then(|agent| self.state.drawer_of(agent)) {
            return Box::pin(fut::ready(self.state.open_block(drawer).cloned()));
        }
        let tabs_before = self.state.tabs.len();
        match self.state.admit(open) {
            Ok(block) => {
                let new_tab = block.record().tab.filter(|_| self.state.tabs.len() > tabs_before);
                Box::pin(self.finish_opening(block).then(move |opened, this, _| match new_tab {
                    Some(tab) if opened.is_err() && this.state.remove_if_empty(tab) => {
                        this.once_stored(opened)
                    }
                    _ => Box::pin(fut::ready(opened)),
                }))
            }
            Err(error) => Box::pin(fut::err(error)),
        }
    }
}

impl State {
    fn admit(&mut self, open: Open) -> Result<BlockHandle, Error> {
        let Open { name, meta, size, env, tab, opened_by_agent, drawer_of, checkout } = open;
        if self.stopping {
            return Err(Error::new(ErrorCode::Unavailable, "the server is stopping"));
        } else if self.slots.len() >= limits::BLOCKS {
            let message = format!("{} blocks are open, which is the limit; close some", limits::BLOCKS);
            return Err(Error::new(ErrorCode::Busy, message));
        }
        let (id, mut meta) = (BlockId::random(), storable(meta));
        let spec = Spec::parse(&meta, &self.services.settings)?;
        meta.extend(
            spec.controller.map(|controller| (meta::CONTROLLER.to_owned(), controller.as_str().into())),
        );
        self.check_drawer(id, &spec)?;
        let owner = drawer_of.map(|agent| self.open_block(agent)).transpose()?;
        let destination = self.destination(tab.as_deref().unwrap_or_default())?;

        let is_taken = |name: &str| {
            name.parse().is_ok_and(|name| self.handles().any(|block| block.record().is_called(&name)))
        };
        let name = name.or(spec.name.clone()).or_else(|| match owner {
            Some(agent) => {
                format!("{}-shell", agent.label()).parse().ok().filter(|name: &Name| !is_taken(name.as_str()))
            }
            None => names::unused(&spec.agent.as_ref()?.provider_name, is_taken),
        });
        names::check(name.as_ref()).and(names::check(spec.uid.as_ref()))?;
        if opened_by_agent.is_some() {
            self.check_claims(name.iter().chain(&spec.uid), |other| {
                other.record().opened_by_agent == opened_by_agent
            })?;
        }
        let record = Record {
            id,
            rank: self.last_rank + 1,
            controller: spec.controller,
            first_name: name.clone(),
            name,
            registration: None,
            nonce: 0,
            container: spec.container.as_ref().map(|_| drawer_of.unwrap_or(id)),
            meta,
            first_size: size,
            secret: new_secret(),
            opened_by_agent,
            drawer_of,
            tab: None,
            is_closing: false,
            is_forgotten: false,
            created_ms: now_ms(),
        };
        if spec.controller.is_some() {
            // A missing directory or program is refused before anything is stored or announced.
            spec.plan(&record, env.clone(), &self.services.settings)?;
        }

        self.last_rank = record.rank;
        let block = BlockHandle::start(&self.services, record, true);
        self.slots.insert(id, Slot { block: block.clone(), phase: Phase::Opening });
        self.changes = std::mem::take(&mut self.changes).put(ENVIRONMENTS, id, &env);
        if let Some(checkout) = checkout {
            self.changes = std::mem::take(&mut self.changes).put(CHECKOUTS, id, &checkout);
        }
        self.edit(id, |_| ());
        self.place(id, destination);
        spec.drawer.into_iter().for_each(|drawer| self.edit(drawer, |record| record.drawer_of = Some(id)));
        if let Some(agent) = drawer_of {
            self.edit(agent, |record| _ = record.meta.insert(meta::DRAWER.to_owned(), id.to_string().into()));
        }
        self.announce_tracking(id, None, spec.controller);
        Ok(block)
    }

    pub(super) fn announce_tracking(
        &self,
        blockid: BlockId,
        before: Option<Controller>,
        after: Option<Controller>,
    ) {
        if before.is_some() != after.is_some() {
            self.services.bus.publish(Event::Tracked { blockid, tracked: after.is_some() });
        }
    }
}

impl Registry {
    /// The record is on disk before there is a process, so no process is ever without a block.
    pub(super) fn finish_opening(&mut self, block: BlockHandle) -> Procedure<BlockHandle> {
        let (id, stored) = (block.id, self.state.commit());
        let started = async move {
            stored.await?;
            match block.resync(Resync::default()).await {
                Err(error) if error.code != ErrorCode::AlreadyExited => Err(error),
                _ => Ok(block),
            }
        };
        Box::pin(started.into_actor(self).then(move |started, this, _| -> Procedure<BlockHandle> {
            let Ok(block) = started else {
                return Box::pin(this.close_and_forget(id).map(|_, _, _| started));
            };
            this.state.enter_phase(id, Phase::Opening, Phase::Open);
            block.remind_watchdog();
            // Only a block that has started takes a UID from another.
            this.state.evict_for(id);
            if block.record().is_agent() || block.record().uid().is_some() {
                this.state.audit(AuditKind::Register, &block, "opened", None);
            }
            if this.state.changes.is_empty() { Box::pin(fut::ok(block)) } else { this.once_stored(Ok(block)) }
        }))
    }

    /// Ends the old controller's root process, and gives the block the controller that its meta names.
    pub(super) fn change_controller(&mut self, block: BlockHandle) -> Procedure<()> {
        let id = block.id;
        self.state.enter_phase(id, Phase::Open, Phase::Changing);
        let ended = async move {
            let reach = reach_of_root(block.status().shellprocpid);
            end_processes(&block, Ending::Close, reach).await?;
            block.stop_actor().await;
            block.release(None).await
        };
        Box::pin(ended.into_actor(self).then(move |ended, this, _| -> Procedure<()> {
            let state = &mut *this.state;
            let Some(slot) = state.slots.get_mut(&id).filter(|slot| slot.phase == Phase::Changing) else {
                return Box::pin(fut::ready(ended));
            };
            let before = slot.block.record().controller;
            let after = slot.block.spec().map_or(before, |spec| spec.controller);
            slot.phase = Phase::Open;
            state.changes = std::mem::take(&mut state.changes).remove(RUNS, id);
            state.edit(id, |record| record.controller = after);
            state.slots.entry(id).and_modify(|slot| slot.block = slot.block.with_new_actor());
            state.announce_tracking(id, before, after);
            this.once_stored(ended)
        }))
    }
}

/// Makes sure that a block runs what its meta says. It is refused while the block closes.
#[derive(Clone, Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct ResyncBlock(pub BlockId, pub Resync);

impl Handler<ResyncBlock> for Registry {
    type Result = Procedure<()>;

    fn handle(&mut self, ResyncBlock(id, resync): ResyncBlock, _: &mut Context<Self>) -> Self::Result {
        let ready = self.state.open_block(id).cloned().and_then(|block| {
            let spec = block.spec()?;
            if self.state.slots[&id].phase == Phase::Changing {
                return Err(Error::new(
                    ErrorCode::Busy,
                    format!("{} is changing its controller", block.label()),
                ));
            } else if spec.controller == block.record().controller {
                return Ok(Box::pin(fut::ok(())) as Procedure<()>);
            } else if spec.controller.is_some() {
                // A program that could not be started is no reason to end the present one.
                spec.plan(&block.record(), block.environment()?, &self.state.services.settings)?;
            }
            Ok(self.change_controller(block))
        });
        Box::pin(ready.unwrap_or_else(|error| Box::pin(fut::err(error))).and_then(move |(), this, _| {
            let block = this.state.open_block(id).cloned();
            if resync.force && block.as_ref().is_ok_and(|block| block.has_agent()) {
                this.state.edit(id, |record| record.nonce += 1);
                drop(this.state.commit());
            }
            async move { block?.resync(resync).await }.into_actor(this)
        }))
    }
}

//! Registrations and UIDs. A UID has one holder, and taking it evicts the last. A name evicts nobody.

use actix::prelude::*;
use troupe_protocol::{AuditKind, AuditRow, BlockId, BlockState, Error, ErrorCode, Meta, Name, meta};

use super::names::{self, Fit, Purpose};
use super::{Open, Procedure, Registry, State};
use crate::block::{BlockHandle, Registration};
use crate::messaging::Reroute;
use crate::messaging::audit::Audited;
use crate::{new_secret, now_ms};

impl State {
    pub(super) fn audit(
        &self,
        event_kind: AuditKind,
        block: &BlockHandle,
        outcome: &str,
        evicted_by: Option<BlockId>,
    ) {
        let record = block.record();
        let names = [("name", record.registered_name().cloned()), ("uid", record.uid())];
        let names: Vec<_> =
            names.into_iter().filter_map(|(what, name)| Some(format!("{what} {}", name?))).collect();
        let row = AuditRow {
            event_kind,
            target_agent: block.label(),
            block_id: Some(block.id),
            success: true,
            outcome: outcome.to_owned(),
            reason: (!names.is_empty()).then(|| names.join(", ")),
            evicted_by,
            ..AuditRow::default()
        };
        drop(self.services.messaging.tell(Audited(row)));
        if !names.is_empty() {
            drop(self.services.messaging.tell(Reroute));
        }
    }

    /// Takes the UID that `winner` now has from any other block.
    pub(super) fn evict_for(&mut self, winner: BlockId) {
        let Some(uid) = self.slots.get(&winner).and_then(|slot| slot.block.record().uid()) else { return };
        let has_it = |name: Option<Name>| name.is_some_and(|name| name.is(uid.as_str()));
        let losers: Vec<_> = self
            .handles()
            .filter(|block| {
                block.id != winner && (has_it(block.record().uid()) || has_it(block.record().own_uid()))
            })
            .cloned()
            .collect();
        for loser in losers {
            self.audit(AuditKind::Eviction, &loser, "evicted", Some(winner));
            self.edit(loser.id, |record| {
                record.registration.take_if(|registration| has_it(registration.uid.clone()));
                if has_it(record.own_uid()) {
                    record.meta.remove(meta::AGENT_UID);
                }
            });
        }
    }

    /// An agent may not take a name or a UID by which any block is reached, except those that it `owns`.
    pub(super) fn check_claims<'a>(
        &self,
        claims: impl IntoIterator<Item = &'a Name>,
        owns: impl Fn(&BlockHandle) -> bool,
    ) -> Result<(), Error> {
        let is_taken = |name: &&Name| {
            self.handles().any(|block| !owns(block) && names::would_pose_as(name, &block.record()))
        };
        claims.into_iter().find(is_taken).map_or(Ok(()), |name| {
            Err(Error::new(ErrorCode::Forbidden, format!("{name} stands for another block; choose another")))
        })
    }

    fn register(&mut self, Register { id, name, uid, by_agent }: Register) -> Result<BlockHandle, Error> {
        let block = self.open_block(id)?.clone();
        names::check(Some(&name)).and(names::check(uid.as_ref()))?;
        if by_agent {
            self.check_claims([&name].into_iter().chain(&uid), |other| other.id == id)?;
        }
        block.node()?;
        let status = block.status();
        let spawn_ms = status.spawn_ts_ms.filter(|_| !block.record().is_agent());
        if !block.record().is_agent() && status.shellprocpid.is_none() {
            return Err(block.already_exited());
        }
        self.edit(id, |record| {
            let uid = uid.or_else(|| record.registration.take()?.uid);
            (record.registration, record.nonce) =
                (Some(Registration { name, uid, spawn_ms, at_ms: now_ms() }), record.nonce + 1);
        });
        self.evict_for(id);
        self.audit(AuditKind::Register, &block, "registered", None);
        Ok(block)
    }
}

/// In a terminal, a registration lasts as long as the process that is running there.
#[derive(Message)]
#[rtype(result = "Result<BlockHandle, Error>")]
pub(crate) struct Register {
    pub id: BlockId,
    pub name: Name,
    pub uid: Option<Name>,
    pub by_agent: bool,
}

impl Handler<Register> for Registry {
    type Result = Procedure<BlockHandle>;

    fn handle(&mut self, register: Register, _: &mut Context<Self>) -> Self::Result {
        let registered = self.state.register(register);
        self.once_stored(registered)
    }
}

/// An inbox that has this UID is taken over, with its messages, and its old token dies.
#[derive(Message)]
#[rtype(result = "Result<BlockHandle, Error>")]
pub(crate) struct OpenInbox {
    pub name: Name,
    pub uid: Option<Name>,
}

impl Handler<OpenInbox> for Registry {
    type Result = Procedure<BlockHandle>;

    fn handle(&mut self, OpenInbox { name, uid }: OpenInbox, ctx: &mut Context<Self>) -> Self::Result {
        let holder = uid.as_ref().and_then(|uid| self.state.resolve(uid.as_str(), Purpose::Message).ok());
        let known = holder
            .filter(|(fit, block)| *fit == Fit::Uid && block.record().is_inbox())
            .map(|(_, block)| block);
        let is_rival = |block: &&BlockHandle| {
            let record = block.record();
            record.name.as_ref().is_some_and(|own| own.is(name.as_str()))
                && block.presence() != BlockState::Exited
                && record.uid().zip(uid.as_ref()).is_none_or(|(own, uid)| !own.is(uid.as_str()))
        };
        if let Some(rival) = self.state.handles().find(is_rival) {
            let message = format!(
                "{name} is in use by {}; unregister or close that, or register each time with the same UID",
                rival.id.short()
            );
            return Box::pin(fut::err(Error::new(ErrorCode::Conflict, message)));
        }
        let Some(block) = known else {
            let meta = Meta::from_iter([
                (meta::AGENT_INBOX.to_owned(), true.into()),
                (meta::AGENT_UID.to_owned(), uid.map(|uid| uid.to_string()).into()),
            ]);
            return self.handle(Open { name: Some(name), meta, ..Open::default() }, ctx);
        };
        let taken = names::check(Some(&name)).and(self.state.open_block(block.id).map(drop)).map(|()| {
            self.state.audit(AuditKind::Eviction, &block, "evicted", Some(block.id));
            self.state.edit(block.id, |record| {
                (record.name, record.secret, record.nonce) = (Some(name), new_secret(), record.nonce + 1)
            });
            self.state.audit(AuditKind::Register, &block, "registered", None);
            block.touch();
            block
        });
        self.once_stored(taken)
    }
}

#[derive(Clone, Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) enum Unregister {
    Asked {
        id: BlockId,
        nonce: Option<u64>,
    },
    /// The process that was started at that time has ended. Its successor's registration stands.
    Exited {
        id: BlockId,
        spawn_ms: u64,
    },
}

impl Handler<Unregister> for Registry {
    type Result = Procedure<()>;

    fn handle(&mut self, which: Unregister, _: &mut Context<Self>) -> Self::Result {
        let (Unregister::Asked { id, .. } | Unregister::Exited { id, .. }) = which;
        let outcome = self.state.open_block(id).cloned().and_then(|block| {
            let record = block.record();
            match (which, &record.registration) {
                (Unregister::Asked { nonce: Some(nonce), .. }, _) if nonce != record.nonce => Err(
                    Error::new(ErrorCode::Conflict, format!("{} has registered again since", block.label())),
                ),
                (Unregister::Asked { .. }, _) if record.is_inbox() => Ok(None),
                (Unregister::Asked { .. }, None) => Err(Error::not_found(format!(
                    "{} has no registration; `troupe close` ends a block",
                    block.label()
                ))),
                (Unregister::Asked { .. }, Some(_)) => Ok(Some((block, "unregistered"))),
                (Unregister::Exited { spawn_ms, .. }, Some(own)) if own.spawn_ms == Some(spawn_ms) => {
                    Ok(Some((block, "exited")))
                }
                _ => Err(Error::not_found("that process had no registration")),
            }
        });
        match outcome {
            Ok(Some((block, outcome))) => {
                self.state.audit(AuditKind::Unregister, &block, outcome, None);
                self.state.edit(id, |record| record.registration = None);
                self.once_stored(Ok(()))
            }
            Ok(None) => Box::pin(self.close(id).map_ok(|_, _, _| ())),
            Err(error) => Box::pin(fut::err(error)),
        }
    }
}

/// Finds a message's target. With it comes the UID or registered name that was used, if one was.
#[derive(Clone, Message)]
#[rtype(result = "Result<(BlockHandle, Option<Name>), Error>")]
pub(crate) struct Locate(pub String);

impl Handler<Locate> for Registry {
    type Result = Result<(BlockHandle, Option<Name>), Error>;

    fn handle(&mut self, Locate(target): Locate, _: &mut Context<Self>) -> Self::Result {
        let (fit, block) = self.state.resolve(&target, Purpose::Message)?;
        Ok((
            block,
            target.to_ascii_lowercase().parse().ok().filter(|_| matches!(fit, Fit::Uid | Fit::Registered)),
        ))
    }
}

#[derive(Clone, Message)]
#[rtype(result = "Vec<BlockId>")]
pub(crate) struct HolderOf(pub Name);

impl Handler<HolderOf> for Registry {
    type Result = Vec<BlockId>;

    fn handle(&mut self, HolderOf(identity): HolderOf, _: &mut Context<Self>) -> Vec<BlockId> {
        self.state.handles().filter(|block| block.holds(&identity)).map(|block| block.id).collect()
    }
}

//! Changing a block's record: its name, its meta, its tab and its drawer.

use actix::prelude::*;
use troupe_protocol::{AuditKind, BlockId, Error, ErrorCode, Meta, Name, meta};

use super::{Procedure, Registry, State, names};
use crate::block::Spec;
use crate::messaging::Reroute;

#[derive(Clone, Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Update {
    pub id: BlockId,
    pub name: Option<Name>,
    /// Merged into the block's. Null removes a key.
    pub meta: Meta,
    pub tab: Option<String>,
}

impl Update {
    pub fn of(id: BlockId) -> Self {
        Self { id, name: None, meta: Meta::new(), tab: None }
    }
}

impl Handler<Update> for Registry {
    type Result = Procedure<()>;

    fn handle(&mut self, update: Update, _: &mut Context<Self>) -> Self::Result {
        let updated = self.state.update(update);
        self.once_stored(updated)
    }
}

/// Drops what is only ever shown, and the keys that null removes.
pub(super) fn storable(mut meta: Meta) -> Meta {
    meta.retain(|key, value| {
        !value.is_null() && key != meta::LEASE_UNTIL && !key.starts_with(meta::SESSION_PREFIX)
    });
    meta
}

impl State {
    fn update(&mut self, Update { id, name, meta, tab }: Update) -> Result<(), Error> {
        let before = self.open_block(id)?.record();
        let mut merged = before.meta.clone();
        merged.extend(meta);
        let (merged, old_drawer) = (storable(merged), self.drawer_of(id));
        let spec = Spec::parse(&merged, &self.services.settings)?;
        if spec.container.is_some() != before.container.is_some() {
            return Err(Error::invalid("a block cannot move into a container or out of one; open another"));
        }
        self.check_drawer(id, &spec)?;
        names::check(name.as_ref().or(spec.name.as_ref())).and(names::check(spec.uid.as_ref()))?;
        let destination = tab.map(|tab| self.destination(&tab)).transpose()?;

        self.edit(id, |record| {
            (record.name, record.meta) = (name.or(record.name.take()).or(spec.name), merged);
            record.first_name = before.first_name.clone().or(before.name.clone()).or(record.name.clone());
        });
        if old_drawer != spec.drawer {
            old_drawer.into_iter().for_each(|old| self.edit(old, |record| record.drawer_of = None));
            spec.drawer.into_iter().for_each(|new| self.edit(new, |record| record.drawer_of = Some(id)));
        }
        destination.into_iter().for_each(|destination| self.place(id, destination));
        let block = self.open_block(id)?.clone();
        if block.record().uid() != before.uid() {
            self.evict_for(id);
            self.audit(AuditKind::Register, &block, "changed", None);
            drop(self.services.messaging.tell(Reroute));
        }
        block.remind_watchdog();
        drop(block.check_mail());
        Ok(())
    }

    pub(super) fn drawer_of(&self, agent: BlockId) -> Option<BlockId> {
        self.slots.get(&agent)?.block.record().meta.get(meta::DRAWER)?.as_str()?.parse().ok()
    }

    pub(super) fn check_drawer(&self, agent: BlockId, spec: &Spec) -> Result<(), Error> {
        let Some(id) = spec.drawer.filter(|drawer| Some(*drawer) != self.drawer_of(agent)) else {
            return Ok(());
        };
        let problem = match self.open_block(id) {
            _ if spec.agent.is_none() => "only an agent has a drawer".to_owned(),
            Err(error) => error.message,
            Ok(drawer) if drawer.terminal().is_err() => format!("{} is not a terminal", drawer.label()),
            Ok(drawer) if spec.container.is_some() || drawer.is_contained() => {
                "an agent and its drawer share one container, or have none".to_owned()
            }
            Ok(drawer) if drawer.record().drawer_of.is_some() => {
                format!("{} is another agent's drawer", drawer.label())
            }
            Ok(_) => return Ok(()),
        };
        Err(Error::new(ErrorCode::Invalid, format!("meta {:?} is not valid: {problem}", meta::DRAWER)))
    }
}

/// A page shows these blocks.
#[derive(Message)]
#[rtype(result = "()")]
pub(crate) struct Seen(pub Vec<BlockId>);

impl Handler<Seen> for Registry {
    type Result = ();

    fn handle(&mut self, Seen(ids): Seen, _: &mut Context<Self>) {
        let slots = ids.iter().filter_map(|id| self.state.slots.get(id));
        slots.for_each(|slot| slot.block.update_status(|status| status.is_unseen = false));
    }
}

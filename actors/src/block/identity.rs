//! Who a block is to those who send it messages.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use troupe_protocol::{Addressee, BlockId, BlockState, Controller, Name, meta};

use super::{BlockCore, Record};
use crate::messaging::{Letter, Reroute};
use crate::now_ms;

/// An outside program that has not been heard from for this long loses its name to a living block.
const ABSENCE: Duration = Duration::from_secs(600);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Registration {
    pub name: Name,
    pub uid: Option<Name>,
    /// When the process that it lasts for was started. None if it lasts as long as the block.
    pub spawn_ms: Option<u64>,
    pub at_ms: u64,
}

impl Record {
    fn text(&self, key: &str) -> Option<&str> {
        self.meta.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn is_inbox(&self) -> bool {
        self.controller.is_none() && self.meta.get(meta::AGENT_INBOX).is_some_and(|is| *is == true)
    }

    /// The provider that it was opened to run in its own interface.
    pub fn tui(&self) -> Option<&str> {
        self.text(meta::AGENT_PROVIDER).filter(|_| self.controller == Some(Controller::Cmd))
    }

    /// Whatever runs in it, it is an agent.
    pub fn is_agent(&self) -> bool {
        self.controller.is_some_and(Controller::is_agent) || self.tui().is_some() || self.is_inbox()
    }

    /// The UID in its meta, as against one that was registered.
    pub fn own_uid(&self) -> Option<Name> {
        self.text(meta::AGENT_UID)?.parse().ok()
    }

    pub fn uid(&self) -> Option<Name> {
        self.registration
            .as_ref()
            .and_then(|registration| registration.uid.clone())
            .or_else(|| self.own_uid())
    }

    pub fn is_called(&self, name: &Name) -> bool {
        let names = [self.name.as_ref(), self.first_name.as_ref(), self.registered_name()];
        names.into_iter().flatten().chain(&self.uid()).any(|own| own.is(name.as_str()))
    }

    pub fn registered_name(&self) -> Option<&Name> {
        self.registration.as_ref().map(|registration| &registration.name)
    }
}

impl BlockCore {
    /// Its state; or for an outside program, whether that still comes for its messages.
    pub fn presence(&self) -> BlockState {
        if self.record().is_inbox() && self.idle_for() > ABSENCE {
            BlockState::Exited
        } else {
            self.status().state
        }
    }

    /// It is an agent, or one runs in it.
    pub fn has_agent(&self) -> bool {
        self.record().is_agent() || self.status().tui.is_some()
    }

    /// Whether that agent, or any agent, may send it messages.
    pub fn hears_from(&self, agent: Option<BlockId>) -> bool {
        let record = self.record();
        self.has_agent()
            || record.registration.is_some()
            || self.spec().is_ok_and(|spec| spec.takes_agent_messages)
            || (agent.is_some() && record.opened_by_agent == agent)
    }

    /// Whether the process that runs now has this UID or registered name.
    pub fn holds(&self, identity: &Name) -> bool {
        let record = self.record();
        let is_current =
            |own: &&Registration| own.spawn_ms.is_none() || own.spawn_ms == self.status().spawn_ts_ms;
        let registered = record
            .registration
            .iter()
            .filter(is_current)
            .flat_map(|own| [Some(own.name.clone()), own.uid.clone()]);
        registered.chain([record.own_uid()]).flatten().any(|own| own.is(identity.as_str()))
    }

    /// The last step before a message is written: the block confirms who it is, and takes the ticket.
    pub(super) fn claim(&self, letter: &Letter) -> bool {
        let is_mine = letter.header.attempted
            || letter.header.terms.identity.as_ref().is_none_or(|identity| self.holds(identity));
        if !is_mine && letter.ticket.void() {
            drop(self.services.messaging.tell(Reroute));
        }
        is_mine && letter.ticket.take()
    }

    pub fn addressee(&self) -> Addressee {
        let (record, status) = (self.record(), self.status());
        let kind = match (status.tui.as_deref(), record.text(meta::AGENT_PROVIDER), record.controller) {
            (Some(provider), ..) => provider,
            _ if record.is_inbox() => "inbox",
            _ if !record.is_agent() => "terminal",
            (_, provider, controller) => provider.or(controller.map(Controller::as_str)).unwrap_or_default(),
        };
        Addressee {
            block_id: self.id,
            name: record.name.clone(),
            stable_name: record.registered_name().or(record.first_name.as_ref()).cloned(),
            uid: record.uid(),
            kind: kind.to_owned(),
            state: self.presence(),
            tab_id: record.tab,
            cwd: record.text(meta::CMD_CWD).map(str::to_owned),
            registered_at: record.registration.as_ref().map_or(record.created_ms, |own| own.at_ms),
            last_seen: now_ms().saturating_sub(self.idle_for().as_millis() as u64),
            registration_nonce: record.nonce,
            node: None,
        }
    }
}

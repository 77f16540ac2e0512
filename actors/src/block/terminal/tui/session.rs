//! The id of an agent's conversation, which its block's meta keeps so that the next run resumes it.

use troupe_protocol::{Meta, meta};

use super::super::{RESTARTED, Terminal};
use crate::registry;

impl Terminal {
    /// Whether the agent that has just exited said that it has no conversation of the id that it was given.
    pub(in crate::block::terminal) fn missed_its_conversation(&mut self) -> bool {
        let record = self.state.block.record();
        let profile = record
            .tui()
            .filter(|_| record.meta.contains_key(meta::AGENT_SESSION))
            .and_then(|provider| self.profile_of(provider));
        let text = self.pane.text(None, false).unwrap_or_default();
        let this_run = text.rsplit(&format!("[{}]", RESTARTED)).next().unwrap_or_default();
        !self.has_worked()
            && profile.is_some_and(|profile| {
                profile.no_conversation.as_ref().is_some_and(|gone| gone.find(this_run).is_some())
            })
    }

    /// Stores an id that is new, unless the agent was started by hand.
    pub(super) fn note_session(&self, session: Option<String>) {
        let record = self.state.block.record();
        let is_new =
            |session: &String| record.meta.get(meta::AGENT_SESSION).is_none_or(|known| known != session);
        if session.as_ref().is_some_and(is_new) && record.tui().is_some() {
            drop(self.remember_session(session));
        }
    }

    pub(in crate::block::terminal) fn remember_session(
        &self,
        session: Option<String>,
    ) -> impl Future + use<> {
        let (block, meta) =
            (&self.state.block, Meta::from_iter([(meta::AGENT_SESSION.to_owned(), session.into())]));
        block.services.registry.insist(registry::Update { meta, ..registry::Update::of(block.id) })
    }
}

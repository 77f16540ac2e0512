//! Which conversation an agent is in, and what to do when it cannot be resumed.
//!
//! A stale id starts afresh once. Any other failure keeps the id for a later try, because only the
//! agent's own word that the conversation is gone counts as a rejection.

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Resume {
    session: Option<String>,
    state: State,
    /// There has been a rejection, which the next turn's result is to report.
    is_unreported: bool,
    /// The last attempt to resume was rejected.
    has_failed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    /// There is nothing that the agent could reject.
    #[default]
    Settled,
    /// The process was given an id. Claude echoes even a dead one, so only a finished turn settles it.
    Trying,
    /// It was rejected, and the process is about to exit. Its messages go to the next.
    AwaitingExit,
}

impl Resume {
    /// Returns whether it is a conversation that began elsewhere.
    pub fn started(&mut self, session: Option<&str>) -> bool {
        let before = std::mem::replace(&mut self.session, session.map(str::to_owned));
        self.state = if session.is_some() { State::Trying } else { State::Settled };
        session.is_some() && before != self.session
    }

    /// Returns whether the id is new, and must be remembered.
    pub fn began(&mut self, session: &str) -> bool {
        self.state != State::AwaitingExit
            && self.session.replace(session.to_owned()).as_deref() != Some(session)
    }

    /// Returns the id that is given up, unless this process was given none.
    pub fn rejected(&mut self, exits: bool) -> Option<String> {
        let stale = self.session.take_if(|_| self.state == State::Trying)?;
        self.state = if exits { State::AwaitingExit } else { State::Settled };
        (self.is_unreported, self.has_failed) = (true, true);
        Some(stale)
    }

    /// Returns whether the process's messages are to be given to the next one.
    pub fn exited(&mut self) -> bool {
        std::mem::take(&mut self.state) == State::AwaitingExit
    }

    /// Returns the conversation's id, and whether this is the first turn after a rejection.
    pub fn turn_ended(&mut self, has_succeeded: bool) -> (Option<String>, bool) {
        if has_succeeded && self.state == State::Trying {
            (self.state, self.has_failed) = (State::Settled, false);
        }
        (self.session.clone(), std::mem::take(&mut self.is_unreported))
    }

    pub fn awaits_exit(&self) -> bool {
        self.state == State::AwaitingExit
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_id_starts_afresh_once_even_if_it_was_echoed() {
        let mut resume = Resume::default();
        resume.started(Some("old"));
        assert!(!resume.began("old"));
        assert_eq!(resume.rejected(true).as_deref(), Some("old"));
        assert!(!resume.began("old") && resume.exited());

        resume.started(None);
        assert!(resume.began("new"));
        assert!(resume.rejected(true).is_none());
        assert_eq!([true, true].map(|succeeded| resume.turn_ended(succeeded).1), [true, false]);
        assert!(!resume.exited() && resume.has_failed());
    }

    #[test]
    fn a_passing_failure_keeps_the_id_and_a_good_resume_clears_the_mark() {
        let mut resume = Resume { has_failed: true, ..Resume::default() };
        resume.started(Some("good"));
        assert_eq!(resume.turn_ended(false), (Some("good".to_owned()), false));
        assert!(!resume.exited());
        resume.started(Some("good"));
        resume.turn_ended(true);
        assert!(!resume.has_failed() && resume.rejected(true).is_none());
    }
}

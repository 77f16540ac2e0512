//! The agent's process, as the conversation knows it: its start, its output, and what its end means.

use serde::{Deserialize, Serialize};
use troupe_protocol::TurnStatus;
use troupe_protocol::keeper::Exit;
use uuid::Uuid;

use super::super::driver::{Dialect, Driver, Protocol, Setup, Start};
use super::{Conversation, Cut, errors};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Process {
    pub dialect: Dialect,
    pub driver: Driver,
    pub setup: Setup,
    /// The limit in dollars that held when it was started.
    pub limit: Option<f64>,
    pub started_ms: u64,
    /// It ends with its turn, and has been given that.
    pub is_spent: bool,
    /// When it first used a tool. What it started before then, it needs for itself.
    pub first_tool_ms: Option<u64>,
    pub has_schedule: bool,
    /// Why we are ending it.
    pub dismissal: Option<Cut>,
}

impl Conversation {
    /// `setup` is all that it was started with, and `start` the part that its driver must pass on.
    pub fn process_started(&mut self, dialect: Dialect, start: Start, setup: Setup) {
        self.purse.is_adopted |= self.resume.started(start.session.as_deref());
        self.process = Some(Process {
            dialect,
            setup,
            limit: self.dollar_limit(),
            driver: Driver::new(dialect, start),
            started_ms: self.now_ms,
            is_spent: false,
            first_tool_ms: None,
            has_schedule: false,
            dismissal: None,
        });
        self.active_ms = self.now_ms;
        self.drive(|driver, out| driver.greet(out));
    }

    /// Whether the process was started with other settings than these.
    pub fn is_outdated(&self, setup: &Setup) -> bool {
        self.process.as_ref().is_some_and(|process| {
            process.setup != *setup
                || (process.dialect == Dialect::Claude && process.limit != self.dollar_limit())
        })
    }

    /// Asks for the process to be ended. A turn that this cuts ends with that status and those words.
    pub fn dismiss(&mut self, status: TurnStatus, why: &str) {
        let cut = Cut { status, why: why.to_owned(), at_ms: self.now_ms };
        self.process.iter_mut().for_each(|process| _ = process.dismissal.get_or_insert_with(|| cut.clone()));
    }

    pub fn is_dismissed(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.dismissal.is_some())
    }

    pub fn read(&mut self, line: &[u8]) {
        let now_ms = self.now_ms;
        // A turn that we have failed does not succeed after all, with part of it missing.
        if self
            .process
            .as_ref()
            .and_then(|process| process.dismissal.as_ref())
            .is_none_or(|cut| cut.status != TurnStatus::Failed)
        {
            self.drive(|driver, out| driver.line(line, now_ms, out));
        }
    }

    /// The process is gone. `stopped` says why, if the block or the server was. Messages whose turn
    /// had not begun go to the next process, unless this one died: they may be what kills it.
    ///
    /// Returns what went wrong, if anything did.
    pub fn process_ended(
        &mut self,
        exit: Option<Exit>,
        stderr: &str,
        stopped: Option<&str>,
    ) -> Option<String> {
        if let Some(why) = stopped {
            self.dismiss(TurnStatus::Aborted, why);
        }
        let clean_exit = exit.filter(|_| !self.is_dismissed());
        self.drive(|driver, out| driver.exited(clean_exit, stderr, out));
        let process = self.process.take();
        if process.as_ref().is_some_and(|process| process.dialect.reports_cost()) {
            self.price_unfinished_turn();
        }
        self.withdraw(|_| true);
        if self.resume.exited() {
            self.unread_up_to = self.taken;
            self.give_back(|_| true);
            self.turn = None;
            return None;
        }
        let is_done =
            !self.is_busy() && process.as_ref().is_some_and(|process| process.dialect.is_per_turn());
        let (status, why) = match process.and_then(|process| process.dismissal) {
            Some(Cut { status, why, .. }) => (status, why),
            None if is_done => return None,
            None => (TurnStatus::Failed, errors::death(exit, stderr)),
        };
        let why = if status == TurnStatus::Failed { errors::in_plain_words(&why, &self.rules) } else { why };
        let (was_cut, had_begun) =
            self.turn.as_ref().map_or((false, false), |turn| (turn.cut.is_some(), turn.has_begun));
        if status != TurnStatus::Failed && !was_cut {
            self.give_back(|message| !message.accepted);
            self.turn.take_if(|_| !had_begun && self.in_flight.is_empty());
        }
        if self.is_busy() {
            self.was_interrupted = stopped.is_some();
            let all: Vec<Uuid> = self.in_flight.iter().map(|message| message.id).collect();
            self.end_turn(&all, status, Some(format!("[troupe] {why}")));
        } else if status == TurnStatus::Failed {
            self.note(&why);
        }
        (status == TurnStatus::Failed).then_some(why)
    }

    pub(super) fn dialect(&self) -> Option<Dialect> {
        self.process.as_ref().map(|process| process.dialect)
    }

    pub(super) fn driver(&self) -> Option<&dyn Protocol> {
        self.process.as_ref().map(|process| process.driver.get())
    }
}

//! What an agent is doing, as a state machine with no I/O, whichever protocol it speaks.
//!
//! Inputs are messages, the process's output, people's answers, the time, and the process's end.
//! Whatever must happen as a result is put in the outbox, which is saved with the state before any of
//! it is done.

mod asks;
mod budget;
mod clock;
mod errors;
mod messages;
mod process;
mod resume;
#[cfg(test)]
mod tests;
mod turn;

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use troupe_protocol::{BlockId, BlockState, CallKey, EntryBody, Policy, RequestId, TurnStatus, Usage};

use super::driver::{Out, Protocol, Signal};
use crate::messaging::Progress;
use asks::OpenAsk;
pub(crate) use budget::Budget;
use budget::Purse;
pub(crate) use errors::is_limit;
use messages::InFlight;
use process::Process;
use resume::Resume;
use turn::{Cut, Turn};

/// Each may be done twice without harm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Effect {
    /// For the process's stdin, which an empty frame closes. The keeper writes each number once.
    Write {
        number: u64,
        frame: String,
    },
    Report(RequestId, Progress),
    Withdraw(CallKey),
    /// The conversation to resume next time, if any.
    Remember(Option<String>),
    /// What this agent and those that it opened have used in all, for the agent that opened it.
    Charge(Usage),
}

/// What the transcript and the page are given. Unlike an [`Effect`], it is not saved.
#[derive(Debug, PartialEq)]
pub(super) enum Shown {
    Entry(EntryBody),
    Delta(String),
}

/// What the block's meta and provider say, as it stands now.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Rules {
    pub policy: Policy,
    pub turn_timeout: Duration,
    pub budget: Budget,
    pub continues_after_limit: bool,
    /// The command that signs in.
    pub login: Option<String>,
    /// Words on stderr that mean a retry.
    pub retry_marker: Option<String>,
    pub retries_silently: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Conversation {
    /// The `seq` of the last message taken.
    pub taken: u64,
    /// Messages up to this one went to a process that never read them, so they are no repeats.
    unread_up_to: u64,
    /// Messages up to this one are in the transcript.
    shown_up_to: u64,
    in_flight: Vec<InFlight>,
    process: Option<Process>,
    turn: Option<Turn>,
    asks: Vec<OpenAsk>,
    resume: Resume,
    purse: Purse,
    limit: clock::Limit,
    /// A prompt of our own that tells it to go on.
    owed: Option<String>,
    /// When it last said anything, or was given anything.
    active_ms: u64,
    /// A stop or a reboot cut its last turn.
    pub was_interrupted: bool,
    /// The number of the last frame written.
    frames: u64,
    pub outbox: VecDeque<Effect>,
    #[serde(skip)]
    pub shown: Vec<Shown>,
    #[serde(skip)]
    pub rules: Rules,
    #[serde(skip)]
    pub block: Option<BlockId>,
    #[serde(skip)]
    pub now_ms: u64,
}

impl Conversation {
    /// For when what was saved is unreadable. The keeper drops frames with a number that it has seen.
    pub fn after_loss(now_ms: u64) -> Self {
        let mut fresh = Self { frames: now_ms * 1_000, ..Self::default() };
        fresh.note("this agent's checkpoint was unreadable; a message may be delivered again");
        fresh
    }

    pub fn is_busy(&self) -> bool {
        self.turn.is_some()
    }

    pub fn resume_failed(&self) -> bool {
        self.resume.has_failed()
    }

    /// With its reason. None if it has nothing to do. `blocked` is not decided here: the block shows
    /// that once a person can see its call.
    pub fn state(&self, has_mail: bool) -> Option<(BlockState, Option<String>)> {
        let is_starting = self.driver().is_some_and(Protocol::is_starting);
        match self.turn.as_ref().and_then(|turn| turn.trouble.clone()).or_else(|| self.limit_state()) {
            Some((state, reason)) => Some((state, Some(reason))),
            None if has_mail && !self.is_busy() && self.is_over_budget() => {
                Some((BlockState::Limited, self.pause().map(str::to_owned)))
            }
            None if is_starting => Some((BlockState::Starting, None)),
            None => {
                (has_mail || self.is_busy() || self.owed.is_some()).then_some((BlockState::Working, None))
            }
        }
    }

    pub fn note(&mut self, text: &str) {
        self.shown.push(Shown::Entry(EntryBody::System { text: format!("[troupe] {text}"), raw: None }));
    }

    pub fn show_install(&mut self, install: troupe_protocol::Install) {
        self.shown.push(Shown::Entry(EntryBody::Install(install)));
    }

    /// Does something with the driver, and takes in what it signals.
    fn drive<T>(&mut self, action: impl FnOnce(&mut dyn Protocol, &mut Out) -> T) -> Option<T> {
        let mut out = Out::new();
        let outcome = action(self.process.as_mut()?.driver.get_mut(), &mut out);
        out.into_iter().for_each(|signal| self.hear(signal));
        Some(outcome)
    }

    fn hear(&mut self, signal: Signal) {
        match signal {
            Signal::Write(frame) => self.write(frame),
            Signal::CloseStdin => self.write(String::new()),
            Signal::TurnBegan { session } => {
                if let Some(session) = session.filter(|session| self.resume.began(session)) {
                    self.outbox.push_back(Effect::Remember(Some(session)));
                }
                self.turn_began();
            }
            Signal::Accepted(id) => self.accept(id),
            Signal::Dropped(id) => self.dropped(id),
            Signal::Delta(text) => {
                self.made_progress();
                self.shown.push(Shown::Delta(text));
            }
            Signal::Entry(entry) => self.record(entry),
            Signal::Spent(usage) => self.spend(usage),
            Signal::Total(total) => self.spend_up_to(total),
            Signal::Context(tokens) => self.turn.iter_mut().for_each(|turn| turn.unreported.context = tokens),
            Signal::Asks(ask) => self.open_ask(ask),
            Signal::Withdraws(id) => self.withdraw(|open| open.ask.id == id),
            Signal::Retries(why) => self.retrying(&why),
            Signal::LimitResets { at_ms } => self.limit.resets_ms = Some(at_ms),
            Signal::Schedules => self.process.iter_mut().for_each(|process| process.has_schedule = true),
            Signal::ResumeRejected { exits } => {
                if let Some(stale) = self.resume.rejected(exits) {
                    self.purse.start_counting_afresh();
                    self.outbox.push_back(Effect::Remember(None));
                    self.note(&format!(
                        "the earlier conversation was not found ({stale}), so a new one begins"
                    ));
                }
            }
            Signal::Broken(why) => {
                self.dismiss(TurnStatus::Failed, &format!("the agent cannot go on: {why}"))
            }
            Signal::TurnEnded { messages, status, text } => self.turn_ended(&messages, status, text),
        }
    }

    fn write(&mut self, frame: String) {
        self.frames += 1;
        self.outbox.push_back(Effect::Write { number: self.frames, frame });
    }
}

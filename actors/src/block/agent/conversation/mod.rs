//! What an agent is doing, as a state machine with no I/O, whichever protocol it speaks.
//!
//! Inputs are messages, the process's output, people's answers, the time, and the process's end.
//! Whatever must happen as a result is put in the outbox, which is saved with the state before any of
//! it is done.

mod asks;
mod budget;
mod clock;
mod errors;
mod resume;
#[cfg(test)]
mod tests;
mod turn;

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use troupe_protocol::keeper::Exit;
use troupe_protocol::{
    BlockId, BlockState, CallKey, EntryBody, MessageState, Policy, RequestId, Sender, TurnStatus, Usage,
};
use uuid::Uuid;

use super::driver::{Dialect, Driver, Out, Prompt, Protocol, Setup, Signal, Start};
use crate::block::images::Image;
use crate::messaging::{Letter, Progress, envelope};
use asks::OpenAsk;
pub(crate) use budget::Budget;
use budget::Purse;
pub(crate) use errors::is_limit;
use resume::Resume;
use turn::{Cut, Turn};

/// Messages written and not yet answered. Further ones are held.
const IN_FLIGHT: usize = 64;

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

#[derive(Debug, Serialize, Deserialize)]
struct InFlight {
    request_id: RequestId,
    from: Sender,
    seq: u64,
    /// What the process calls it.
    id: Uuid,
    own_turn: bool,
    accepted: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Process {
    dialect: Dialect,
    driver: Driver,
    setup: Setup,
    /// The budget that it was told of.
    limit: Option<f64>,
    started_ms: u64,
    /// It ends with its turn, and has been given that.
    is_spent: bool,
    /// When it first used a tool. What it started before then, it needs for itself.
    first_tool_ms: Option<u64>,
    has_schedule: bool,
    /// Why we are ending it.
    dismissal: Option<Cut>,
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

    /// None if it has nothing to do. It is shown as `blocked` once a person can see its call.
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

    /// Why no message may be given to it, whether or not it has a process.
    pub fn pause(&self) -> Option<&'static str> {
        if self.is_over_budget() {
            Some("the agent, or the one that opened it, has used up its budget")
        } else if self.limit.continues {
            Some("the agent is waiting for its usage limit to reset")
        } else {
            None
        }
    }

    /// Why a message must wait, if it must.
    pub fn hold(&self, own_turn: bool) -> Option<&'static str> {
        let process =
            self.process.as_ref().filter(|process| process.dismissal.is_none() && !self.resume.awaits_exit());
        let joins = process.is_some_and(|process| process.driver.get().steers()) && !own_turn;
        let is_ending = self.turn.as_ref().is_some_and(|turn| turn.cut.is_some());
        self.pause().or(if !self.asks.is_empty() {
            Some("the agent is waiting for the person to answer it")
        } else if self.in_flight.iter().any(|message| message.own_turn) {
            Some("the agent is answering another message")
        } else if (self.is_busy() && (!joins || is_ending)) || self.in_flight.len() >= IN_FLIGHT {
            Some("the agent's turn has not ended")
        } else {
            process.is_none_or(|process| process.is_spent).then_some("the agent is starting")
        })
    }

    pub fn deliver(&mut self, letter: &Letter, images: Vec<Image>) {
        let (header, id) = (&letter.header, Uuid::new_v4());
        let is_repeat = header.receipt.state != MessageState::Held && header.seq > self.unread_up_to;
        self.take(letter, id);
        let at = self.outbox.len();
        self.prompt(id, Prompt { text: envelope::render(letter, is_repeat, self.now_ms), images });
        // It is delivered once it is written, and before anything more is said of it.
        let writes =
            self.outbox.range(at..).take_while(|effect| matches!(effect, Effect::Write { .. })).count();
        self.outbox.insert(at + writes, Effect::Report(letter.id().clone(), Progress::Delivered));
    }

    pub fn owes_prompt(&self) -> bool {
        self.owed.is_some()
    }

    pub fn deliver_owed(&mut self) {
        if let Some(text) = self.owed.take() {
            self.note(&text);
            self.begin_turn();
            self.prompt(Uuid::new_v4(), Prompt { text: format!("[troupe] {text}"), images: Vec::new() });
        }
    }

    /// The message ends without having reached a process.
    pub fn refuse(&mut self, letter: &Letter, status: TurnStatus, reason: &str) {
        let id = Uuid::new_v4();
        self.take(letter, id);
        self.end_turn(&[id], status, Some(format!("[troupe] {reason}")));
    }

    /// No process could be started for it.
    pub fn forget_owed(&mut self) {
        self.owed = None;
    }

    pub fn note(&mut self, text: &str) {
        self.shown.push(Shown::Entry(EntryBody::System { text: format!("[troupe] {text}"), raw: None }));
    }

    pub fn notice(&mut self, install: troupe_protocol::Install) {
        self.shown.push(Shown::Entry(EntryBody::Install(install)));
    }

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

    fn dialect(&self) -> Option<Dialect> {
        self.process.as_ref().map(|process| process.dialect)
    }

    fn driver(&self) -> Option<&dyn Protocol> {
        self.process.as_ref().map(|process| process.driver.get())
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

    fn take(&mut self, letter: &Letter, id: Uuid) {
        let (header, request_id, from) =
            (&letter.header, letter.id().clone(), letter.header.receipt.from.clone());
        if header.seq > self.shown_up_to {
            self.shown_up_to = header.seq;
            let entry = EntryBody::User {
                request_id: request_id.clone(),
                from: from.clone(),
                text: letter.body.to_string(),
            };
            self.shown.push(Shown::Entry(entry));
        }
        self.taken = header.seq;
        self.in_flight.push(InFlight {
            request_id,
            from,
            seq: header.seq,
            id,
            own_turn: header.terms.own_turn,
            accepted: false,
        });
        self.begin_turn();
    }

    fn prompt(&mut self, id: Uuid, prompt: Prompt) {
        (self.active_ms, self.limit.resets_ms) = (self.now_ms, None);
        self.process.iter_mut().for_each(|process| process.is_spent = process.dialect.is_per_turn());
        self.drive(|driver, out| driver.prompt(id, prompt, out));
    }

    /// They are fetched again, and go to the next process.
    fn give_back(&mut self, which: impl Fn(&InFlight) -> bool) {
        let again = self.in_flight.extract_if(.., |message| which(message));
        self.taken = again.map(|message| message.seq - 1).min().unwrap_or(self.taken);
    }

    fn write(&mut self, frame: String) {
        self.frames += 1;
        self.outbox.push_back(Effect::Write { number: self.frames, frame });
    }
}

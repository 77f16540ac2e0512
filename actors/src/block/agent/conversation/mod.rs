//! What an agent is doing, as a state machine with no I/O.
//!
//! Inputs are messages, the process's frames, people's answers and the process's end. Whatever must
//! happen as a result is put in the outbox, which is saved with the state before any of it is done.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use troupe_protocol::{
    BlockId, BlockState, Call, CallKey, EntryBody, MessageState, Outcome, RequestId, TurnStatus,
};
use uuid::Uuid;

use super::claude::{self, Ask, Signal};
use crate::messaging::{Letter, Progress, envelope};

/// Messages written and not yet answered. Further ones are held.
const IN_FLIGHT: usize = 64;

/// Each may be done twice without harm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Effect {
    /// A line for the process's stdin. The keeper writes each number once.
    Write {
        number: u64,
        frame: String,
    },
    Report(RequestId, Progress),
    Withdraw(CallKey),
    /// The conversation to resume next time, if any.
    Remember(Option<String>),
}

/// What the transcript and the page are given. Unlike an [`Effect`], it is not saved.
#[derive(Debug, PartialEq)]
pub(super) enum Shown {
    Entry(EntryBody),
    Delta(String),
}

#[derive(Debug, Serialize, Deserialize)]
struct InFlight {
    request_id: RequestId,
    seq: u64,
    /// What the process calls it.
    id: Uuid,
    own_turn: bool,
    accepted: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct OpenAsk {
    ask: Ask,
    /// One request can hold several questions, which are put one at a time.
    answers: Vec<String>,
    call: Call,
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
    asks: Vec<OpenAsk>,
    in_turn: bool,
    retrying: Option<String>,
    session: Option<String>,
    gives_receipts: bool,
    resume_rejected: bool,
    /// Since a turn last began. A second means that starting afresh does not help.
    rejections: u32,
    frames: u64,
    pub outbox: VecDeque<Effect>,
    #[serde(skip)]
    pub shown: Vec<Shown>,
}

impl Conversation {
    /// For when what was saved is unreadable. The keeper drops frames with a number that it has seen.
    pub fn after_loss(now_ms: u64) -> Self {
        let mut fresh = Self { frames: now_ms * 1_000, ..Self::default() };
        fresh.note("this agent's checkpoint was unreadable; a message may be delivered again");
        fresh
    }

    pub fn is_busy(&self) -> bool {
        self.in_turn || !self.in_flight.is_empty()
    }

    /// For a running process. It is shown as `blocked` once a person can see its call.
    pub fn state(&self, has_mail: bool) -> (BlockState, Option<String>) {
        match &self.retrying {
            Some(reason) => (BlockState::Limited, Some(reason.clone())),
            None if has_mail || self.is_busy() => (BlockState::Working, None),
            None => (BlockState::Idle, None),
        }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.asks.iter().map(|open| &open.call)
    }

    /// Why this message must wait, if it must.
    pub fn hold(&self, letter: &Letter) -> Option<&'static str> {
        if self.resume_rejected {
            Some("the agent is starting")
        } else if !self.asks.is_empty() {
            Some("the agent is waiting for the person to answer it")
        } else if self.in_flight.iter().any(|message| message.own_turn) {
            Some("the agent is answering another message")
        } else if (letter.header.own_turn && self.is_busy()) || self.in_flight.len() >= IN_FLIGHT {
            Some("the agent's turn has not ended")
        } else {
            None
        }
    }

    pub fn deliver(&mut self, letter: &Letter) {
        let (header, request_id, id) = (&letter.header, letter.id().clone(), Uuid::new_v4());
        let is_retry = header.seq <= self.unread_up_to;
        let is_repeat = header.receipt.state != MessageState::Held && !is_retry;
        self.show_message(letter);
        self.taken = header.seq;
        self.write(claude::prompt(id, &envelope::render(letter, is_repeat)));
        self.outbox.push_back(Effect::Report(request_id.clone(), Progress::Delivered));
        self.in_flight.push(InFlight {
            request_id,
            seq: header.seq,
            id,
            own_turn: header.own_turn,
            accepted: false,
        });
    }

    /// The message cannot be delivered, because no process could be started.
    pub fn refuse(&mut self, letter: &Letter, reason: &str) {
        self.taken = letter.header.seq;
        self.show_message(letter);
        self.show_result(TurnStatus::Failed, format!("[troupe] {reason}"));
        self.outbox.push_back(Effect::Report(letter.id().clone(), Progress::Failed(reason.to_owned())));
    }

    pub fn interrupt(&mut self) {
        if self.is_busy() {
            self.write(claude::interrupt());
        }
    }

    pub fn note(&mut self, text: &str) {
        self.shown.push(Shown::Entry(EntryBody::System { text: format!("[troupe] {text}"), raw: None }));
    }

    pub fn read(&mut self, line: &[u8], block: BlockId, now_ms: u64) {
        for signal in claude::read(line) {
            self.hear(signal, block, now_ms);
        }
    }

    fn hear(&mut self, signal: Signal, block: BlockId, now_ms: u64) {
        match signal {
            Signal::TurnBegan { session } => {
                (self.in_turn, self.rejections) = (true, 0);
                if session.is_some() && session != self.session {
                    self.remember(session);
                }
                if let Some(first) = self.in_flight.first().filter(|_| !self.gives_receipts) {
                    self.accept(first.id);
                }
            }
            Signal::Queued => self.gives_receipts = true,
            Signal::Accepted(id) => self.accept(id),
            Signal::Dropped(id) => {
                let reason = "the agent dropped it before its turn began".to_owned();
                self.finish(|message| message.id == id && !message.accepted, &Progress::Failed(reason));
            }
            Signal::Delta(text) => {
                self.retrying = None;
                self.shown.push(Shown::Delta(text));
            }
            Signal::Entry(entry) => {
                self.retrying.take_if(|_| !matches!(entry, EntryBody::System { .. }));
                self.shown.push(Shown::Entry(entry));
            }
            Signal::Asks(ask) => {
                let call = match ask.questions().into_iter().next() {
                    Some((question, options)) => Call::question(Some(block), &question, options, now_ms),
                    None => Call::permission(block, &ask.describe(), now_ms),
                };
                self.asks.push(OpenAsk { ask, answers: Vec::new(), call });
            }
            Signal::Withdraws(id) => self.withdraw(|open| open.ask.id == id),
            Signal::Retries(reason) => self.retrying = Some(reason),
            Signal::ResumeRejected if self.rejections > 0 => {}
            Signal::ResumeRejected => {
                (self.resume_rejected, self.rejections) = (true, 1);
                self.remember(None);
                self.note("the earlier conversation was not found, so a new one begins");
            }
            Signal::TurnEnded { messages, status, text } => {
                let progress = match status {
                    TurnStatus::Completed => Progress::Answered(text.clone()),
                    TurnStatus::Failed | TurnStatus::Aborted => Progress::Failed(text.clone()),
                };
                (self.in_turn, self.retrying) = (false, None);
                self.show_result(status, text);
                self.finish(|message| message.accepted || messages.contains(&message.id), &progress);
            }
            Signal::Reply(frame) => self.write(frame),
        }
    }

    /// A call has ended. Anything but an answer denies the request.
    pub fn settle(&mut self, key: CallKey, outcome: Outcome, now_ms: u64) {
        let Some(at) = self.asks.iter().position(|open| open.call.key == key) else { return };
        let OpenAsk { ask, mut answers, call } = self.asks.remove(at);
        let (questions, allows) = (ask.questions(), outcome.allows());
        let answer = if let Outcome::Answered { answer } = outcome { Some(answer) } else { None };
        self.show_call(&call, answer.clone());
        match answer {
            Some(_) if questions.is_empty() && allows => self.write(ask.allow(&[])),
            Some(answer) if !questions.is_empty() => {
                answers.push(answer);
                match questions.into_iter().nth(answers.len()) {
                    None => self.write(ask.allow(&answers)),
                    Some((question, options)) => {
                        let call = Call::question(call.block_id, &question, options, now_ms);
                        self.asks.push(OpenAsk { ask, answers, call });
                    }
                }
            }
            _ => self.write(ask.deny()),
        }
    }

    /// The process is gone, as `how` says. If we ended it, messages whose turn had not begun go to
    /// the next one; if it died, they fail, since they may be what kills it.
    ///
    /// Returns whether the end was expected.
    pub fn process_ended(&mut self, how: &str, was_asked_to: bool) -> bool {
        self.withdraw(|_| true);
        let rejected = std::mem::take(&mut self.resume_rejected);
        if rejected {
            self.unread_up_to = self.taken;
        }
        if rejected || was_asked_to {
            let again = self.in_flight.extract_if(.., |message| rejected || !message.accepted);
            self.taken = again.map(|message| message.seq - 1).min().unwrap_or(self.taken);
        }
        if self.is_busy() && !rejected {
            let status = if was_asked_to { TurnStatus::Aborted } else { TurnStatus::Failed };
            self.show_result(status, format!("[troupe] {how}"));
            self.finish(|_| true, &Progress::Failed(how.to_owned()));
        } else if !was_asked_to && !rejected {
            self.note(how);
        }
        (self.in_turn, self.retrying, self.gives_receipts) = (false, None, false);
        was_asked_to || rejected
    }

    fn accept(&mut self, id: Uuid) {
        if let Some(message) = self.in_flight.iter_mut().find(|message| message.id == id && !message.accepted)
        {
            message.accepted = true;
            self.outbox.push_back(Effect::Report(message.request_id.clone(), Progress::Accepted));
        }
    }

    fn finish(&mut self, which: impl Fn(&InFlight) -> bool, progress: &Progress) {
        let finished = self.in_flight.extract_if(.., |message| which(message));
        self.outbox.extend(finished.map(|message| Effect::Report(message.request_id, progress.clone())));
    }

    fn withdraw(&mut self, which: impl Fn(&OpenAsk) -> bool) {
        for open in self.asks.extract_if(.., |open| which(open)).collect::<Vec<_>>() {
            self.show_call(&open.call, None);
            self.outbox.push_back(Effect::Withdraw(open.call.key));
        }
    }

    fn remember(&mut self, session: Option<String>) {
        self.session.clone_from(&session);
        self.outbox.push_back(Effect::Remember(session));
    }

    fn write(&mut self, frame: String) {
        self.frames += 1;
        self.outbox.push_back(Effect::Write { number: self.frames, frame: frame + "\n" });
    }

    fn show_message(&mut self, letter: &Letter) {
        if letter.header.seq <= self.shown_up_to {
            return;
        }
        self.shown_up_to = letter.header.seq;
        let (request_id, from) = (letter.id().clone(), letter.header.receipt.from.clone());
        self.shown.push(Shown::Entry(EntryBody::User { request_id, from, text: letter.body.to_string() }));
    }

    fn show_call(&mut self, call: &Call, answer: Option<String>) {
        self.shown.push(Shown::Entry(EntryBody::Permission {
            key: call.key,
            text: call.text.clone(),
            answer,
        }));
    }

    fn show_result(&mut self, status: TurnStatus, text: String) {
        self.shown.push(Shown::Entry(EntryBody::Result {
            status,
            is_error: status != TurnStatus::Completed,
            text,
        }));
    }
}

//! Handing messages to the process: when one must wait, and which are still unanswered.

use serde::{Deserialize, Serialize};
use troupe_protocol::{EntryBody, MessageState, RequestId, Sender, TurnStatus};
use uuid::Uuid;

use super::super::driver::Prompt;
use super::{Conversation, Effect, Shown};
use crate::block::images::Image;
use crate::messaging::{Letter, Progress, envelope};

/// Messages written and not yet answered. Further ones are held.
const IN_FLIGHT: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct InFlight {
    pub request_id: RequestId,
    pub from: Sender,
    pub seq: u64,
    /// What the process calls it.
    pub id: Uuid,
    pub own_turn: bool,
    pub accepted: bool,
}

impl Conversation {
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

    /// No process could be started for the prompt that it is owed.
    pub fn forget_owed(&mut self) {
        self.owed = None;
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

    /// These messages are fetched again, and go to the next process.
    pub(super) fn give_back(&mut self, which: impl Fn(&InFlight) -> bool) {
        let again = self.in_flight.extract_if(.., |message| which(message));
        self.taken = again.map(|message| message.seq - 1).min().unwrap_or(self.taken);
    }
}

//! The `persistent` controller: one long-lived Claude Code process, driven over stream-json.
//!
//! The [`conversation`] decides and the [`journal`] remembers. The actor only carries: every input is
//! one step, which saves the new state before it does anything that the world can see.

pub(super) mod claude;
mod conversation;
mod effects;
mod journal;
mod lifecycle;
mod lines;
mod pipes;
pub(crate) mod text;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use actix::prelude::*;
use troupe_protocol::{BlockState, CallKey, Error, ErrorCode, Event, TranscriptPage};

use super::core::Life;
use super::{BlockCore, CheckMail, Ending, Interrupt};
use crate::kernel::{Deferred, Kept, Supervised, crash};
use crate::messaging::{Fetch, Holding, Letter};
use crate::now_ms;
use conversation::{Conversation, Shown};
use journal::Journal;
use pipes::Pipes;

pub(crate) struct State {
    block: Arc<BlockCore>,
    ending: Option<Ending>,
    /// The process is being ended so that another can start.
    is_replacing: bool,
    /// Why the watchdog is ending the process.
    stop_reason: Option<String>,
    /// The end of what the process wrote to stderr, for when it dies.
    stderr: Vec<u8>,
}

impl State {
    pub fn new(block: Arc<BlockCore>) -> Self {
        Self { block, ending: None, is_replacing: false, stop_reason: None, stderr: Vec::new() }
    }
}

pub(crate) struct Agent {
    state: Kept<Self>,
    journal: Journal,
    pipes: Option<Pipes>,
    /// Messages that are held, oldest first. Messaging has them too.
    waiting: VecDeque<Letter>,
    /// What messaging was last told about them.
    hold: Option<&'static str>,
    /// The calls being watched.
    calls: HashSet<CallKey>,
    /// Effects taken from the outbox and not yet confirmed. They are still in it.
    effects_under_way: usize,
    /// Those who asked for a process to be started.
    starting: Vec<Deferred<Result<(), Error>>>,
    draining: Vec<Deferred<()>>,
    /// Why there is no process.
    reason: Option<String>,
}

impl Agent {
    fn conversation(&mut self) -> &mut Conversation {
        &mut self.journal.saved.conversation
    }

    /// Follows every change to the conversation: delivers what it can, saves, and then acts.
    fn step(&mut self, ctx: &mut Context<Self>) {
        self.apply_policy();
        let hold = self.deliver_mail();
        self.save();
        self.show_status();
        if std::mem::replace(&mut self.hold, hold) != hold {
            let block = &self.state.block;
            drop(block.services.messaging.tell(Holding(block.id, hold.map(str::to_owned))));
        }
        self.perform_effects(ctx);
        self.watch_calls(ctx);
        self.tend_process(ctx);
    }

    /// Returns why the rest must wait.
    fn deliver_mail(&mut self) -> Option<&'static str> {
        let conversation = &mut self.journal.saved.conversation;
        while let Some(letter) = self.waiting.front() {
            if self.state.ending.is_some() {
                return Some("the agent is stopping");
            } else if self.pipes.is_none() || self.state.is_replacing || self.state.stop_reason.is_some() {
                return Some("the agent is starting");
            } else if let Some(reason) = conversation.hold(letter) {
                return Some(reason);
            }
            conversation.deliver(letter);
            self.state.block.touch();
            self.waiting.pop_front();
        }
        None
    }

    /// A failed write crashes the actor, which then starts again from its last checkpoint.
    fn save(&mut self) {
        let (mut bodies, mut deltas) = (Vec::new(), Vec::new());
        for shown in std::mem::take(&mut self.conversation().shown) {
            match shown {
                Shown::Entry(body) => bodies.push(body),
                Shown::Delta(text) => deltas.push((bodies.len(), text)),
            }
        }
        let entries = self.journal.save(bodies, now_ms()).unwrap_or_else(|error| crash(disk_error(error)));
        let (blockid, bus) = (self.state.block.id, &self.state.block.services.bus);
        let mut deltas = deltas.into_iter().peekable();
        for (index, entry) in entries.into_iter().map(Some).chain([None]).enumerate() {
            let text: String =
                std::iter::from_fn(|| Some(deltas.next_if(|(at, _)| *at == index)?.1)).collect();
            let delta = (!text.is_empty()).then_some(Event::TranscriptDelta { blockid, text });
            let entry = entry.map(|entry| Event::TranscriptEntry { blockid, entry });
            delta.into_iter().chain(entry).for_each(|event| bus.publish(event));
        }
    }

    fn show_status(&self) {
        let (saved, has_mail) = (&self.journal.saved, !self.waiting.is_empty());
        let (state, reason) = match saved.life {
            Life::Running(_) => saved.conversation.state(has_mail),
            _ if self.wants_process()
                || self.reason.is_none() && !saved.is_asleep && saved.life == Life::NotStarted =>
            {
                (BlockState::Starting, None)
            }
            _ if saved.is_asleep && self.state.ending != Some(Ending::Close) => (BlockState::Asleep, None),
            _ => (BlockState::Exited, self.reason.clone()),
        };
        self.state.block.update_status(|status| {
            saved.life.show(status);
            (status.state, status.reason, status.turn_active) = (state, reason, saved.conversation.is_busy());
        });
    }

    /// Nothing else happens until the answer is here; messaging never waits on a block.
    fn fetch_mail(&mut self) -> ResponseActFuture<Self, ()> {
        let after =
            self.waiting.back().map_or(self.journal.saved.conversation.taken, |letter| letter.header.seq);
        let block = &self.state.block;
        let fetched = block.services.messaging.insist(Fetch { block: block.id, after, most: usize::MAX });
        Box::pin(fetched.into_actor(self).map(|letters, this, ctx| {
            this.waiting.extend(letters.unwrap_or_default());
            // Messaging may have restarted, and forgotten why they are held.
            this.hold = None;
            this.step(ctx);
        }))
    }
}

fn disk_error(error: std::io::Error) -> Error {
    Error::new(ErrorCode::Internal, format!("cannot use the agent's files: {error}"))
}

impl Supervised for Agent {
    const KIND: &'static str = "agent";
    const MAILBOX: usize = 4_096;
    type Kept = State;

    fn incarnate(state: Kept<Self>) -> Result<Self, Error> {
        Ok(Self {
            journal: Journal::open(&state.block.dir()).map_err(disk_error)?,
            state,
            pipes: None,
            waiting: VecDeque::new(),
            hold: None,
            calls: HashSet::new(),
            effects_under_way: 0,
            starting: Vec::new(),
            draining: Vec::new(),
            reason: None,
        })
    }
}

impl Actor for Agent {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.recover(ctx);
    }
}

impl Handler<CheckMail> for Agent {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, _: CheckMail, _: &mut Context<Self>) -> Self::Result {
        AtomicResponse::new(self.fetch_mail())
    }
}

impl Handler<Interrupt> for Agent {
    type Result = Result<(), Error>;

    fn handle(&mut self, _: Interrupt, ctx: &mut Context<Self>) -> Self::Result {
        self.conversation().interrupt();
        self.step(ctx);
        Ok(())
    }
}

#[derive(Clone, Message)]
#[rtype(result = "Result<TranscriptPage, Error>")]
pub(crate) struct ReadPage {
    pub before: Option<u64>,
    pub count: usize,
}

impl Handler<ReadPage> for Agent {
    type Result = Result<TranscriptPage, Error>;

    fn handle(&mut self, ReadPage { before, count }: ReadPage, _: &mut Context<Self>) -> Self::Result {
        self.journal.page(before, count).map_err(disk_error)
    }
}

//! The agent controllers: `persistent`, `subprocess`, `app-server` and `acp`.
//!
//! A [`driver`] speaks the protocol, the [`conversation`] decides, and the [`journal`] remembers. The
//! actor only connects them: every input is one step, which saves the new state before it does anything
//! that the world can see.

mod contained;
pub(super) mod conversation;
pub(super) mod driver;
mod effects;
mod journal;
mod lifecycle;
mod lines;
mod mail;
mod pipes;
#[cfg(any(test, fuzzing))]
pub(crate) mod properties;
mod retry_log;
mod shared_budget;
mod timers;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use actix::prelude::*;
use troupe_protocol::{
    BlockState, CallKey, Entry, EntryBody, Error, ErrorCode, Event, Evidence, TranscriptPage, limits,
};

use super::core::Life;
use super::facts::Facts;
use super::{BlockCore, BlockHandle, Ending, Explain, Record, Spec};
use crate::kernel::{Deferred, Kept, Supervised, crash};
use crate::messaging::Letter;
use crate::now_ms;
use conversation::{Conversation, Shown};
use journal::Journal;
pub(crate) use journal::last_entries;
use pipes::Pipes;

pub(crate) struct State {
    block: Arc<BlockCore>,
    ending: Option<Ending>,
    /// The end of what the process wrote to stderr, for when it dies.
    stderr: Vec<u8>,
}

impl State {
    pub fn new(block: Arc<BlockCore>) -> Self {
        Self { block, ending: None, stderr: Vec::new() }
    }
}

pub(crate) struct Agent {
    state: Kept<Self>,
    journal: Journal,
    /// The block's spec, and the record that it was read from. None if that no longer parses.
    spec: Option<(Arc<Record>, Option<Spec>)>,
    /// The agent that opened this one, on whose budget it draws.
    opener: Option<BlockHandle>,
    pipes: Option<Pipes>,
    /// To the keeper, which writes its frames.
    line: Option<crate::process::Line>,
    /// Messages that are held, oldest first. Messaging has them too.
    waiting: VecDeque<Letter>,
    /// What messaging was last told about them.
    hold: Option<&'static str>,
    /// The calls being watched.
    calls: HashSet<CallKey>,
    /// Effects taken from the outbox and not yet confirmed. They are still in it.
    effects_under_way: usize,
    /// The keeper has been asked to end the process.
    is_ending_process: bool,
    /// Those who asked for a process to be started.
    starting: Vec<Deferred<Result<(), Error>>>,
    draining: Vec<Deferred<()>>,
    is_following_log: bool,
    /// The preparation of its container, while one is under way.
    preparing: Option<SpawnHandle>,
    /// How far that has got, in words.
    progress: Option<String>,
    /// The text being streamed, so far, for a page that opens in the middle of it.
    streaming: String,
    /// The number of the last delta.
    streamed: u64,
    /// When the timer goes off.
    alarm: Option<(u64, SpawnHandle)>,
}

impl Agent {
    /// With the time and the rules as they are now. It also brings `spec` up to date.
    fn conversation(&mut self) -> &mut Conversation {
        let record = self.state.block.record();
        let conversation = &mut self.journal.saved.conversation;
        if self.spec.as_ref().is_none_or(|(known, _)| !Arc::ptr_eq(known, &record)) {
            let spec = self.state.block.spec().ok();
            conversation.rules =
                spec.as_ref().and_then(|spec| Some(spec.agent.as_ref()?.rules.clone())).unwrap_or_default();
            (conversation.block, self.spec) = (Some(record.id), Some((record, spec)));
        }
        conversation
            .set_held_by_opener(self.opener.as_ref().is_some_and(|opener| opener.facts().is_over_budget));
        conversation.now_ms = now_ms();
        conversation
    }

    fn agent_spec(&self) -> Option<&super::spec::AgentSpec> {
        self.spec.as_ref()?.1.as_ref()?.agent.as_ref()
    }

    /// Follows every change to the conversation: delivers what it can, saves, and then acts.
    fn step(&mut self, ctx: &mut Context<Self>) {
        self.conversation().check_budget();
        self.replace_if_due();
        let hold = self.deliver_mail();
        self.save();
        self.show_status();
        self.tell_hold(hold);
        self.perform_effects(ctx);
        self.watch_calls(ctx);
        self.tend_process(ctx);
        self.follow_retry_log(ctx);
        self.set_alarm(ctx);
    }

    /// A failed write crashes the actor, which then starts again from its last checkpoint.
    fn save(&mut self) {
        let (mut bodies, mut deltas) = (Vec::new(), Vec::new());
        for shown in std::mem::take(&mut self.journal.saved.conversation.shown) {
            match shown {
                Shown::Entry(body) => bodies.push(body),
                Shown::Delta(text) => deltas.push((bodies.len(), text)),
            }
        }
        let entries = self.journal.save(bodies, now_ms()).unwrap_or_else(|error| crash(disk_error(error)));
        self.publish(entries, deltas);
    }

    /// Each delta comes with the number of entries before it. Those between two entries go out as one.
    fn publish(&mut self, entries: Vec<Entry>, deltas: Vec<(usize, String)>) {
        let (blockid, bus) = (self.state.block.id, &self.state.block.services.bus);
        let mut deltas = deltas.into_iter().peekable();
        for (index, entry) in entries.into_iter().map(Some).chain([None]).enumerate() {
            let text: String =
                std::iter::from_fn(|| Some(deltas.next_if(|(at, _)| *at == index)?.1)).collect();
            if self.streaming.len() < limits::MESSAGE_BYTES {
                self.streaming.push_str(&text);
            }
            if let Some(EntryBody::Text { .. } | EntryBody::Result(_)) =
                entry.as_ref().map(|entry| &entry.body)
            {
                self.streaming = String::new();
            }
            self.streamed += u64::from(!text.is_empty());
            let delta =
                (!text.is_empty()).then_some(Event::TranscriptDelta { blockid, text, number: self.streamed });
            let entry = entry.map(|entry| Event::TranscriptEntry { blockid, entry });
            delta.into_iter().chain(entry).for_each(|event| bus.publish(event));
        }
    }

    fn show_status(&self) {
        let (saved, conversation) = (&self.journal.saved, &self.journal.saved.conversation);
        let is_per_turn = self.agent_spec().is_some_and(|agent| agent.is_per_turn());
        let (state, reason) = match (conversation.state(!self.waiting.is_empty()), saved.life) {
            _ if self.pipes.is_none() && self.state.ending == Some(Ending::Close) => {
                (BlockState::Exited, None)
            }
            (Some((BlockState::Working, _)) | None, _)
                if self.wants_process() && (!is_per_turn || self.progress.is_some()) =>
            {
                (BlockState::Starting, self.progress.clone())
            }
            (Some(busy), _) => busy,
            (None, _) if is_per_turn => (BlockState::Idle, None),
            (None, Life::Running(_)) => (BlockState::Idle, None),
            (None, _) if saved.failure.is_some() => (BlockState::Exited, saved.failure.clone()),
            (None, _) => (BlockState::Asleep, None),
        };
        let reason = reason.or_else(|| {
            (saved.restart_is_due && conversation.is_busy())
                .then(|| "it restarts when this turn ends".to_owned())
        });
        self.state.block.set_facts(Facts {
            activity: saved.activity,
            was_interrupted: conversation.was_interrupted,
            resume_failed: conversation.resume_failed(),
            is_over_budget: conversation.is_over_budget(),
        });
        self.state.block.update_status(|status| {
            saved.life.show(status);
            (status.state, status.reason, status.turn_active) = (state, reason, conversation.is_busy());
            status.usage = Some(conversation.usage());
        });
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
            spec: None,
            opener: None,
            pipes: None,
            line: None,
            waiting: VecDeque::new(),
            hold: None,
            calls: HashSet::new(),
            effects_under_way: 0,
            is_ending_process: false,
            starting: Vec::new(),
            draining: Vec::new(),
            is_following_log: false,
            preparing: None,
            progress: None,
            streaming: String::new(),
            streamed: now_ms() * 1_000,
            alarm: None,
        })
    }
}

impl Actor for Agent {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.state.block.follow_container(ctx);
        self.recover(ctx);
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
        let page = self.journal.page(before, count).map_err(disk_error)?;
        Ok(TranscriptPage { streaming: self.streaming.clone(), streamed: self.streamed, ..page })
    }
}

impl Handler<Explain> for Agent {
    type Result = Vec<Evidence>;

    fn handle(&mut self, _: Explain, _: &mut Context<Self>) -> Vec<Evidence> {
        let process =
            self.journal.saved.life.running().map_or("none".to_owned(), |child| format!("pid {}", child.pid));
        let turn = if self.conversation().is_busy() { "a turn is running" } else { "no turn is running" };
        vec![Evidence::new("protocol", turn, true), Evidence::new("process", process, false)]
    }
}

//! The `shell` and `cmd` controllers: a program on a PTY.
//!
//! The actor reads and writes the PTY itself. Output goes once into the [`pane`], and from there
//! straight to the attached clients; it never passes through the bus or the store.

mod echo;
mod foreground;
mod input;
mod lease;
mod lifecycle;
mod mail;
mod order;
mod output;
pub mod pane;
mod status;
pub(crate) mod tui;
mod viewers;

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::prelude::*;
use serde::{Deserialize, Serialize};
use tokio::io::unix::AsyncFd;
use troupe_protocol::{BlockState, Error, ErrorCode};

use super::core::Life;
use super::{BlockCore, Ending};
use crate::kernel::{Deferred, Kept, Supervised};
use crate::process::{Process, give_back_memory};
use crate::store::{Batch, Table};
pub(crate) use echo::Echo;
use foreground::Foreground;
pub(crate) use foreground::reach_of_root;
pub(crate) use input::{Input, Release, parse_signal};
pub(crate) use lease::Typist;
pub(crate) use lifecycle::RESTARTED;
use pane::Pane;
pub(crate) use tui::Hooked;
pub(crate) use viewers::{
    AwaitChange, Cursor, Follow, Item, Place, ReadAlternate, ReadSince, ReadText, Since,
};

pub(crate) const RUNS: Table<Run> = Table::new("terminal-run");

/// How long a terminal must be quiet before its pane gives its memory back.
const REST_AFTER: Duration = Duration::from_secs(1);

const DRAFT_FILE: &str = "has_draft";

/// What the keeper cannot tell after a reboot.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Run {
    /// A running process is stored as `Lost`, which it is if the keeper no longer has it.
    life: Life,
    /// Where a shell last was.
    cwd: Option<PathBuf>,
    /// The process is being ended so that another can start.
    is_replacing: bool,
    /// Why the watchdog is ending the process, or did; or why it could not start.
    end_reason: Option<String>,
}

pub(crate) struct State {
    block: Arc<BlockCore>,
    /// The registry is still opening it, and will say when to start.
    is_new: bool,
    ending: Option<Ending>,
    /// None until it has been read from the store.
    run: Option<Run>,
    /// Accepted, and not yet taken by the program.
    input: VecDeque<u8>,
    /// What the person typed while a message was being submitted to an agent. It follows that.
    deferred_keys: Vec<u8>,
    /// Someone has typed since the last Enter. A file says so to the next server.
    has_draft: bool,
    lease: lease::Lease,
    /// In all of its output since the server started.
    newlines: u64,
}

impl State {
    pub fn new(block: Arc<BlockCore>, is_new: bool) -> Self {
        Self {
            block,
            is_new,
            ending: None,
            run: None,
            input: VecDeque::new(),
            deferred_keys: Vec::new(),
            has_draft: false,
            lease: lease::Lease::default(),
            newlines: 0,
        }
    }
}

pub(crate) struct Terminal {
    state: Kept<Self>,
    pane: Pane,
    pty: Option<AsyncFd<OwnedFd>>,
    /// Why the status is what it is.
    reason: Option<String>,
    /// Why the latest output could not be stored.
    disk_trouble: Option<String>,
    viewers: viewers::Viewers,
    order: order::Order<input::Numbered>,
    lease_timer: Option<SpawnHandle>,
    postman: mail::Postman,
    tui: tui::Tui,
    /// Those who asked for a new process.
    start_waiters: Vec<input::Reply>,
    /// Its container is being made ready.
    preparing: Option<SpawnHandle>,
    drain_waiters: Vec<Deferred<()>>,
    /// Input waits for room in the PTY.
    is_writing: bool,
    /// A person has pressed a key, and nothing has been printed since.
    owes_echo: bool,
    /// Its last read was large.
    is_flooding: bool,
    /// When the state is next worked out.
    next_look: Option<(Instant, SpawnHandle)>,
    /// The wait before that look.
    look_pause: Duration,
    looked_at: Instant,
    was_at_prompt: bool,
    /// The state that it shows while its process runs.
    running_state: BlockState,
    /// Enter was typed at the prompt, and the shell has not shown that it saw it.
    is_awaiting_echo: bool,
    /// When the pane was last used, while it is awake.
    pane_used_at: Option<Instant>,
}

impl Terminal {
    fn run(&mut self) -> &mut Run {
        self.state.run.get_or_insert_default()
    }

    fn life(&self) -> Life {
        self.state.run.as_ref().map_or(Life::NotStarted, |run| run.life)
    }

    /// What stores its [`Run`] as it stands.
    fn run_batch(&self) -> Batch {
        let mut run = self.state.run.clone().unwrap_or_default();
        if run.life.running().is_some() {
            run.life = Life::Lost;
        }
        Batch::default().put(RUNS, self.state.block.id, &run)
    }

    /// Whether the block was opened with `--tui`. An agent that was started by hand does not count.
    fn is_tui_block(&self) -> bool {
        self.state.block.record().tui().is_some()
    }

    fn is_leased_to_agent(&self) -> bool {
        self.state.lease.agent_holds_for(Instant::now()).is_some()
    }

    fn foreground(&self) -> Option<Foreground> {
        let agents = &self.state.block.services.settings.agent_programs;
        Some(Foreground::of(self.pty.as_ref()?.get_ref(), self.root()?, agents))
    }

    /// Its program. In a container that is not the keeper's child, but it leads the PTY's session all the same.
    fn root(&self) -> Option<Process> {
        // What runs on another machine cannot be looked at.
        let child = Process(self.life().running().filter(|_| !self.state.block.is_remote())?.pid);
        let leader = self
            .pty
            .as_ref()
            .filter(|_| self.state.block.is_contained())
            .and_then(|pty| rustix::termios::tcgetsid(pty).ok());
        Some(leader.map_or(child, Process::from))
    }

    /// Notes a use of the pane, which is put to rest once there has been none for a while.
    fn keep_pane_awake(&mut self, ctx: &mut Context<Self>) {
        if self.pane_used_at.replace(Instant::now()).is_none() {
            ctx.run_later(REST_AFTER, Self::rest_if_quiet);
        }
    }

    fn rest_if_quiet(&mut self, ctx: &mut Context<Self>) {
        match self.pane_used_at.and_then(|at| REST_AFTER.checked_sub(at.elapsed())) {
            Some(left) => drop(ctx.run_later(left, Self::rest_if_quiet)),
            None => {
                self.pane_used_at = None;
                self.remember_cwd();
                if let Err(error) = self.pane.rest() {
                    tracing::warn!("cannot checkpoint the screen: {error}");
                }
                give_back_memory();
            }
        }
    }

    /// Only a shell starts again where it was.
    fn remember_cwd(&mut self) {
        let (block, shell) = (&self.state.block, Some(troupe_protocol::Controller::Shell));
        let root = self.root().filter(|_| block.record().controller == shell && !block.is_contained());
        let cwd = root.and_then(Process::cwd);
        if cwd.is_some() && cwd != self.run().cwd && self.state.ending.is_none() {
            self.run().cwd = cwd;
            self.state.block.services.store.commit_unwatched(self.run_batch());
        }
    }
}

fn disk_error(error: io::Error) -> Error {
    Error::new(ErrorCode::Internal, format!("cannot use the terminal's files: {error}"))
}

impl Supervised for Terminal {
    const KIND: &'static str = "terminal";
    const MAILBOX: usize = 8_192;
    type Kept = State;

    fn incarnate(mut state: Kept<Self>) -> Result<Self, Error> {
        if state.run.is_none() {
            state.has_draft = state.block.dir().join(DRAFT_FILE).exists();
            state.run = Some(state.block.services.store.get(RUNS, state.block.id)?.unwrap_or_default());
        }
        let pane = Pane::open(&state.block.dir(), state.block.record().first_size).map_err(disk_error)?;
        Ok(Self {
            reason: state.run.as_ref().and_then(|run| run.end_reason.clone()),
            disk_trouble: None,
            tui: tui::Tui::open(&state.block.dir(), !state.input.is_empty()),
            state,
            pane,
            pty: None,
            viewers: viewers::Viewers::default(),
            order: order::Order::default(),
            lease_timer: None,
            postman: mail::Postman::default(),
            start_waiters: Vec::new(),
            preparing: None,
            drain_waiters: Vec::new(),
            is_writing: false,
            owes_echo: false,
            is_flooding: false,
            next_look: None,
            looked_at: Instant::now(),
            look_pause: status::SETTLE,
            was_at_prompt: false,
            running_state: BlockState::Unknown,
            is_awaiting_echo: false,
            pane_used_at: None,
        })
    }
}

impl Actor for Terminal {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.state.block.follow_container(ctx);
        self.recover(ctx);
    }
}

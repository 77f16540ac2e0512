//! The `shell` and `cmd` controllers: a program on a PTY.
//!
//! The actor reads and writes the PTY itself. Output goes once into the [`pane`], and from there
//! straight to the attached clients; it never passes through the bus or the store.

mod foreground;
mod input;
mod lifecycle;
mod mail;
mod output;
pub mod pane;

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
use crate::process::Process;
use crate::store::{Batch, Table};
use foreground::Foreground;
pub(crate) use input::{Input, parse_signal};
pub(crate) use output::{Cursor, Follow, Item, ReadText};
use pane::Pane;

pub(crate) const RUNS: Table<Run> = Table::new("terminal-run");

/// How long after output the foreground is looked at: a shell has started its command by then.
const SETTLE: Duration = Duration::from_millis(50);

/// How long a terminal must be quiet before its pane gives its memory back.
const REST_AFTER: Duration = Duration::from_secs(1);

/// What the keeper cannot tell after a reboot.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Run {
    /// Stored only as `NotStarted` or `Exited`; a stop leaves the former.
    life: Life,
    /// Where a shell last was.
    cwd: Option<PathBuf>,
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
    /// Someone has typed since the last Enter.
    has_draft: bool,
}

impl State {
    pub fn new(block: Arc<BlockCore>, is_new: bool) -> Self {
        Self { block, is_new, ending: None, run: None, input: VecDeque::new(), has_draft: false }
    }
}

pub(crate) struct Terminal {
    state: Kept<Self>,
    pane: Pane,
    pty: Option<AsyncFd<OwnedFd>>,
    /// Why the status is what it is.
    reason: Option<String>,
    viewers: output::Viewers,
    postman: mail::Postman,
    /// Those who asked for a new process, while the old one ends.
    replacing: Vec<Deferred<Result<(), Error>>>,
    draining: Vec<Deferred<()>>,
    is_writing: bool,
    settling: Option<SpawnHandle>,
    /// Enter was typed at the prompt, and the shell has not shown that it saw it.
    is_awaiting_echo: bool,
    /// When the pane was last used, while it is awake.
    active: Option<Instant>,
}

impl Terminal {
    fn run(&mut self) -> &mut Run {
        self.state.run.get_or_insert_default()
    }

    fn life(&self) -> Life {
        self.state.run.as_ref().map_or(Life::NotStarted, |run| run.life)
    }

    fn store_run(&mut self) -> Batch {
        let (id, run) = (self.state.block.id, self.run());
        let life = if matches!(run.life, Life::Exited(..)) { run.life } else { Life::NotStarted };
        Batch::default().put(RUNS, id, &Run { life, cwd: run.cwd.clone() })
    }

    fn foreground(&self) -> Option<Foreground> {
        let agents = &self.state.block.services.settings.agent_programs;
        Some(Foreground::of(self.pty.as_ref()?.get_ref(), Process(self.life().running()?.pid), agents))
    }

    fn show_status(&self, running: BlockState) {
        let life = self.life();
        self.state.block.update_status(|status| {
            life.show(status);
            status.reason.clone_from(&self.reason);
            status.state = match life {
                Life::NotStarted => BlockState::Starting,
                Life::Running(_) => running,
                Life::Exited(..) | Life::Lost => BlockState::Exited,
            };
        });
    }

    /// Works out the state from what is in the foreground.
    fn observe(&mut self, ctx: &mut Context<Self>) {
        let state = self.foreground().map_or(BlockState::Unknown, Foreground::state);
        self.show_status(if self.is_awaiting_echo { BlockState::Working } else { state });
        self.deliver_mail(ctx);
    }

    /// Observes soon. No timer runs in a terminal where nothing happens.
    fn settle(&mut self, ctx: &mut Context<Self>) {
        // The echo of an Enter starts the wait afresh, as the shell is still at its prompt then.
        let is_echo = std::mem::take(&mut self.is_awaiting_echo);
        if let Some(timer) = self.settling.take_if(|_| is_echo) {
            ctx.cancel_future(timer);
        }
        self.settling.get_or_insert_with(|| {
            ctx.run_later(SETTLE, |this, ctx| {
                this.settling = None;
                this.observe(ctx);
            })
        });
    }

    /// Notes that the pane is awake, so that it is put to rest later.
    fn touch(&mut self, ctx: &mut Context<Self>) {
        if self.active.replace(Instant::now()).is_none() {
            ctx.run_later(REST_AFTER, Self::rest_if_quiet);
        }
    }

    fn rest_if_quiet(&mut self, ctx: &mut Context<Self>) {
        match self.active.and_then(|at| REST_AFTER.checked_sub(at.elapsed())) {
            Some(left) => drop(ctx.run_later(left, Self::rest_if_quiet)),
            None => {
                self.active = None;
                self.remember_cwd();
                if let Err(error) = self.pane.rest() {
                    tracing::warn!(actor = %self.state.block.id, "cannot checkpoint the screen: {error}");
                }
            }
        }
    }

    fn remember_cwd(&mut self) {
        let cwd = self.life().running().and_then(|child| Process(child.pid).cwd());
        if cwd.is_some() && cwd != self.run().cwd && self.state.ending.is_none() {
            self.run().cwd = cwd;
            let batch = self.store_run();
            self.state.block.services.store.commit_unwatched(batch);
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
            state.run = Some(state.block.services.store.get(RUNS, state.block.id)?.unwrap_or_default());
        }
        let pane = Pane::open(&state.block.dir(), state.block.record().first_size).map_err(disk_error)?;
        Ok(Self {
            state,
            pane,
            pty: None,
            reason: None,
            viewers: output::Viewers::default(),
            postman: mail::Postman::default(),
            replacing: Vec::new(),
            draining: Vec::new(),
            is_writing: false,
            settling: None,
            is_awaiting_echo: false,
            active: None,
        })
    }
}

impl Actor for Terminal {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.recover(ctx);
    }
}

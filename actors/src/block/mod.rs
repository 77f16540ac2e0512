//! Blocks: one actor each, which is a terminal or an agent.
//!
//! The keeper owns a block's process, and its files hold everything else. So the actor recovers the
//! same way from its own crash, from a killed server and from a reboot: it reads its files, and asks
//! the keeper whether there is a process to take back.

pub(crate) mod agent;
mod contained;
mod core;
mod facts;
mod handle;
mod identity;
mod images;
mod launch;
mod process;
mod record;
pub mod remote;
mod shell;
mod spec;
pub mod terminal;

use actix::Message;
use troupe_protocol::{Error, TermSize};

pub(crate) use self::core::BlockCore;
pub(crate) use handle::{BlockHandle, Controller};
pub(crate) use identity::Registration;
pub use launch::locate_program;
pub(crate) use record::{ENVIRONMENTS, RECORDS, Record};
pub(crate) use spec::Spec;

/// Makes sure that the program runs. Replies once it does.
#[derive(Clone, Default, Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Resync {
    pub force: bool,
    pub respawn_if_done: bool,
    pub size: Option<TermSize>,
}

/// Ends the block's processes, if the one started at that time still runs, and keeps the block.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct Stop {
    pub spawn_ms: u64,
    pub reason: String,
}

/// There may be mail. Replies once the block's state shows it.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct CheckMail;

#[derive(Clone, Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Interrupt(pub terminal::Typist);

/// What each source says of the block's state.
#[derive(Clone, Message)]
#[rtype(result = "Vec<troupe_protocol::Evidence>")]
pub(crate) struct Explain;

/// The block's processes are about to be ended. From now on it takes no input and starts nothing.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct Halt(pub Ending);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Close,
    /// The server stops, and the block will come back.
    Stop,
}

/// Replies once the process has exited and all that it wrote has been dealt with.
#[derive(Clone, Message)]
#[rtype(result = "()")]
pub(crate) struct Drain;

//! What the server and the CLI say to the keeper.
//!
//! A connection carries an [`Envelope`] and then its [`Reply`], any number of times, each a line of JSON; descriptors ride on
//! the reply. A keeper outlives upgrades of the server, so a change that an older keeper would
//! misread must raise [`VERSION`].

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{BlockId, Error, StopOutcome, TermSize};

pub const VERSION: u32 = 2;

/// How long processes get between being asked to end and being killed.
pub const GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope<R> {
    pub version: u32,
    pub request: R,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Replies [`Answer::Hello`], with the TCP and the Unix listener.
    Hello,
    /// The server is serving. Until then, its death is a failure to start.
    Ready,
    /// Replies [`Answer::Child`], as `Adopt` does. Refused while the block's last child runs.
    Spawn(Launch),
    /// Replies [`Answer::Child`] with a PTY's master, or with stdout and stderr; or [`Answer::Done`]
    /// if the block has no child.
    Adopt { block: BlockId },
    /// Replies [`Answer::Exit`] once that child has been reaped.
    Wait { block: BlockId, spawn: u64 },
    /// Queues a frame for a piped child's stdin, whole, unless that `number` was queued before.
    Write { block: BlockId, spawn: u64, number: u64, frame: String },
    /// An exited child, that one or any, is no longer there to adopt.
    Release { block: BlockId, spawn: Option<u64> },
    /// Ends the block's processes. Replies [`Answer::Ended`] once they are gone.
    /// With `root`, it does nothing if another process has taken that one's place.
    End { block: BlockId, root: Option<u32>, reach: Reach },
    /// Replaces the server. With `wait`, replies once the new one is serving.
    Restart { wait: bool },
    /// Ends everything. With `wait`, replies [`Answer::Ended`] once nothing is left.
    Stop { wait: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Only the process that the keeper started. Its background jobs go on.
    Root,
    /// The same for an interactive shell, which ignores TERM and passes HUP on to its jobs.
    RootAtOnce,
    /// The root, and what is below it now.
    Family,
    /// Everything that the block ever started.
    Tree,
    /// That, and nothing may be started for the block again.
    Close,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub block: BlockId,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    /// A PTY of this size; without one, pipes.
    pub terminal: Option<TermSize>,
    /// It hands its terminal on to a program in a container, so it must not take it for its own.
    #[serde(default)]
    pub is_bridge: bool,
}

pub type Reply = Result<Answer, Error>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Done,
    Hello { keeper_pid: u32, url: String },
    Child(Child),
    Exit(Exit),
    Ended(StopOutcome),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Child {
    /// Tells this child from the block's earlier ones, also those of earlier keepers.
    pub spawn: u64,
    pub pid: u32,
    pub spawn_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// The status that a shell would report.
    pub fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 + signal,
        }
    }

    pub fn signal(self) -> Option<i32> {
        match self {
            Self::Code(_) => None,
            Self::Signal(signal) => Some(signal),
        }
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal(signal) => write!(f, "was ended by signal {signal}"),
        }
    }
}

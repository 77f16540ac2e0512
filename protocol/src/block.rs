//! Blocks: terminals and agents, as clients see them.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{BlockId, Error, Meta, Name, TabId, Usage, limits};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Block {
    pub blockid: BlockId,
    pub address: String,
    pub name: Option<Name>,
    #[ts(type = "Record<string, unknown>")]
    pub meta: Meta,
    pub state: BlockState,
    pub status: ControllerStatus,
    pub tabid: Option<TabId>,
    /// The agent whose shell drawer this is.
    pub drawer_of: Option<BlockId>,
    pub created_ms: u64,
    /// Only in a listing that asked for them, and for a block that has processes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub stats: Option<BlockStats>,
    /// Only for one on another node of the fleet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub node: Option<Name>,
}

/// What a block's processes use, all together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct BlockStats {
    pub blockid: BlockId,
    /// 100 is one whole core.
    pub cpu_percent: f64,
    /// Resident memory. Pages that processes share are counted for each.
    pub memory_bytes: u64,
    pub processes: usize,
}

/// How a block's processes went when they were told to.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, TS,
)]
#[serde(rename_all = "snake_case")]
pub enum StopOutcome {
    #[default]
    NotRunning,
    /// All ended within the grace.
    Exited,
    /// Some had to be killed.
    Killed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Closed {
    pub blockid: BlockId,
    pub outcome: StopOutcome,
    /// Where its worktree is, and why that was not removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub kept: Option<String>,
}

/// A block that has closed, and whose text is kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ClosedBlock {
    pub blockid: BlockId,
    pub name: Option<Name>,
    #[ts(type = "Record<string, unknown>")]
    pub meta: Meta,
    pub closed_ms: u64,
}

/// What has changed in an agent's directory since it was opened, as a patch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Diff {
    pub text: String,
}

/// Where a block works now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Place {
    pub blockid: BlockId,
    /// With `~` for the user's home.
    pub cwd: String,
    pub branch: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Picture {
    pub media_type: String,
    pub data64: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TrackedBlocks {
    pub block_ids: Vec<BlockId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Waited {
    #[serde(flatten)]
    pub block: Block,
    /// The line that a pattern matched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub matched: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum BlockState {
    Starting,
    /// An agent with no turn and no message pending, or a shell at its prompt.
    Idle,
    Working,
    /// Waiting for a person: to answer a call to action, or to finish a draft that holds a message back.
    Blocked,
    /// The model's provider is refusing requests, and the agent is retrying.
    Limited,
    /// It has no process yet, or no longer needs one. An agent's next message resumes it.
    Asleep,
    Exited,
    Unknown,
}

shown_as_on_the_wire!(BlockState);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum ProcStatus {
    Init,
    Running,
    Done,
}

/// What a block's process is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ControllerStatus {
    pub blockid: BlockId,
    /// Grows with every change, also across restarts of the server.
    pub version: u64,
    pub state: BlockState,
    pub shellprocstatus: ProcStatus,
    pub shellprocpid: Option<u32>,
    /// 128 plus the signal's number after a signal. Null until the exit, or if nobody saw it.
    pub shellprocexitcode: Option<i32>,
    pub shellprocsignal: Option<i32>,
    /// The program that was started.
    pub shellprocname: Option<String>,
    pub spawn_ts_ms: Option<u64>,
    pub termsize: Option<TermSize>,
    /// While an agent holds a terminal's input: when that ends, unless it types again.
    pub agent_lock_until_ms: Option<u64>,
    pub is_agent_pane: bool,
    /// The provider whose own interface is in a terminal's foreground.
    pub tui: Option<String>,
    pub turn_active: bool,
    /// A turn or its program has ended since a page last showed it.
    pub is_unseen: bool,
    /// An agent's, over all of its turns.
    pub usage: Option<Usage>,
    /// Why the block is in this state, where that is not obvious.
    pub reason: Option<String>,
}

impl ControllerStatus {
    pub fn starting(blockid: BlockId, is_agent_pane: bool, version: u64) -> Self {
        Self {
            blockid,
            version,
            state: BlockState::Starting,
            shellprocstatus: ProcStatus::Init,
            shellprocpid: None,
            shellprocexitcode: None,
            shellprocsignal: None,
            shellprocname: None,
            spawn_ts_ms: None,
            termsize: None,
            agent_lock_until_ms: None,
            is_agent_pane,
            tui: None,
            turn_active: false,
            is_unseen: false,
            usage: None,
            reason: None,
        }
    }
}

/// What `block.wait` waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    Idle,
    Blocked,
    Exit,
}

impl Until {
    pub fn holds_in(self, state: BlockState) -> bool {
        match self {
            Self::Idle => matches!(state, BlockState::Idle | BlockState::Asleep),
            Self::Blocked => state == BlockState::Blocked,
            Self::Exit => state == BlockState::Exited,
        }
    }
}

shown_as_on_the_wire!(Until);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TermSize {
    pub rows: u16,
    pub cols: u16,
}

impl TermSize {
    /// The nearest size that a terminal can have.
    pub fn clamped(self) -> Self {
        let clamp = |axis: u16| axis.clamp(1, limits::TERMINAL_AXIS);
        Self { rows: clamp(self.rows), cols: clamp(self.cols) }
    }
}

impl Default for TermSize {
    fn default() -> Self {
        Self { rows: 25, cols: 200 }
    }
}

/// Reads `COLSxROWS`.
impl FromStr for TermSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.split_once(['x', 'X'])
            .and_then(|(cols, rows)| Some(Self { cols: cols.parse().ok()?, rows: rows.parse().ok()? }))
            .filter(|size| *size == size.clamped())
            .ok_or_else(|| {
                let most = limits::TERMINAL_AXIS;
                Error::invalid(format!("a size is COLSxROWS, such as 120x40, each from 1 to {most}"))
            })
    }
}

/// A terminal's screen or an agent's transcript, as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(rename = "ScreenText")]
pub struct Screen {
    pub text: String,
    /// Null for an agent.
    pub termsize: Option<TermSize>,
}

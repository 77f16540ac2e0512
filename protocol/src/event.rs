//! What the bus announces, and how a client narrows it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    Address, Block, BlockId, BlockStats, Call, Closed, ControllerStatus, Entry, Pending, RequestId, Tab,
    TabId,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "event", content = "data")]
#[ts(rename = "BusEvent")]
pub enum Event {
    /// A block was opened, renamed or given new meta.
    #[serde(rename = "block.changed")]
    BlockChanged(Box<Block>),
    #[serde(rename = "block.closed")]
    BlockClosed(Closed),
    /// A block gained or lost its controller.
    #[serde(rename = "agent.tracked-blocks")]
    Tracked { blockid: BlockId, tracked: bool },
    /// Sampled only while a socket has subscribed to it by name, or a listing asks.
    #[serde(rename = "blockstats")]
    BlockStats(BlockStats),
    #[serde(rename = "tab.changed")]
    TabChanged(Tab),
    #[serde(rename = "tab.closed")]
    TabClosed { tabid: TabId },
    #[serde(rename = "controllerstatus")]
    ControllerStatus(ControllerStatus),
    /// Sent once with `active` true and once with it false.
    #[serde(rename = "userattention")]
    UserAttention(Call),
    /// A message changed state. The answer is left out; `message.get` has it.
    #[serde(rename = "message")]
    Message(Box<Pending>),
    /// Why a block's held messages wait has changed. Null is that nothing holds them back.
    #[serde(rename = "message.hold")]
    MessageHold { block_id: BlockId, reason: Option<String> },
    #[serde(rename = "agent-message-accepted")]
    MessageAccepted { block_id: BlockId, message_id: RequestId },
    #[serde(rename = "transcript.entry")]
    TranscriptEntry { blockid: BlockId, entry: Entry },
    /// Text as it streams. The entry that follows has all of it.
    #[serde(rename = "transcript.delta")]
    TranscriptDelta { blockid: BlockId, text: String, number: u64 },
    /// Events were missed. Read the state afresh. No subscription hides this one.
    #[serde(rename = "gap")]
    Gap { reason: String },
}

impl Event {
    pub const GAP: &str = "gap";
    pub const BLOCK_STATS: &str = "blockstats";

    pub fn name(&self) -> &'static str {
        match self {
            Self::BlockChanged(_) => "block.changed",
            Self::BlockClosed(_) => "block.closed",
            Self::Tracked { .. } => "agent.tracked-blocks",
            Self::BlockStats(_) => Self::BLOCK_STATS,
            Self::TabChanged(_) => "tab.changed",
            Self::TabClosed { .. } => "tab.closed",
            Self::ControllerStatus(_) => "controllerstatus",
            Self::UserAttention(_) => "userattention",
            Self::Message(_) => "message",
            Self::MessageHold { .. } => "message.hold",
            Self::MessageAccepted { .. } => "agent-message-accepted",
            Self::TranscriptEntry { .. } => "transcript.entry",
            Self::TranscriptDelta { .. } => "transcript.delta",
            Self::Gap { .. } => Self::GAP,
        }
    }

    pub fn scopes(&self) -> Vec<String> {
        let block = match self {
            Self::BlockChanged(block) => Some(block.blockid),
            Self::ControllerStatus(status) => Some(status.blockid),
            Self::UserAttention(call) => call.block_id,
            Self::Message(message) => message.receipt.block_id,
            Self::BlockClosed(Closed { blockid, .. })
            | Self::Tracked { blockid, .. }
            | Self::BlockStats(BlockStats { blockid, .. })
            | Self::MessageHold { block_id: blockid, .. }
            | Self::MessageAccepted { block_id: blockid, .. }
            | Self::TranscriptEntry { blockid, .. }
            | Self::TranscriptDelta { blockid, .. } => Some(*blockid),
            Self::TabChanged(Tab { tabid, .. }) | Self::TabClosed { tabid } => {
                return vec![format!("tab:{tabid}")];
            }
            Self::Gap { .. } => None,
        };
        block.map(|id| Address::of_block(id).to_string()).into_iter().collect()
    }
}

/// An event as `/ws` sends it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct EventFrame {
    /// Grows by one with each event, and jumps when the server restarts.
    pub seq: u64,
    pub scopes: Vec<String>,
    #[serde(flatten)]
    pub event: Event,
}

/// The parameters of `eventsub` and `eventunsub`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
pub struct Subscription {
    pub event: String,
    /// Split on `:`. `*` matches one part and `**` the rest. None means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allscopes: bool,
}

//! Messages between people and agents, and their receipts.

use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{BlockId, Name, RequestId};

/// The reason of a held message that nothing holds back.
pub const ON_ITS_WAY: &str = "it is on its way";

/// A message only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum MessageState {
    /// Stored, and waiting for the receipt's `reason` to pass.
    Held,
    /// Written to its target. For a terminal this is the end.
    Delivered,
    /// Its turn began.
    Accepted,
    Answered,
    Failed,
}

impl fmt::Display for MessageState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
    Urgent,
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How much care the sender asks the receiver to take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Info,
    #[default]
    Coord,
    Sensitive,
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Who sent a message. The token decides this; the request cannot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Sender {
    Operator,
    Block { blockid: BlockId, name: Option<Name> },
}

impl Sender {
    pub fn block(&self) -> Option<BlockId> {
        match self {
            Self::Operator => None,
            Self::Block { blockid, .. } => Some(*blockid),
        }
    }
}

/// The target to which a reply goes: a name or a block id.
impl fmt::Display for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operator => f.write_str("operator"),
            Self::Block { name: Some(name), .. } => name.fmt(f),
            Self::Block { blockid, .. } => blockid.fmt(f),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Receipt {
    pub request_id: RequestId,
    pub state: MessageState,
    /// Null for a message to the person.
    pub block_id: Option<BlockId>,
    pub from: Sender,
    pub sent_ms: u64,
    /// Why it is held, or why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub reason: Option<String>,
    /// The final text of the turn that took it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub answer: Option<String>,
}

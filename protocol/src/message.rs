//! Messages between people and agents, and their receipts.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{BlockId, Error, Name, RequestId};

/// The reason of a held message that nothing holds back.
pub const ON_ITS_WAY: &str = "it is on its way";

/// A message only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, TS)]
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
    /// It was held for too long.
    Expired,
    Cancelled,
}

shown_as_on_the_wire!(MessageState);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
    Urgent,
}

shown_as_on_the_wire!(Priority);

/// How much care the sender asks the receiver to take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Info,
    #[default]
    Coord,
    Sensitive,
}

shown_as_on_the_wire!(Tier);

/// Who sent a message. The token decides this; the request cannot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Sender {
    Operator,
    Block {
        blockid: BlockId,
        name: Option<Name>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        in_container: bool,
    },
    /// The name that a holder of the operator's token gave itself.
    Declared {
        name: Name,
    },
    /// A note from troupe itself.
    System,
    /// Someone on another node: a block, a script by its own name, or with neither the operator there.
    Remote {
        node: Name,
        blockid: Option<BlockId>,
        name: Option<Name>,
        /// That node's key signed it.
        is_proved: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        in_container: bool,
    },
}

/// How far a sender's name is proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    HostVerified,
    /// Proved too, but it is kept from the host for a reason.
    ContainerVerified,
    SelfDeclared,
    /// Another node signed it.
    FleetVerified,
    /// It came over NATS, and nothing proves from where.
    NetworkClaimed,
}

shown_as_on_the_wire!(Trust);

impl Sender {
    pub fn block(&self) -> Option<BlockId> {
        match self {
            Self::Block { blockid, .. } => Some(*blockid),
            _ => None,
        }
    }

    pub fn node(&self) -> Option<&Name> {
        if let Self::Remote { node, .. } = self { Some(node) } else { None }
    }

    pub fn trust(&self) -> Trust {
        match self {
            Self::Remote { is_proved: false, .. } => Trust::NetworkClaimed,
            Self::Declared { .. } | Self::Remote { blockid: None, name: Some(_), .. } => Trust::SelfDeclared,
            Self::Block { in_container: true, .. } | Self::Remote { in_container: true, .. } => {
                Trust::ContainerVerified
            }
            Self::Remote { .. } => Trust::FleetVerified,
            _ => Trust::HostVerified,
        }
    }
}

/// The target to which a reply goes: a name or a block id.
impl fmt::Display for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operator => f.write_str("operator"),
            Self::System => f.write_str("troupe"),
            Self::Block { name: Some(name), .. } | Self::Declared { name } => name.fmt(f),
            Self::Block { blockid, .. } => blockid.fmt(f),
            Self::Remote { node, name: Some(name), .. } => write!(f, "{name}@{node}"),
            Self::Remote { node, blockid: Some(blockid), .. } => write!(f, "{blockid}@{node}"),
            Self::Remote { node, .. } => write!(f, "operator@{node}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Receipt {
    pub request_id: RequestId,
    pub state: MessageState,
    /// Null for a message to the person.
    pub block_id: Option<BlockId>,
    pub from: Sender,
    pub sent_ms: u64,
    /// Why it is held, or why it ended with no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub reason: Option<String>,
    /// The final text of the turn that took it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub answer: Option<String>,
}

/// A message as it is listed, without its answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Pending {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub to: String,
    pub priority: Priority,
    pub tier: Tier,
    pub trust: Trust,
    /// Its first 200 characters.
    pub text: String,
    /// It is held for a reason of its own, which `message.hold` events about its target do not change.
    pub set_aside: bool,
    /// Only for one to another node of the fleet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub node: Option<Name>,
}

/// What a broadcast did for one target: either of `receipt` and `error`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct Broadcasted {
    pub to: String,
    pub receipt: Option<Receipt>,
    pub error: Option<Error>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
pub struct Inbox {
    /// Oldest first.
    pub messages: Vec<Collected>,
    /// For an agent: the next message reaches it as a prompt, once it stops waiting here.
    pub has_prompt: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct Collected {
    /// Given as `after`, it acknowledges this message and those before it.
    pub seq: u64,
    pub request_id: RequestId,
    pub from: Sender,
    pub trust: Trust,
    pub priority: Priority,
    pub tier: Tier,
    pub sent_ms: u64,
    pub reply_to: Option<RequestId>,
    /// Its sender waits for `message.reply`.
    pub wants_answer: bool,
    /// It was handed out before, and not acknowledged.
    pub repeat: bool,
    /// As it was sent.
    pub message: String,
    /// As an agent should read it: cleaned, and inside its marker.
    pub text: String,
}

/// What a supervisor decides about an agent that has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Supervision {
    Nudge,
    Decline,
}

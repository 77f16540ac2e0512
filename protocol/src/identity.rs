//! Who can be sent a message, and by which names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{BlockId, BlockState, Name, TabId};

/// Something that takes messages from agents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Addressee {
    pub block_id: BlockId,
    /// What it is shown as. A rename changes this.
    pub name: Option<Name>,
    /// The name that it registered, or else was opened with. Messages reach it by this too.
    pub stable_name: Option<Name>,
    pub uid: Option<Name>,
    /// A provider's name, `inbox` or `terminal`.
    pub kind: String,
    pub state: BlockState,
    pub tab_id: Option<TabId>,
    pub cwd: Option<String>,
    pub registered_at: u64,
    pub last_seen: u64,
    /// Changes with each registration, and each restart that is asked for.
    pub registration_nonce: u64,
    /// Only for one on another node of the fleet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub node: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct Registered {
    #[serde(flatten)]
    pub addressee: Addressee,
    /// For an outside program: it collects and sends with this. It is shown only here.
    pub token: Option<String>,
}

/// A saved launcher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
pub struct Widget {
    pub name: Name,
    #[ts(type = "Record<string, unknown>")]
    pub meta: crate::Meta,
}

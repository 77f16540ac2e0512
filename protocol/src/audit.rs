//! The audit log. It never holds a message's text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{BlockId, RequestId, Trust};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum AuditKind {
    #[default]
    Delivery,
    Register,
    Unregister,
    Eviction,
    Decision,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(default)]
pub struct AuditRow {
    /// Grows by one with each row.
    pub seq: u64,
    pub timestamp: u64,
    pub event_kind: AuditKind,
    pub target_agent: String,
    pub block_id: Option<BlockId>,
    pub source_agent: Option<String>,
    pub trust: Option<Trust>,
    pub success: bool,
    /// One word for what happened.
    pub outcome: String,
    pub reason: Option<String>,
    pub request_id: Option<RequestId>,
    /// The start of the text's SHA-256.
    pub message_hash: Option<String>,
    pub message_length: Option<usize>,
    /// The block that took the identity over.
    pub evicted_by: Option<BlockId>,
}

shown_as_on_the_wire!(AuditKind);

//! The one transcript format that every agent protocol is translated to.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::{CallKey, RequestId, Sender};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Entry {
    /// Its place in the transcript. It grows, but not by one.
    pub position: u64,
    pub ts_ms: u64,
    #[serde(flatten)]
    pub body: EntryBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EntryBody {
    User {
        request_id: RequestId,
        from: Sender,
        text: String,
    },
    Text {
        text: String,
    },
    Thinking {
        text: String,
    },
    ToolCall {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        id: String,
        output: String,
        is_error: bool,
    },
    /// Written when a call to action ends. `answer` is null if it was cancelled.
    Permission {
        key: CallKey,
        text: String,
        answer: Option<String>,
    },
    Usage {
        input_tokens: u64,
        output_tokens: u64,
    },
    /// A note of ours, or a frame that we do not know, kept in `raw`.
    System {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        raw: Option<Value>,
    },
    /// The end of a turn: its final text, or what went wrong.
    Result {
        status: TurnStatus,
        is_error: bool,
        text: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    Completed,
    Failed,
    Aborted,
}

impl fmt::Display for TurnStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct TranscriptPage {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Pass this as `before` for the page above. Null at the top.
    pub before: Option<u64>,
}

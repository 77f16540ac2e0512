//! The one transcript format that every agent protocol is translated to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::{CallKey, RequestId, Sender, Usage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Entry {
    /// Its place in the transcript. It grows, but not by one.
    pub position: u64,
    pub ts_ms: u64,
    #[serde(flatten)]
    pub body: EntryBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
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
    /// The agent's whole plan, each time that it changes.
    Plan {
        steps: Vec<PlanStep>,
    },
    Usage(Usage),
    /// A note of ours, or a frame that we do not know, kept in `raw`.
    System {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        raw: Option<Value>,
    },
    Install(Install),
    Result(Box<TurnResult>),
}

/// The pull of an image, or the install of an agent's CLI. It comes twice under one id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Install {
    pub install_id: String,
    /// The image or the package.
    pub name: String,
    pub state: InstallState,
    pub seconds: Option<f64>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum InstallState {
    Installing,
    Installed,
    Failed,
}

impl Install {
    pub fn begun(install_id: String, name: &str) -> Self {
        Self {
            install_id,
            name: name.to_owned(),
            state: InstallState::Installing,
            seconds: None,
            error: None,
        }
    }

    pub fn failed(self, error: String) -> Self {
        Self { state: InstallState::Failed, error: Some(error), ..self }
    }
}

impl std::fmt::Display for Install {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.state {
            InstallState::Installing => write!(f, "installing {}", self.name),
            InstallState::Installed => {
                write!(f, "installed {} in {} s", self.name, self.seconds.unwrap_or_default())
            }
            InstallState::Failed => write!(f, "{} was not installed", self.name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct PlanStep {
    pub text: String,
    pub is_done: bool,
    pub is_current: bool,
}

/// The end of a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TurnResult {
    pub status: TurnStatus,
    pub is_error: bool,
    /// `success` or `error_during_execution`, as Claude Code says it.
    #[serde(default)]
    pub subtype: String,
    /// The final answer, or the last words of a turn that did not complete.
    pub text: String,
    /// All of the turn's text, up to 256 KiB.
    pub output: String,
    pub error: Option<String>,
    pub duration_ms: u64,
    pub session_id: Option<String>,
    /// The earlier conversation was not found, so this turn began a new one.
    pub resume_rejected: bool,
    pub usage: Usage,
    /// Null for a turn that the agent or troupe began.
    pub began_by: Option<Sender>,
    /// The messages that it answers.
    pub request_ids: Vec<RequestId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    Completed,
    Failed,
    Aborted,
    Timeout,
}

shown_as_on_the_wire!(TurnStatus);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct TranscriptPage {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Pass this as `before` for the page above. Null at the top.
    pub before: Option<u64>,
    /// The text that is streaming in and has no entry yet, and the `number` of its last delta.
    pub streaming: String,
    pub streamed: u64,
}

//! What is known of an agent in its own terminal interface.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::BlockState;

/// What an agent's hook reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "event", rename_all = "snake_case", deny_unknown_fields)]
pub enum Hook {
    Began,
    /// A dialog waits for the person.
    Asks,
    /// `prompt` is what the turn was for, where the hook may also fire for other turns than the one shown.
    Ended {
        prompt: Option<String>,
        answer: Option<String>,
    },
    Failed {
        error: String,
    },
}

/// Why a block is in its state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Explanation {
    pub state: BlockState,
    pub reason: Option<String>,
    /// What each source says, the strongest first.
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Evidence {
    pub source: String,
    pub says: String,
    /// The state comes from this one.
    pub decides: bool,
}

impl Evidence {
    pub fn new(source: &str, says: impl Into<String>, decides: bool) -> Self {
        Self { source: source.to_owned(), says: says.into(), decides }
    }
}

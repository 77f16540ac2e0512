//! The one error that clients see, whichever interface they use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{BlockId, BlockState, Name, limits};

/// What went wrong, for programs. Each code has one HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Ambiguous,
    Conflict,
    AlreadyExited,
    /// Someone else holds the terminal's input for a few seconds.
    Leased,
    TooLarge,
    /// The target exists but does not do that.
    Unsupported,
    /// A queue is full. Nothing was changed; try again.
    Busy,
    Internal,
    /// An actor or the server is stopping or restarting. The request may or may not have taken effect.
    Unavailable,
}

impl ErrorCode {
    pub fn http_status(self) -> u16 {
        match self {
            Self::Invalid => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::Ambiguous | Self::Conflict | Self::AlreadyExited | Self::Leased => 409,
            Self::TooLarge => 413,
            Self::Unsupported => 422,
            Self::Busy => 429,
            Self::Internal => 500,
            Self::Unavailable => 503,
        }
    }
}

/// One of the blocks that an ambiguous target could mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Candidate {
    pub blockid: BlockId,
    pub name: Option<Name>,
    pub state: BlockState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS, thiserror::Error)]
#[error("{message}")]
#[ts(rename = "ApiError")]
pub struct Error {
    pub code: ErrorCode,
    /// The cause, and the remedy where there is one.
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), candidates: Vec::new() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Invalid, message)
    }

    pub fn message_too_large() -> Self {
        let most = limits::MESSAGE_BYTES >> 20;
        Self::new(
            ErrorCode::TooLarge,
            format!("the text is over the limit of {most} MiB; put it in a file and send the path"),
        )
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }
}

/// The body of every HTTP response that is not a success.
#[derive(Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct ErrorBody {
    pub error: Error,
}

//! The frames of the two WebSockets, other than events and terminal bytes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::{Error, TermSize};

/// A browser cannot set headers on a WebSocket, so it offers two subprotocols: this one, which the
/// server picks, and [`TOKEN_SUBPROTOCOL_PREFIX`] followed by its token.
pub const SUBPROTOCOL: &str = "troupe";
pub const TOKEN_SUBPROTOCOL_PREFIX: &str = "troupe.token.";

/// The reply on `/ws` to `{"id", "method", "params"}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(untagged)]
#[ts(rename = "ResponseFrame")]
pub enum Response {
    Result { id: Value, result: Value },
    Error { id: Value, error: Error },
}

/// A text frame from an attached client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum AttachControl {
    /// This client's size. The terminal takes it now, and again whenever this client types.
    Resize(TermSize),
    /// This many more bytes have been drawn. Only for clients that attached with `?ack=true`.
    Ack(u64),
    /// Breaks an agent's lease on the input.
    Takeover {},
    /// Asks for the screen again, without its history.
    Repaint {},
    /// Closes the block, for the operator. It is how a durable terminal is ended over its own link.
    Close {},
}

/// A text frame to an attached client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum AttachNotice {
    /// The size for which the bytes that follow were written.
    Resize(TermSize),
    /// The program ended, and all of its output has been sent. The socket stays open for a restart.
    Exit { code: Option<i32> },
    /// An agent has taken the input, or has given it back.
    Lease { held: bool },
    /// Only with `?from=`: the output between the last bytes and this offset is no longer kept.
    Skipped { to: u64 },
    /// The block is gone. The server closes the socket next.
    Closed {},
    /// A frame from this client was refused.
    Error(Error),
}

/// The parameters of `window.show`, by which a page says that it is open and what it shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(deny_unknown_fields)]
#[ts(rename = "PageWindow")]
pub struct Window {
    pub window_id: crate::Name,
    pub block_ids: Vec<crate::BlockId>,
}

/// Ctrl-T, by which a person at `troupe attach` takes over from an agent.
pub const TAKE_OVER: u8 = 0x14;

/// Where Ctrl and `key` is in what was typed: as a control byte, or as the two newer keyboard protocols spell it.
pub fn control_key_at(typed: &[u8], key: u8) -> Option<usize> {
    (0..typed.len()).find(|at| {
        let is_at = |spelling: String| typed[*at..].starts_with(spelling.as_bytes());
        typed[*at] == key & 0x1f
            || (typed[*at] == 0x1b && (is_at(format!("\x1b[{key};5u")) || is_at(format!("\x1b[27;5;{key}~"))))
    })
}

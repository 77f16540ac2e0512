//! What operators see: the actor tree, the server, and signing in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum ActorState {
    Running,
    /// It has had mail for five seconds and has handled none.
    Stuck,
    /// It panicked, and is waiting out its back-off. Its mail is kept.
    Restarting,
    /// It spent its restart budget. It refuses mail until an operator restarts it.
    Failed,
    Stopped,
}

shown_as_on_the_wire!(ActorState);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ActorInfo {
    pub address: String,
    pub kind: String,
    pub state: ActorState,
    pub restarts: u64,
    /// Messages waiting.
    pub mailbox: usize,
    /// How many may wait before senders are refused.
    pub capacity: usize,
    pub handled: u64,
    pub last_panic: Option<String>,
    pub children: Vec<ActorInfo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ServerStatus {
    pub version: String,
    pub url: String,
    pub pid: u32,
    pub keeper_pid: u32,
    pub started_ms: u64,
    /// The caller, if it is a signed-in browser.
    pub browser: Option<Browser>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(default)]
pub struct Browser {
    pub id: String,
    /// What it called itself.
    pub label: String,
    pub read_only: bool,
    pub signed_in_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct ProviderInfo {
    pub name: String,
    /// Its command is on the login shell's PATH.
    pub is_installed: bool,
    pub has_tui: bool,
    pub install: Option<String>,
    pub caution: Option<String>,
}

/// `server.json` in the home.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerFile {
    pub url: String,
    pub pid: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SignInLink {
    /// The page, with a one-time code in its fragment: `#code=…`.
    pub url: String,
    pub expires_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
pub struct SignedIn {
    pub token: String,
}

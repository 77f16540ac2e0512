//! A block's settings as they travel: a JSON object, and the keys that the server reads in it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Keys that the server does not know are kept for clients.
pub type Meta = serde_json::Map<String, serde_json::Value>;

pub const CONTROLLER: &str = "controller";
pub const CMD: &str = "cmd";
pub const CMD_ARGS: &str = "cmd:args";
pub const CMD_CWD: &str = "cmd:cwd";
pub const CMD_ENV: &str = "cmd:env";
pub const CMD_CLOSE_ON_EXIT: &str = "cmd:closeonexit";
pub const SHELL_PATH: &str = "term:localshellpath";
pub const AGENT_PROVIDER: &str = "agent:provider";
pub const AGENT_MODEL: &str = "agent:model";
pub const AGENT_SESSION: &str = "agent:sessionid";

/// Stands for each value of `cmd:env` wherever meta is shown.
pub const HIDDEN: &str = "[hidden]";

/// How a block's program is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Controller {
    /// An interactive shell on a PTY.
    Shell,
    /// One command on a PTY.
    Cmd,
    /// A long-lived Claude Code process, driven over stream-json.
    Persistent,
}

impl Controller {
    pub fn is_agent(self) -> bool {
        self == Self::Persistent
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Cmd => "cmd",
            Self::Persistent => "persistent",
        }
    }
}

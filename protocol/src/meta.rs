//! A block's settings as they travel: a JSON object, and the keys that the server reads in it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Keys that the server does not know are kept for clients.
pub type Meta = serde_json::Map<String, serde_json::Value>;

pub const CONTROLLER: &str = "controller";
pub const CONNECTION: &str = "connection";
pub const DURABLE: &str = "term:durable";
pub const URL: &str = "url";
pub const CMD: &str = "cmd";
pub const CMD_ARGS: &str = "cmd:args";
pub const CMD_CWD: &str = "cmd:cwd";
pub const CMD_ENV: &str = "cmd:env";
pub const CMD_SHELL: &str = "cmd:shell";
pub const CMD_TOKEN: &str = "cmd:jwt";
pub const CMD_RUN_ON_START: &str = "cmd:runonstart";
pub const CMD_RUN_ONCE: &str = "cmd:runonce";
pub const CMD_CLEAR_ON_START: &str = "cmd:clearonstart";
pub const CMD_CLOSE_ON_EXIT: &str = "cmd:closeonexit";
pub const CMD_CLOSE_ON_EXIT_FORCE: &str = "cmd:closeonexitforce";
pub const CMD_CLOSE_ON_EXIT_DELAY: &str = "cmd:closeonexitdelay";
pub const CMD_INIT_SCRIPT: &str = "cmd:initscript";
pub const CMD_INIT_SCRIPT_BASH: &str = "cmd:initscript.bash";
pub const CMD_INIT_SCRIPT_ZSH: &str = "cmd:initscript.zsh";
pub const CMD_INIT_SCRIPT_FISH: &str = "cmd:initscript.fish";
pub const CMD_INIT_SCRIPT_PWSH: &str = "cmd:initscript.pwsh";
pub const SHELL_PATH: &str = "term:localshellpath";
pub const SHELL_OPTIONS: &str = "term:localshellopts";
pub const DRAWER: &str = "term:shellsubblockid";
/// Only shown, while an agent holds the terminal's input. It cannot be set.
pub const LEASE_UNTIL: &str = "term:agentlockuntil";
pub const MAX_RUNTIME_HOURS: &str = "term:agentmaxruntimehours";
pub const IDLE_TIMEOUT_MINUTES: &str = "term:agentidletimeoutmins";
pub const TAKES_AGENT_MESSAGES: &str = "term:agentmessages";
pub const AGENT_UID: &str = "agent:uid";
/// The block runs nothing, and stands for an outside program that collects its messages.
pub const AGENT_INBOX: &str = "agent:inbox";
pub const AGENT_AUTO_CONTINUE: &str = "agent:autocontinue";
pub const AGENT_PROVIDER: &str = "agent:provider";
pub const AGENT_MODEL: &str = "agent:model";
pub const AGENT_SESSION: &str = "agent:sessionid";
pub const AGENT_PERMISSIONS: &str = "agent:permissions";
pub const AGENT_EFFORT: &str = "agent:effort";
pub const AGENT_MODE: &str = "agent:permissionmode";
pub const AGENT_MCP: &str = "agent:mcp";
pub const AGENT_TURN_TIMEOUT: &str = "agent:turntimeoutsecs";
pub const AGENT_BUDGET: &str = "agent:budgetusd";
pub const AGENT_TOKEN_BUDGET: &str = "agent:budgettokens";
pub const AGENT_CONTINUE_ON_LIMIT: &str = "agent:continueonlimit";
pub const AGENT_SLEEP_AFTER: &str = "agent:sleepaftermins";
pub const AGENT_WORKTREE: &str = "agent:worktree";
pub const AGENT_WORKTREE_SETUP: &str = "agent:worktreesetup";

/// Puts any block in a container. Empty means the config's image.
pub const CONTAINER_IMAGE: &str = "agent:container_image";
pub const CONTAINER_VOLUMES: &str = "agent:container_volumes";
pub const CONTAINER_COMMAND: &str = "agent:container_command";
pub const CONTAINER_MEMORY: &str = "agent:container_memory";
pub const CONTAINER_CPUS: &str = "agent:container_cpus";

/// Keys that begin with this are only shown. They cannot be set.
pub const SESSION_PREFIX: &str = "session:";

/// Stands for each value of `cmd:env` and `agent:mcp` wherever meta is shown.
pub const HIDDEN: &str = "[hidden]";

/// With no environment values in it.
pub fn shown(meta: &Meta) -> Meta {
    let mut shown = meta.clone();
    for key in [CMD_ENV, AGENT_MCP] {
        match shown.get_mut(key) {
            Some(serde_json::Value::Object(env)) => {
                env.values_mut().filter(|value| !value.is_null()).for_each(|value| *value = HIDDEN.into())
            }
            Some(other) => *other = HIDDEN.into(),
            None => {}
        }
    }
    shown
}

/// How a block's program is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Controller {
    /// An interactive shell on a PTY.
    Shell,
    /// One command on a PTY.
    Cmd,
    /// A long-lived Claude Code process, driven over stream-json.
    Persistent,
    /// A process for each turn.
    Subprocess,
    /// Codex's app-server.
    AppServer,
    /// The Agent Client Protocol.
    Acp,
}

impl Controller {
    pub fn is_agent(self) -> bool {
        !matches!(self, Self::Shell | Self::Cmd)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Cmd => "cmd",
            Self::Persistent => "persistent",
            Self::Subprocess => "subprocess",
            Self::AppServer => "app-server",
            Self::Acp => "acp",
        }
    }
}

/// What happens when an agent needs permission.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    #[default]
    Ask,
    Deny,
    Allow,
}

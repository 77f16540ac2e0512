//! What a runtime is told when it starts. It reads no config and no environment itself.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use troupe_protocol::{BlockId, Controller, McpServer, Name};

use crate::block::terminal::tui::profile::Profile;
use crate::process::environment::Environment;

#[derive(Default)]
pub struct Settings {
    /// Holds `store/`, `blocks/` and `closed/`.
    pub data_dir: PathBuf,
    /// Holds `troupe`, and leads every block's `PATH`.
    pub bin_dir: PathBuf,
    pub keeper_socket: PathBuf,
    pub api_socket: PathBuf,
    pub config_file: PathBuf,
    pub keeper_pid: u32,
    pub url: String,
    pub operator_token: String,
    /// What the login shell starts from, for blocks whose opener brings no environment.
    pub environment: Environment,
    pub providers: BTreeMap<String, Provider>,
    /// The names of agent CLIs. A terminal in which one runs has an agent's rights.
    pub agent_programs: Vec<String>,
    /// Set in every block, under its own `cmd:env`.
    pub extra_environment: Environment,
    /// For terminals whose meta names no shell, or no options.
    pub shell: Option<String>,
    pub shell_options: Vec<String>,
    /// For agents whose meta sets none.
    pub limits: TimeLimits,
    pub sleep_after: Duration,
    /// How long the text of a closed block is kept.
    pub keep_closed: Duration,
    pub messages: MessageRules,
    pub alerts: Alerts,
    pub containers: ContainerRules,
    /// For terminals on other machines whose meta, and whose host, do not say.
    pub durable: Option<bool>,
    pub hosts: BTreeMap<String, HostRules>,
    pub cluster: Option<ClusterRules>,
    /// For every agent, under its own.
    pub mcp_servers: BTreeMap<String, McpServer>,
}

impl Settings {
    pub(crate) fn block_dir(&self, id: BlockId) -> PathBuf {
        self.data_dir.join("blocks").join(id.to_string())
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct MessageRules {
    /// How long a message may be held.
    pub hold: Duration,
    /// From one agent. Zero is no limit.
    pub per_second: u32,
    /// Messages in a row between blocks before the person is asked. Zero is no limit.
    pub chain_limit: u32,
}

#[derive(Clone, Debug, Default)]
pub struct ContainerRules {
    /// For a block that names none.
    pub image: String,
    /// None is the engine's default.
    pub network: Option<String>,
    pub processes: u32,
    /// For npm, while it installs an agent's CLI.
    pub install_env: Environment,
}

impl ContainerRules {
    pub(crate) fn shares_network(&self) -> bool {
        self.network.as_deref() == Some("host")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostRules {
    pub durable: Option<bool>,
}

/// `docs/machines.md` describes each field.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterRules {
    pub nats: String,
    pub node: Name,
    #[serde(default)]
    pub answers_from: Vec<Name>,
    #[serde(default)]
    pub keys: BTreeMap<String, String>,
    pub replicas: Option<usize>,
    pub credentials: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub tls_ca: Option<PathBuf>,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
}

impl ClusterRules {
    /// The key that is wrong, and what it should be.
    pub fn mistake(&self) -> Option<(&'static str, &'static str)> {
        if crate::cluster::parse_servers(&self.nats).is_err() {
            Some(("nats", "`nats` must be addresses such as nats://HOST:4222, with commas between them"))
        } else if self.tls_cert.is_some() != self.tls_key.is_some() {
            Some((
                if self.tls_cert.is_some() { "tls_cert" } else { "tls_key" },
                "`tls_cert` and `tls_key` go together",
            ))
        } else if self.keys.values().any(|key| nkeys::KeyPair::from_public_key(key).is_err()) {
            Some(("keys", "each of `keys` must be a whole key, as `troupe fleet` shows it on that node"))
        } else {
            None
        }
    }
}

/// What an agent needs in a container.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provisions {
    pub package: Option<String>,
    /// Variables, and files of the user's home, of which any one signs it in.
    pub keys: Vec<String>,
    pub sign_in: Vec<PathBuf>,
    /// Other variables that go in.
    pub variables: Vec<String>,
    pub args: Vec<String>,
    /// Files for its home, by their paths.
    pub seeds: BTreeMap<String, String>,
}

/// How to reach a person who has no page open.
#[derive(Clone, Debug, Default)]
pub struct Alerts {
    pub command: Option<String>,
    pub webhook: Option<String>,
}

impl Alerts {
    pub(crate) fn is_set(&self) -> bool {
        self.command.is_some() || self.webhook.is_some()
    }
}

/// When the watchdog stops a program. Zero is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeLimits {
    pub runtime: Duration,
    pub idle: Duration,
}

impl TimeLimits {
    /// Checks a time that a user gave. A timer cannot be set for much over a year.
    pub fn duration(seconds: f64) -> Result<Duration, &'static str> {
        const YEAR: f64 = 366.0 * 86_400.0;
        (0.0..=YEAR)
            .contains(&seconds)
            .then(|| Duration::from_secs_f64(seconds))
            .ok_or("expected a time from 0 to a year")
    }

    pub(crate) fn is_set(self) -> bool {
        self != Self::default()
    }
}

/// How to run one kind of agent. `docs/agents.md` describes each field.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub controller: Controller,
    pub command: String,
    /// These come before the arguments that the controller adds.
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub format: Format,
    pub install: Option<String>,
    pub login: Option<String>,
    #[serde(default)]
    pub blocked_args: Vec<String>,
    /// Set unless the block has them.
    #[serde(default)]
    pub env: Environment,
    /// Variables that make it ask for permission.
    #[serde(default)]
    pub ask_env: Environment,
    pub caution: Option<String>,
    pub mode: Option<String>,
    pub model_flag: Option<String>,
    pub retry_marker: Option<String>,
    pub retry_log: Option<PathBuf>,
    #[serde(default)]
    pub retries_silently: bool,
    pub usd_per_million_tokens: Option<f64>,
    pub tool_wait_seconds: Option<u32>,
    pub tui: Option<Arc<Profile>>,
    #[serde(default)]
    pub container: Provisions,
}

/// What a process that is started for each turn prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Plain,
    Claude,
    Codex,
}

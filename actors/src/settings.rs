//! What a runtime is told when it starts. It reads no config and no environment itself.

use std::collections::BTreeMap;
use std::path::PathBuf;

use troupe_protocol::Controller;

use crate::process::environment::Environment;

pub struct Settings {
    /// Holds `store/` and `blocks/`.
    pub data_dir: PathBuf,
    /// Holds `troupe`, and leads every block's `PATH`.
    pub bin_dir: PathBuf,
    pub keeper_socket: PathBuf,
    pub keeper_pid: u32,
    pub url: String,
    pub operator_token: String,
    /// What the login shell starts from, for blocks whose opener brings no environment.
    pub environment: Environment,
    pub providers: BTreeMap<String, Provider>,
    /// The names of agent CLIs. A terminal in which one runs has an agent's rights.
    pub agent_programs: Vec<String>,
}

/// How to run one kind of agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Provider {
    pub controller: Controller,
    pub command: String,
    /// These come before the arguments that the controller adds.
    pub args: Vec<String>,
    /// The command that installs it, for when it is missing.
    pub install: Option<String>,
}

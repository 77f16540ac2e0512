//! A block's meta, parsed and checked.

mod agent;
mod container;
mod host;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use troupe_protocol::text::is_web_address;
use troupe_protocol::{BlockId, Controller, Error, ErrorCode, Meta, Name, Policy, limits, meta};

use super::shell::InitScripts;
use crate::{Settings, TimeLimits};
pub(crate) use agent::{AgentSpec, Interface};
use container::ContainerSpec;
pub(crate) use host::HostSpec;

/// Variables of a block's own `cmd:env` that name it, in order.
const NAMING_VARIABLES: [&str; 2] = ["AGENTMUX_AGENT_ID", "WAVEMUX_AGENT_ID"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum SpecError {
    #[error("meta {key:?} is not valid: {problem}")]
    Value { key: &'static str, problem: String },
    #[error("meta needs \"controller\" (shell or cmd), \"agent:provider\" or \"url\"")]
    Empty,
    #[error("there is no provider {name:?}; the config has {known}")]
    Provider { name: String, known: String },
    #[error("meta is over the limit of {} KiB", limits::META_BYTES >> 10)]
    TooLarge,
}

impl From<SpecError> for Error {
    fn from(error: SpecError) -> Self {
        let code =
            if matches!(error, SpecError::TooLarge) { ErrorCode::TooLarge } else { ErrorCode::Invalid };
        Self::new(code, error.to_string())
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Spec {
    /// None for a block that only shows its URL.
    pub controller: Option<Controller>,
    pub url: Option<String>,
    /// For a terminal, None means an interactive shell; for an agent, the provider's command.
    pub command: Option<String>,
    pub args: Vec<String>,
    /// Whether the command is shell syntax. None leaves that to how it looks.
    pub is_shell_syntax: Option<bool>,
    pub cwd: Option<PathBuf>,
    /// None removes a variable.
    pub env: BTreeMap<String, Option<String>>,
    pub has_token: bool,
    /// The name that its environment gives it.
    pub name: Option<Name>,
    pub shell: Option<String>,
    pub shell_options: Vec<String>,
    pub init: InitScripts,
    pub start: Start,
    pub close: CloseOnExit,
    pub limits: TimeLimits,
    pub policy: Policy,
    pub drawer: Option<BlockId>,
    pub uid: Option<Name>,
    pub takes_agent_messages: bool,
    pub takes_nudges: bool,
    pub agent: Option<AgentSpec>,
    pub container: Option<ContainerSpec>,
    pub host: Option<HostSpec>,
    /// Of its budget. Only its actor knows this, and sets it for a start.
    pub dollars_left: Option<f64>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Start {
    /// Otherwise only a forced resync starts it.
    pub unasked: bool,
    pub once: bool,
    pub clears: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct CloseOnExit {
    pub on_success: bool,
    pub always: bool,
    /// Nobody asked for the close, so it must not end a job that outlives the shell.
    pub spares_jobs: bool,
    pub delay: Duration,
}

impl Spec {
    pub fn parse(meta: &Meta, settings: &Settings) -> Result<Self, SpecError> {
        if serde_json::to_vec(meta).is_ok_and(|json| json.len() > limits::META_BYTES) {
            return Err(SpecError::TooLarge);
        }
        let keys = Keys(meta);
        let host = HostSpec::parse(keys, settings)?;
        let controller =
            keys.text(meta::CONTROLLER)?.map(|_| keys.value(meta::CONTROLLER)).transpose()?.flatten();
        let container = ContainerSpec::parse(keys, settings)?;
        // The config's shell and servers are the host's.
        let on_host = (container.is_none() && host.is_none()).then_some(settings);
        let agent = AgentSpec::parse(keys, controller, on_host.is_some(), settings)?;
        let controller = controller.or(agent.as_ref().map(|agent| agent.provider.controller));
        let (url, env) = (keys.url()?, keys.environment()?);
        if controller.is_none() && url.is_none() && keys.value(meta::AGENT_INBOX)? != Some(true) {
            return Err(SpecError::Empty);
        }
        let name =
            NAMING_VARIABLES.iter().find_map(|name| env.get(*name)?.as_ref().filter(|name| !name.is_empty()));
        // The config's limits are for agents. A terminal has only those of its own meta.
        let limits = if agent.is_some() { settings.limits } else { TimeLimits::default() };
        Ok(Self {
            controller,
            url,
            command: keys.text(meta::CMD)?,
            args: keys.value(meta::CMD_ARGS)?.unwrap_or_default(),
            is_shell_syntax: keys.value(meta::CMD_SHELL)?,
            cwd: keys.text(meta::CMD_CWD)?.map(PathBuf::from),
            name: name
                .map(|name| name.parse().map_err(|error: Error| invalid(meta::CMD_ENV, error)))
                .transpose()?,
            env,
            has_token: keys.value(meta::CMD_TOKEN)?.unwrap_or(true),
            shell: keys.text(meta::SHELL_PATH)?.or_else(|| on_host?.shell.clone()),
            shell_options: keys
                .value(meta::SHELL_OPTIONS)?
                .or_else(|| Some(on_host?.shell_options.clone()))
                .unwrap_or_default(),
            init: InitScripts {
                any: keys.text(meta::CMD_INIT_SCRIPT)?,
                bash: keys.text(meta::CMD_INIT_SCRIPT_BASH)?,
                zsh: keys.text(meta::CMD_INIT_SCRIPT_ZSH)?,
                fish: keys.text(meta::CMD_INIT_SCRIPT_FISH)?,
                pwsh: keys.text(meta::CMD_INIT_SCRIPT_PWSH)?,
            },
            start: Start {
                unasked: keys.value(meta::CMD_RUN_ON_START)?.unwrap_or(true),
                once: keys.value(meta::CMD_RUN_ONCE)?.unwrap_or(false),
                clears: keys.value(meta::CMD_CLEAR_ON_START)?.unwrap_or(false),
            },
            close: CloseOnExit {
                on_success: keys
                    .value(meta::CMD_CLOSE_ON_EXIT)?
                    .unwrap_or(controller == Some(Controller::Shell)),
                always: keys.value(meta::CMD_CLOSE_ON_EXIT_FORCE)?.unwrap_or(false),
                spares_jobs: keys.value::<bool>(meta::CMD_CLOSE_ON_EXIT)?.is_none(),
                delay: keys.duration(meta::CMD_CLOSE_ON_EXIT_DELAY, 0.001)?.unwrap_or_default(),
            },
            limits: TimeLimits {
                runtime: keys.duration(meta::MAX_RUNTIME_HOURS, 3_600.0)?.unwrap_or(limits.runtime),
                idle: keys.duration(meta::IDLE_TIMEOUT_MINUTES, 60.0)?.unwrap_or(limits.idle),
            },
            policy: keys.value(meta::AGENT_PERMISSIONS)?.unwrap_or_default(),
            drawer: keys.value(meta::DRAWER)?,
            uid: keys.value(meta::AGENT_UID)?,
            takes_agent_messages: keys.value(meta::TAKES_AGENT_MESSAGES)?.unwrap_or(false),
            takes_nudges: keys.value(meta::AGENT_AUTO_CONTINUE)?.unwrap_or(false),
            agent,
            container,
            host,
            dollars_left: None,
        })
    }

    pub fn is_interactive_shell(&self) -> bool {
        self.agent.is_none() && self.command.is_none()
    }
}

/// What would be run, for a person who is asked to allow it.
impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let agent = self.agent.as_ref().map(|agent| agent.provider_name.as_str());
        let page = self.url.as_deref().filter(|_| self.controller.is_none());
        f.write_str(page.or(self.command.as_deref()).or(agent).unwrap_or("a shell"))?;
        self.args.iter().try_for_each(|arg| write!(f, " {arg:?}"))?;
        self.cwd.iter().try_for_each(|cwd| write!(f, " in {}", cwd.display()))?;
        self.host.iter().try_for_each(|host| write!(f, " on {}", host.destination))?;
        if self.shell.is_some() || !self.shell_options.is_empty() {
            write!(f, "\nshell: {} {:?}", self.shell.as_deref().unwrap_or("yours"), self.shell_options)?;
        }
        self.container.iter().try_for_each(|container| container.fmt(f))?;
        self.agent.iter().try_for_each(|agent| agent.fmt(f))?;
        if self.policy == Policy::Allow {
            f.write_str("\nwith every request for permission allowed")?;
        }
        self.env.keys().try_for_each(|name| write!(f, "\nwith its own {name}"))?;
        self.init.all().try_for_each(|script| write!(f, "\nfirst: {script}"))
    }
}

fn invalid(key: &'static str, problem: impl ToString) -> SpecError {
    SpecError::Value { key, problem: problem.to_string() }
}

#[derive(Clone, Copy)]
struct Keys<'a>(&'a Meta);

impl Keys<'_> {
    fn has(self, key: &str) -> bool {
        self.0.get(key).is_some_and(|value| !value.is_null())
    }

    fn value<T: DeserializeOwned>(self, key: &'static str) -> Result<Option<T>, SpecError> {
        self.0.get(key).map_or(Ok(None), serde::Deserialize::deserialize).map_err(|error| invalid(key, error))
    }

    fn text(self, key: &'static str) -> Result<Option<String>, SpecError> {
        Ok(self.value::<String>(key)?.filter(|text| !text.is_empty()))
    }

    fn duration(self, key: &'static str, unit_seconds: f64) -> Result<Option<Duration>, SpecError> {
        let parse =
            |units: f64| TimeLimits::duration(units * unit_seconds).map_err(|problem| invalid(key, problem));
        self.value(key)?.map(parse).transpose()
    }

    fn url(self) -> Result<Option<String>, SpecError> {
        match self.text(meta::URL)? {
            Some(url) if !is_web_address(&url) => {
                Err(invalid(meta::URL, "it must begin with http:// or https://"))
            }
            url => Ok(url),
        }
    }

    /// Its errors name a variable, and never a value.
    fn environment(self) -> Result<BTreeMap<String, Option<String>>, SpecError> {
        let pairs = match self.0.get(meta::CMD_ENV) {
            None | Some(Value::Null) => Some(Meta::new()),
            Some(Value::String(json)) => serde_json::from_str(json).ok(),
            Some(other) => other.as_object().cloned(),
        };
        let pairs =
            pairs.ok_or_else(|| invalid(meta::CMD_ENV, "expected an object, or a JSON string of one"))?;
        let variable = |(name, value): (String, Value)| match value {
            _ if name.is_empty() || name.contains(['=', '\0']) => {
                Err("a name is empty or holds `=`".to_owned())
            }
            Value::Null => Ok((name, None)),
            Value::String(value) if value == meta::HIDDEN => Err(format!("{name} needs its real value")),
            Value::String(value) => Ok((name, Some(value))),
            _ => Err(format!("{name} must be a string, or null to remove it")),
        };
        pairs
            .into_iter()
            .map(variable)
            .collect::<Result<_, _>>()
            .map_err(|problem| invalid(meta::CMD_ENV, problem))
    }
}

//! The part of a block's meta that is for an agent.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use troupe_protocol::{Controller, McpServer, Policy, meta};

use super::{Keys, SpecError, invalid};
use crate::block::agent::conversation::{Budget, Rules};
use crate::block::agent::driver::{Dialect, Setup};
use crate::block::terminal::tui::profile::Profile;
use crate::{Format, Provider, Settings};

/// What a token is taken to cost, for an agent that reports no cost and whose provider names no price.
const USD_PER_MILLION_TOKENS: f64 = 10.0;

#[derive(Debug, PartialEq)]
pub(crate) enum Interface {
    Protocol(Dialect),
    /// Its own, in a terminal.
    Tui(Arc<Profile>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct AgentSpec {
    pub provider_name: String,
    pub provider: Provider,
    pub interface: Interface,
    pub setup: Setup,
    pub rules: Rules,
    pub session: Option<String>,
    pub sleep_after: Duration,
    pub has_worktree: bool,
    pub worktree_setup: Option<String>,
}

impl AgentSpec {
    pub fn is_per_turn(&self) -> bool {
        matches!(self.interface, Interface::Protocol(dialect) if dialect.is_per_turn())
    }

    /// None if the block is no agent.
    pub(super) fn parse(
        keys: Keys<'_>,
        controller: Option<Controller>,
        is_on_host: bool,
        settings: &Settings,
    ) -> Result<Option<Self>, SpecError> {
        let Some((provider_name, provider)) = provider(keys, controller, settings)? else { return Ok(None) };
        let is_tui = controller == Some(Controller::Cmd);
        let interface = match is_tui {
            true => Interface::Tui(profile(keys, &provider_name, &provider)?),
            false => Interface::Protocol(dialect(keys, controller, &provider_name, &provider)?),
        };
        let dollars: f64 = keys.value(meta::AGENT_BUDGET)?.unwrap_or_default();
        if dollars < 0.0 {
            return Err(invalid(meta::AGENT_BUDGET, "expected 0 or more"));
        }
        let budget = Budget {
            dollars,
            tokens: keys.value(meta::AGENT_TOKEN_BUDGET)?.unwrap_or_default(),
            dollars_per_million_tokens: provider.usd_per_million_tokens.unwrap_or(USD_PER_MILLION_TOKENS),
        };
        let policy = keys.value(meta::AGENT_PERMISSIONS)?.unwrap_or_default();
        let session = keys.text(meta::AGENT_SESSION)?;
        if session.as_ref().is_some_and(|id| id.starts_with('-')) {
            return Err(invalid(meta::AGENT_SESSION, "an id cannot begin with -"));
        }
        Ok(Some(Self {
            interface,
            session,
            setup: Setup {
                model: keys.text(meta::AGENT_MODEL)?,
                effort: keys.text(meta::AGENT_EFFORT)?,
                mode: keys.text(meta::AGENT_MODE)?.or_else(|| provider.mode.clone().filter(|_| !is_tui)),
                // Under `allow`, a question in place of one of the user's own refusals would be granted.
                env: provider
                    .ask_env
                    .clone()
                    .into_iter()
                    .filter(|_| policy != Policy::Allow)
                    .chain(provider.env.clone())
                    .filter(|_| !is_tui)
                    .collect(),
                mcp: settings
                    .mcp_servers
                    .clone()
                    .into_iter()
                    .filter(|_| is_on_host)
                    .chain(mcp_servers(keys)?)
                    .collect(),
            },
            rules: Rules {
                policy,
                turn_timeout: keys.duration(meta::AGENT_TURN_TIMEOUT, 1.0)?.unwrap_or_default(),
                budget,
                continues_after_limit: keys.value(meta::AGENT_CONTINUE_ON_LIMIT)?.unwrap_or(false),
                login: provider.login.clone(),
                retry_marker: provider.retry_marker.clone(),
                retries_silently: provider.retries_silently,
            },
            sleep_after: keys.duration(meta::AGENT_SLEEP_AFTER, 60.0)?.unwrap_or(settings.sleep_after),
            has_worktree: keys.value(meta::AGENT_WORKTREE)?.unwrap_or(false),
            worktree_setup: keys.text(meta::AGENT_WORKTREE_SETUP)?,
            provider_name,
            provider,
        }))
    }
}

/// What it would run or be allowed, beyond its own command.
impl fmt::Display for AgentSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.setup.mode.iter().try_for_each(|mode| write!(f, "\npermission mode: {mode}"))?;
        self.worktree_setup.iter().try_for_each(|script| write!(f, "\nfirst: {script}"))?;
        self.setup.mcp.iter().try_for_each(|(name, server)| {
            let place = server.command.as_ref().or(server.url.as_ref()).map_or("", String::as_str);
            write!(f, "\nMCP server {name}: {place} {:?}, with its own {:?}", server.args, server.env.keys())
        })
    }
}

fn dialect(
    keys: Keys<'_>,
    controller: Option<Controller>,
    provider_name: &str,
    provider: &Provider,
) -> Result<Dialect, SpecError> {
    let dialect =
        match (controller.unwrap_or(provider.controller), provider.controller, provider.format) {
            (Controller::Persistent, Controller::Persistent, _)
            | (Controller::Persistent, _, Format::Claude) => Dialect::Claude,
            (Controller::AppServer, Controller::AppServer, _) | (Controller::AppServer, _, Format::Codex) => {
                Dialect::AppServer
            }
            (Controller::Acp, Controller::Acp, _) => Dialect::Acp,
            (Controller::Subprocess, _, Format::Claude)
            | (Controller::Subprocess, Controller::Persistent, _) => Dialect::ClaudePerTurn,
            (Controller::Subprocess, _, Format::Codex)
            | (Controller::Subprocess, Controller::AppServer, _) => Dialect::CodexExec,
            (Controller::Subprocess, Controller::Subprocess, _) => Dialect::Plain,
            (chosen, own, _) => {
                let problem = format!("{provider_name} runs as {}, not as {}", own.as_str(), chosen.as_str());
                return Err(invalid(meta::CONTROLLER, problem));
            }
        };
    let args: Vec<String> = keys.value(meta::CMD_ARGS)?.unwrap_or_default();
    let mut flags = args.iter().map(|arg| arg.split_once('=').map_or(&**arg, |(flag, _)| flag));
    if let Some(flag) = flags.find(|flag| provider.blocked_args.iter().any(|blocked| blocked == flag)) {
        let problem =
            format!("{flag} would take {provider_name} out of troupe's control; see `troupe agent --help`");
        return Err(invalid(meta::CMD_ARGS, problem));
    }
    Ok(dialect)
}

/// A setting that could have no effect is refused.
fn profile(keys: Keys<'_>, name: &str, provider: &Provider) -> Result<Arc<Profile>, SpecError> {
    let missing = || {
        invalid(
            meta::AGENT_PROVIDER,
            format!("the config has no [providers.{name}.tui], so {name} runs only without --tui"),
        )
    };
    let profile = provider.tui.as_ref().ok_or_else(missing)?;
    let flags = &profile.flags;
    let by_flag = [
        (meta::AGENT_MODEL, &flags.model),
        (meta::AGENT_EFFORT, &flags.effort),
        (meta::AGENT_MODE, &flags.mode),
        (meta::AGENT_SESSION, &flags.resume),
    ];
    let never = [
        meta::AGENT_BUDGET,
        meta::AGENT_TOKEN_BUDGET,
        meta::AGENT_TURN_TIMEOUT,
        meta::AGENT_CONTINUE_ON_LIMIT,
    ];
    let unwired = (!profile.is_wired()).then_some(meta::AGENT_MCP);
    let mut unusable = by_flag
        .into_iter()
        .filter_map(|(key, flag)| flag.is_empty().then_some(key))
        .chain(never)
        .chain(unwired);
    match unusable.find(|key| keys.has(key)) {
        Some(key) => Err(invalid(key, format!("it has no effect on {name} with --tui"))),
        None => Ok(profile.clone()),
    }
}

/// Without a provider's name, a controller has its usual one, or runs the block's `cmd`.
fn provider(
    keys: Keys<'_>,
    controller: Option<Controller>,
    settings: &Settings,
) -> Result<Option<(String, Provider)>, SpecError> {
    let name = match (controller, keys.text(meta::AGENT_PROVIDER)?) {
        (Some(Controller::Shell), _) | (None | Some(Controller::Cmd), None) => return Ok(None),
        (_, Some(name)) => name,
        (Some(Controller::Persistent), None) => "claude".to_owned(),
        (Some(Controller::AppServer), None) => "codex".to_owned(),
        (Some(controller), None) => {
            let command = keys
                .text(meta::CMD)?
                .ok_or_else(|| invalid(meta::CMD, "this controller needs it, or \"agent:provider\""))?;
            let provider =
                serde_json::from_value(serde_json::json!({"controller": controller, "command": command}));
            return Ok(Some(("agent".to_owned(), provider.map_err(|error| invalid(meta::CMD, error))?)));
        }
    };
    match settings.providers.get(&name) {
        Some(provider) => Ok(Some((name, provider.clone()))),
        None => Err(SpecError::Provider {
            name,
            known: settings.providers.keys().cloned().collect::<Vec<_>>().join(", "),
        }),
    }
}

fn mcp_servers(keys: Keys<'_>) -> Result<BTreeMap<String, McpServer>, SpecError> {
    let servers: BTreeMap<String, Value> = keys.value(meta::AGENT_MCP)?.unwrap_or_default();
    let parse = |(name, server): (String, Value)| {
        let server: McpServer = serde_json::from_value(server).map_err(|error| format!("{name}: {error}"))?;
        server.check(&name).map(|()| (name, server))
    };
    servers
        .into_iter()
        .map(parse)
        .collect::<Result<_, _>>()
        .map_err(|problem| invalid(meta::AGENT_MCP, problem))
}

//! The part of a block's meta that puts it on another machine.

use troupe_protocol::meta;

use super::{Keys, SpecError, invalid};
use crate::Settings;

const DESTINATION_BYTES: usize = 255;

#[derive(Debug, PartialEq)]
pub(crate) struct HostSpec {
    /// As `ssh` takes it.
    pub destination: String,
    /// None is durable where that can be had.
    pub durable: Option<bool>,
}

impl HostSpec {
    pub(super) fn parse(keys: Keys<'_>, settings: &Settings) -> Result<Option<Self>, SpecError> {
        let Some(destination) = keys.text(meta::CONNECTION)?.filter(|place| place != "local") else {
            return Ok(None);
        };
        // A `ProxyCommand` puts the name into a line for the shell.
        let is_plain = |word: &str| {
            !word.is_empty()
                && !word.starts_with('-')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-:[]%".contains(c))
        };
        let bare = destination.strip_prefix("ssh://").unwrap_or(&destination);
        if bare.len() > DESTINATION_BYTES || !bare.splitn(2, '@').all(is_plain) {
            let problem = format!("{destination:?} is not HOST, USER@HOST or ssh://USER@HOST:PORT");
            return Err(invalid(meta::CONNECTION, problem));
        }
        let is_tui = keys.text(meta::AGENT_PROVIDER)?.is_some()
            && keys.text(meta::CONTROLLER)?.as_deref() == Some("cmd");
        let is_set = |key: &str| keys.0.get(key).is_some_and(|value| !value.is_null() && *value != false);
        if is_tui || [meta::CONTAINER_IMAGE, meta::AGENT_WORKTREE, meta::AGENT_MCP].into_iter().any(is_set) {
            let problem = "a container, a worktree, MCP servers and --tui need troupe to run the block itself; \
                run troupe on that machine, and join the two as a fleet";
            return Err(invalid(meta::CONNECTION, problem));
        } else if (is_set(meta::AGENT_PROVIDER)
            || matches!(keys.text(meta::CONTROLLER)?.as_deref(), Some("app-server" | "acp")))
            && !keys.text(meta::CMD_CWD)?.is_some_and(|cwd| cwd.starts_with('/'))
        {
            return Err(invalid(
                meta::CMD_CWD,
                "an agent on another host needs its directory there in full, as in --cwd /srv/app",
            ));
        }
        let durable =
            keys.value(meta::DURABLE)?.or(settings.hosts.get(&destination).and_then(|host| host.durable));
        Ok(Some(Self { durable: durable.or(settings.durable), destination }))
    }
}

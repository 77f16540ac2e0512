//! A block on another machine. Its process here is a bridge that runs `ssh`; these are that bridge's orders.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use troupe_protocol::keeper::Launch;
use troupe_protocol::{Meta, meta};

use super::shell::quote_for_sh;
use super::spec::HostSpec;
use super::{BlockCore, Record, Spec};
use crate::Settings;
use crate::process::environment::{self, Environment};

/// The hidden verb of the binary that is the bridge, and the variable that holds its orders.
pub const BRIDGE_VERB: &str = "internal-ssh";
pub const VARIABLE: &str = "TROUPE_SSH";

/// In a block's folder, while troupe on the far side holds its process: that block's name, and how much has been shown.
pub const SESSION_FILE: &str = "session";

/// Beside it, while the server stops: the bridge is to leave that process running.
pub const DETACH_FILE: &str = "detach";

/// What the far side's troupe is given of a terminal's meta.
const PASSED_ON: [&str; 3] = [meta::CONTROLLER, "cmd", "term:localshell"];

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub destination: String,
    pub dir: PathBuf,
    /// For `sh` there. None if it cannot be run that way.
    pub script: Option<String>,
    /// None for an agent.
    pub terminal: Option<Meta>,
    pub durable: Option<bool>,
}

fn words<'a>(all: impl IntoIterator<Item = &'a String>) -> String {
    all.into_iter().map(|word| quote_for_sh(word)).collect::<Vec<_>>().join(" ")
}

impl Spec {
    /// `agent` is what would be run for one here. Only `ssh` gets the opener's variables.
    pub(super) fn bridged(
        &self,
        host: &HostSpec,
        record: &Record,
        agent: Option<Launch>,
        mut opener: Environment,
        settings: &Settings,
    ) -> Launch {
        let cwd = self.cwd.as_ref().map(|cwd| cwd.strip_prefix("~").unwrap_or(cwd).display().to_string());
        let go = cwd.map_or(String::new(), |cwd| {
            format!("cd && cd -- {} || exit; ", quote_for_sh(if cwd.is_empty() { "." } else { &cwd }))
        });
        let run = match (&agent, &self.command) {
            (Some(Launch { program, args, env, .. }), _) => {
                let exports: Vec<_> = env.iter().map(|(name, value)| format!("{name}={value}")).collect();
                Some(format!(
                    "export {}; exec {} {}",
                    words(&exports),
                    quote_for_sh(&program.display().to_string()),
                    words(args)
                ))
            }
            // A terminal's script is on ssh's command line, where no variable's value may be.
            _ if !self.env.is_empty() || self.init.all().next().is_some() => None,
            (None, None) => Some(r#"exec "$SHELL" -l"#.to_owned()),
            (None, Some(line)) if self.args.is_empty() => {
                Some(format!(r#"exec "$SHELL" -c {}"#, quote_for_sh(line)))
            }
            (None, Some(program)) => Some(format!("exec {} {}", quote_for_sh(program), words(&self.args))),
        };
        let mut passed = record.meta.clone();
        let is_for_here = |key: &str| {
            ["cmd:closeon", "cmd:runon", "cmd:clearon"].iter().any(|start| key.starts_with(start))
        };
        passed.retain(|key, _| PASSED_ON.iter().any(|start| key.starts_with(start)) && !is_for_here(key));
        passed.insert(meta::CMD_CLOSE_ON_EXIT.to_owned(), false.into());
        let orders = Orders {
            destination: host.destination.clone(),
            dir: settings.block_dir(record.id),
            script: run.map(|run| go + &run),
            terminal: agent.is_none().then_some(passed),
            durable: host.durable,
        };
        let own = [
            (VARIABLE, serde_json::json!(orders).to_string()),
            (environment::URL, settings.url.clone()),
            (environment::TOKEN, record.token()),
            ("TERM", "xterm-256color".to_owned()),
        ];
        opener.extend(own.map(|(name, value)| (name.to_owned(), value)));
        Launch {
            block: record.id,
            program: settings.bin_dir.join("troupe"),
            args: vec![BRIDGE_VERB.to_owned()],
            cwd: "/".into(),
            env: opener,
            terminal: None,
            is_bridge: false,
        }
    }
}

impl Record {
    pub fn host(&self) -> Option<&str> {
        self.meta.get(meta::CONNECTION)?.as_str().filter(|place| !["", "local"].contains(place))
    }
}

impl BlockCore {
    pub fn is_remote(&self) -> bool {
        self.record().host().is_some()
    }

    /// The paths that its program names are this machine's.
    pub fn shares_files(&self) -> bool {
        !self.is_remote() && !self.is_contained()
    }

    /// Its process may still be running on the far side.
    pub(super) fn has_session(&self) -> bool {
        self.is_remote() && self.dir().join(SESSION_FILE).exists()
    }

    /// Tells the bridge to leave that process running when it is ended itself.
    pub(super) fn leave_session(&self) {
        drop(self.has_session().then(|| std::fs::write(self.dir().join(DETACH_FILE), "")));
    }
}

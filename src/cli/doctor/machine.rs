//! What troupe needs of this machine, and whether it has it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use troupe_actors::block::locate_program;
use troupe_actors::{archive, process};
use troupe_protocol::command::{GetServer, ListActors};
use troupe_protocol::{ActorInfo, ActorState};

use crate::cli::Client;
use crate::config::{Config, ConfigError};
use crate::failure::Failure;
use crate::home::Home;

const SERVER_PATIENCE: Duration = Duration::from_secs(3);

/// Fifty busy terminals fill their logs with less.
const LEAST_FREE_MIB: u64 = 512;
const LEAST_FREE_PTYS: u64 = 50;

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub found: String,
    pub is_problem: bool,
}

/// An error is a problem.
type Found = Result<String, String>;

pub fn program(name: &str, path: &str) -> Option<PathBuf> {
    locate_program(name, path, Path::new("."), &std::env::home_dir().unwrap_or_default())
}

pub fn checks(home: &Home, config: &Result<Config, ConfigError>, path: &str) -> Vec<Check> {
    let shell = config.as_ref().ok().and_then(|config| config.settings.shell.as_ref());
    let lost_shell = shell.filter(|shell| program(shell, path).is_none());
    let config = match config.as_ref().err() {
        None if let Some(shell) = lost_shell => Err(format!("its shell {shell:?} is not found")),
        // On one line, without its excerpt of the file.
        Some(mistake) => Err(mistake
            .to_string()
            .lines()
            .filter(|line| !line.contains(" |"))
            .collect::<Vec<_>>()
            .join(": ")),
        None if home.config.exists() => Ok(home.config.display().to_string()),
        None => Ok(format!("none at {}, so the defaults apply", home.config.display())),
    };
    let optional = |name: &str, needed_by: &str| {
        let found = program(name, path);
        Ok(found.map_or(format!("not found; {needed_by} needs it"), |path| path.display().to_string()))
    };
    let all = [
        ("config", config),
        ("server", server(home)),
        ("disk", disk(&home.dir)),
        ("terminals", terminals()),
        ("git", optional("git", "--worktree")),
        ("ssh", optional("ssh", "--host")),
    ];
    let check = |(name, found): (_, Found)| Check {
        name,
        is_problem: found.is_err(),
        found: found.unwrap_or_else(|said| said),
    };
    all.map(check).into()
}

fn server(home: &Home) -> Found {
    let asked = Client::connect_if_running().and_then(|client| {
        let client = client.within(Some(SERVER_PATIENCE));
        Ok((client.run(&GetServer {})?, client.run(&ListActors {}).ok()))
    });
    let (server, tree) = match asked {
        Err(Failure::NotRunning) => {
            let store = home.lock().ok().map(|_lock| archive::check(&home.dir));
            return store
                .unwrap_or(Ok(()))
                .map(|()| "not running; any command starts it".to_owned())
                .map_err(|error| error.to_string());
        }
        Err(Failure::TimedOut(_)) => {
            return Err("it does not answer; `troupe server restart` replaces it".to_owned());
        }
        asked => asked.map_err(|failure| failure.to_string())?,
    };
    if let Some(failed) = tree.as_ref().and_then(first_failed) {
        Err(format!("{} keeps crashing; see `troupe tree`", failed.address))
    } else if server.version != env!("CARGO_PKG_VERSION") {
        Err(format!("it is version {}; `troupe server restart` upgrades it", server.version))
    } else {
        Ok(format!("running at {}", server.url))
    }
}

fn first_failed(actor: &ActorInfo) -> Option<&ActorInfo> {
    (actor.state == ActorState::Failed)
        .then_some(actor)
        .or_else(|| actor.children.iter().find_map(first_failed))
}

fn disk(home: &Path) -> Found {
    let disk = home.ancestors().find_map(|dir| rustix::fs::statvfs(dir).ok()).ok_or("cannot be read")?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
    let said = format!("{free} MiB free for {}", home.display());
    if free < LEAST_FREE_MIB { Err(said) } else { Ok(said) }
}

fn terminals() -> Found {
    match process::pty_use() {
        Some((used, most)) if used + LEAST_FREE_PTYS > most => {
            Err(format!("{used} of {most} in use; raise kernel.pty.max"))
        }
        Some((used, most)) => Ok(format!("{used} of {most} in use")),
        None => Ok("the kernel does not say".to_owned()),
    }
}

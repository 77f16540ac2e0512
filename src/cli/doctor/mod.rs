//! `troupe doctor`: which agents are installed, and the checks of [`machine`].

mod machine;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;

use super::support::output;
use crate::config::Config;
use crate::failure::{Doing, Failure};
use crate::home::Home;

/// Several CLIs start at once, and some take seconds alone.
const PATIENCE: Duration = Duration::from_secs(30);

/// Check the config, the server and this machine, and show which agents are installed
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    provider: String,
    controller: &'static str,
    path: Option<PathBuf>,
    version: Option<String>,
    install: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let (home, path) = (Home::find()?, &std::env::var("PATH").unwrap_or_default());
        let config = Config::load(&home.config);
        let checks = machine::checks(&home, &config, path);
        let verdict =
            if checks.iter().any(|check| check.is_problem) { Err(Failure::Status(1)) } else { Ok(()) };
        let providers = config.unwrap_or_else(|_| Config::defaults()).settings.providers;
        let findings = providers.into_iter().map(async |(name, provider)| {
            let path = machine::program(&provider.command, path);
            // Any other command could take the flag for a prompt, and act on it.
            let version = match path.as_deref().filter(|_| provider.install.is_some()) {
                Some(path) => version(path).await,
                None => None,
            };
            Finding {
                provider: name,
                controller: provider.controller.as_str(),
                path,
                version,
                install: provider.install,
            }
        });
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().doing("run the agents")?;
        let findings = runtime.block_on(join_all(findings));
        if self.json {
            return output::json(&serde_json::json!({"checks": checks, "providers": findings})).and(verdict);
        }
        let row = |found: Finding| {
            let place = match (found.path, found.install) {
                (Some(path), _) => path.display().to_string(),
                (None, Some(install)) => format!("not found; install it with `{install}`"),
                (None, None) => "not found".to_owned(),
            };
            [
                found.provider,
                found.controller.to_owned(),
                found.version.unwrap_or_else(|| "-".to_owned()),
                place,
            ]
        };
        output::table(["PROVIDER", "CONTROLLER", "VERSION", "PROGRAM"], findings.into_iter().map(row))?;
        output::line("")?;
        let row = |check: machine::Check| {
            [
                check.name.to_owned(),
                format!("{}{}", if check.is_problem { "PROBLEM: " } else { "" }, check.found),
            ]
        };
        output::table(["CHECK", "FOUND"], checks.into_iter().map(row)).and(verdict)
    }
}

async fn version(program: &Path) -> Option<String> {
    let asked = tokio::process::Command::new(program)
        .arg("--version")
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let said = tokio::time::timeout(PATIENCE, asked).await.ok()?.ok()?.stdout;
    String::from_utf8_lossy(&said).split_whitespace().find(|word| word.contains('.')).map(str::to_owned)
}

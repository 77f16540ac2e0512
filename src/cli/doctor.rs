use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Serialize;
use troupe_actors::process::environment;

use super::support::output;
use crate::config::Config;
use crate::failure::{Doing, Failure};
use crate::home::Home;

/// Several CLIs start at once, and some take seconds alone.
const PATIENCE: Duration = Duration::from_secs(30);

/// Show which agents are installed, their versions, and how to install the rest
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
        let (providers, path) =
            (Config::load(&Home::find()?.config)?.providers, &std::env::var("PATH").unwrap_or_default());
        let findings = providers.into_iter().map(async |(name, provider)| {
            let path = environment::find_program(&provider.command, path, Path::new("."));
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
            return output::json(&findings);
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
        output::table(["PROVIDER", "CONTROLLER", "VERSION", "PROGRAM"], findings.into_iter().map(row))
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

//! Installing an agent's CLI into a volume.

use std::time::Duration;

use bollard::models::{ContainerCreateBody, ExecConfig};
use tokio::time::timeout;
use uuid::Uuid;

use super::CLI;
use super::engine::Engine;
use super::fault::{Fault, detail};
use super::prepare::Preparation;

const INSTALL_PATIENCE: Duration = Duration::from_secs(900);

/// `$1` is the package, `$2` its command, and `$3` a new folder. The link appears whole or not at all.
const INSTALL: &str = r#"set -e; umask 022
command -v npm >/dev/null || { echo "the image has no npm"; exit 127; }
npm install --prefix "$3" --no-audit --no-fund --no-progress --loglevel=error "$1"
"$3/node_modules/.bin/$2" --version >/dev/null
ln -sn "$3" "${3%/*}/current" || rm -rf "$3""#;

impl Preparation<'_> {
    /// In a container of its own, so that a package's scripts see no workspace and no credentials, and
    /// so that agents, who share the volume, can have it read-only.
    pub(super) async fn install(
        &self,
        engine: &Engine,
        body: ContainerCreateBody,
        package: &str,
        program: &str,
    ) -> Result<(), Fault> {
        let (name, folder) = (super::installer_of(&self.wish.name), format!("{CLI}/{}", Uuid::new_v4()));
        let failed = |detail| Fault::Install { package: package.to_owned(), detail };
        engine.remove(&name).await?;
        self.start(engine, &name, body).await?;
        let own = self.wish.env.iter().filter(|(name, _)| name.eq_ignore_ascii_case("npm_config_registry"));
        let env = own
            .chain(&self.services.settings.containers.install_env)
            .map(|(name, value)| format!("{name}={value}"));
        let cmd =
            ["/bin/sh", "-c", INSTALL, "install", package, program, &folder].map(str::to_owned).to_vec();
        let exec = ExecConfig {
            cmd: Some(cmd),
            env: Some(["HOME=/tmp".to_owned()].into_iter().chain(env).collect()),
            ..Default::default()
        };
        let ran = timeout(INSTALL_PATIENCE, engine.run(&name, exec)).await;
        engine.remove(&name).await?;
        match ran
            .map_err(|_| failed(format!("it took over {} minutes", INSTALL_PATIENCE.as_secs() / 60)))??
        {
            (0, _) => Ok(()),
            (_, said) => {
                let lines = said
                    .lines()
                    .filter(|line| !line.contains("A complete log"))
                    .map(|line| line.trim_start_matches("npm error").trim_start_matches("npm ERR!"));
                Err(failed(detail(&lines.collect::<Vec<_>>().join(" "))))
            }
        }
    }
}

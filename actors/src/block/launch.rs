//! Turns a block's spec and its opener's environment into what the keeper runs.

use std::io;
use std::path::{Path, PathBuf};

use troupe_protocol::keeper::Launch;
use troupe_protocol::{Error, TermSize};

use super::agent::claude;
use super::{BlockCore, ENVIRONMENTS, Record, Spec};
use crate::Settings;
use crate::process::environment::{self, Environment};

#[derive(Debug, thiserror::Error)]
pub(crate) enum LaunchError {
    #[error("cannot use the directory {}: {source}", .path.display())]
    Directory { path: PathBuf, source: io::Error },
    #[error("{0} does not exist or is not an executable file")]
    NotExecutable(String),
    #[error("the program {program:?} is not on PATH ({path}){}", .install.as_ref().map_or(String::new(), |command| format!("; install it with `{command}`")))]
    NotOnPath { program: String, path: String, install: Option<String> },
}

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        Self::invalid(error.to_string())
    }
}

impl BlockCore {
    pub fn spec(&self) -> Result<Spec, Error> {
        Ok(Spec::parse(&self.record().meta, &self.services.settings.providers)?)
    }

    /// `last_cwd` replaces the spec's directory, if it still exists.
    pub(super) fn launch(&self, size: Option<TermSize>, last_cwd: Option<&Path>) -> Result<Launch, Error> {
        let mut spec = self.spec()?;
        spec.cwd = last_cwd.filter(|cwd| cwd.is_dir()).map(Path::to_owned).or(spec.cwd);
        let base = self.services.store.get(ENVIRONMENTS, self.id)?.unwrap_or_default();
        Ok(spec.launch(&self.record(), base, size, &self.services.settings)?)
    }
}

impl Spec {
    pub fn launch(
        &self,
        record: &Record,
        base: Environment,
        size: Option<TermSize>,
        settings: &Settings,
    ) -> Result<Launch, LaunchError> {
        let cwd = self.directory(&base)?;
        let env = self.environment(base, record, &cwd, settings);
        let path = env.get("PATH").map_or("", String::as_str);
        let find = |program: &str| {
            environment::find_program(program, path, &cwd).ok_or_else(|| match program.contains('/') {
                true => LaunchError::NotExecutable(program.to_owned()),
                false => LaunchError::NotOnPath {
                    program: program.to_owned(),
                    path: path.to_owned(),
                    install: self.agent.as_ref().and_then(|agent| agent.provider.install.clone()),
                },
            })
        };
        let shell = || self.shell.as_deref().map_or_else(|| Ok(environment::shell(&env)), find);
        let (program, args) = match (&self.agent, &self.command) {
            (Some(agent), command) => {
                let protocol = claude::arguments(agent.model.as_deref(), agent.session.as_deref());
                let args = [&agent.provider.args[..], &protocol, &self.args].concat();
                (find(command.as_ref().unwrap_or(&agent.provider.command))?, args)
            }
            (None, None) => (shell()?, self.args.clone()),
            (None, Some(command)) => match find(command) {
                Err(_) if self.args.is_empty() && is_shell_syntax(command) => {
                    (shell()?, vec!["-c".to_owned(), command.clone()])
                }
                program => (program?, self.args.clone()),
            },
        };
        Ok(Launch { block: record.id, program, args, cwd, env, terminal: size })
    }

    /// A relative directory, and `~`, start from the user's home.
    fn directory(&self, base: &Environment) -> Result<PathBuf, LaunchError> {
        let home = Path::new(base.get("HOME").map_or("/", String::as_str));
        let path = match &self.cwd {
            Some(cwd) => home.join(cwd.strip_prefix("~").unwrap_or(cwd)),
            None => home.to_owned(),
        };
        let path: PathBuf = path.components().collect();
        // Only a directory that may be entered has a `.` to look at.
        match path.join(".").metadata() {
            Ok(_) => Ok(path),
            Err(source) => Err(LaunchError::Directory { path, source }),
        }
    }

    fn environment(
        &self,
        mut env: Environment,
        record: &Record,
        cwd: &Path,
        settings: &Settings,
    ) -> Environment {
        let set = |env: &mut Environment, name: &str, value: String| env.insert(name.to_owned(), value);
        set(&mut env, "TERM", "xterm-256color".to_owned());
        set(&mut env, "COLORTERM", "truecolor".to_owned());
        set(&mut env, "PWD", cwd.display().to_string());
        for (name, value) in &self.env {
            match value {
                Some(value) => set(&mut env, name, value.clone()),
                None => env.remove(name),
            };
        }
        let bin = settings.bin_dir.display().to_string();
        let path = env.remove("PATH").unwrap_or_else(|| environment::DEFAULT_PATH.to_owned());
        let others = path.split(':').filter(|folder| *folder != bin);
        set(&mut env, "PATH", [bin.as_str()].into_iter().chain(others).collect::<Vec<_>>().join(":"));
        set(&mut env, environment::URL, settings.url.clone());
        set(&mut env, environment::TOKEN, record.token());
        set(&mut env, environment::BLOCK_ID, record.id.to_string());
        if let Some(name) = &record.name {
            set(&mut env, environment::AGENT_ID, name.to_string());
        }
        env
    }
}

/// Whether a command is more than the name of a program.
fn is_shell_syntax(command: &str) -> bool {
    command.contains(|c: char| c.is_whitespace() || "|&;<>()$`\"'*?~=".contains(c))
}

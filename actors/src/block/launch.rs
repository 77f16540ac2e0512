//! Turns a block's spec and its opener's environment into what the keeper runs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use troupe_protocol::keeper::Launch;
use troupe_protocol::{Error, ErrorCode, McpServer, TermSize, meta};

use super::agent::driver::{Dialect, Setup, Start};
use super::contained::PID_FILE;
use super::shell::{Invocation, Shell};
use super::spec::{AgentSpec, Interface};
use super::{BlockCore, ENVIRONMENTS, Record, Spec};
use crate::container::{self, Ready, kit};
use crate::process::environment::{self, Environment, expand_home};
use crate::{Provider, Settings};

#[derive(Debug, thiserror::Error)]
pub(crate) enum LaunchError {
    #[error("cannot use the directory {}: {source}", .path.display())]
    Directory { path: PathBuf, source: io::Error },
    #[error("{0} does not exist or is not an executable file")]
    NotExecutable(String),
    #[error("the program {program:?} is not on PATH ({path}){remedy}")]
    NotOnPath { program: String, path: String, remedy: String },
    #[error("meta {:?} cannot be given to the shell {}", meta::CMD_INIT_SCRIPT, .0.display())]
    InitScript(PathBuf),
}

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        Self::invalid(error.to_string())
    }
}

/// A launch that has been checked. Nothing has been written or run.
pub(crate) struct Plan {
    launch: Launch,
    files: Vec<(PathBuf, String)>,
    /// Files for a container's home, each with its text.
    seeds: Environment,
    /// Something that the person should know about how it is run.
    pub note: Option<String>,
    /// What its driver is made from, if it has one.
    pub agent: Option<(Dialect, Start)>,
}

impl BlockCore {
    /// Writes the plan's files, and gives what the keeper is to run. A block in a container needs that `ready`.
    pub(super) fn launch(
        &self,
        plan: Plan,
        terminal: Option<TermSize>,
        ready: Option<Ready>,
    ) -> Result<Launch, Error> {
        let settings = &self.services.settings;
        let shared = self.record().container.map(|owner| container::dir_of(settings, owner));
        for (path, text) in &plan.files {
            let path = shared
                .as_ref()
                .zip(path.strip_prefix(container::RUN).ok())
                .map_or(path.clone(), |(dir, file)| dir.join(file));
            let written =
                path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
            written.map_err(|error| {
                Error::new(ErrorCode::Internal, format!("cannot write {}: {error}", path.display()))
            })?;
        }
        let launch = Launch { terminal, ..plan.launch };
        match (shared, ready) {
            (None, _) => Ok(launch),
            (Some(_), Some(ready)) => Ok(ready.bridged(
                launch,
                plan.seeds,
                settings.bin_dir.join("troupe"),
                self.dir().join(PID_FILE),
            )),
            (Some(_), None) => Err(Error::new(ErrorCode::Internal, "its container was not prepared")),
        }
    }

    /// For git on the host. A container could have planted a repository in the workspace, whose config git would obey.
    pub fn git_environment(&self) -> Result<Environment, Error> {
        let careful = "'core.fsmonitor=false' 'diff.ignoreSubmodules=dirty' 'diff.submodule=short' 'status.submoduleSummary=false'";
        let mut env = self.environment()?;
        env.extend(self.is_contained().then(|| ("GIT_CONFIG_PARAMETERS".to_owned(), careful.to_owned())));
        Ok(env)
    }

    pub fn spec(&self) -> Result<Spec, Error> {
        Ok(Spec::parse(&self.record().meta, &self.services.settings)?)
    }

    /// `last_cwd` replaces the spec's directory, if it still exists.
    pub fn plan(&self, last_cwd: Option<&Path>) -> Result<Plan, Error> {
        let spec = self.spec()?;
        self.plan_of(Spec {
            cwd: last_cwd.filter(|cwd| cwd.is_dir()).map(Path::to_owned).or(spec.cwd),
            ..spec
        })
    }

    pub fn plan_agent(&self, dollars_left: Option<f64>) -> Result<Plan, Error> {
        self.plan_of(Spec { dollars_left, ..self.spec()? })
    }

    fn plan_of(&self, spec: Spec) -> Result<Plan, Error> {
        if spec.controller != self.record().controller {
            let message =
                format!("the controller of {} was changed; `troupe restart` applies that", self.label());
            return Err(Error::new(ErrorCode::Conflict, message));
        }
        Ok(spec.plan(&self.record(), self.environment()?, &self.services.settings)?)
    }

    /// The environment of whoever opened it.
    pub fn environment(&self) -> Result<Environment, Error> {
        Ok(self.services.store.get(ENVIRONMENTS, self.id)?.unwrap_or_default())
    }
}

impl Spec {
    pub fn plan(&self, record: &Record, base: Environment, settings: &Settings) -> Result<Plan, LaunchError> {
        let Some(host) = &self.host else { return self.plan_here(record, base, settings) };
        let mut plan =
            self.agent.as_ref().map(|_| self.plan_here(record, Environment::new(), settings)).transpose()?;
        let agent = plan.as_mut().and_then(|plan| plan.agent.take());
        let launch = self.bridged(host, record, plan.map(|plan| plan.launch), base, settings);
        Ok(Plan { launch, files: Vec::new(), seeds: Environment::new(), note: None, agent })
    }

    /// For an agent on another machine, this is what runs there.
    fn plan_here(
        &self,
        record: &Record,
        base: Environment,
        settings: &Settings,
    ) -> Result<Plan, LaunchError> {
        let (cwd, home) = (self.directory(&base)?, home_of(&base).to_owned());
        let inside = self.container.as_ref();
        let (base, dir, bin) = match inside {
            Some(_) => (
                self.passed_in(&base, settings),
                Path::new(container::RUN).join(record.id.short()),
                Path::new(kit::BIN),
            ),
            None => (base, settings.block_dir(record.id), &*settings.bin_dir),
        };
        let mut env = self.environment(base, record, &cwd, settings);
        let path = env.get("PATH").map_or("", String::as_str);
        let find = |program: &str| {
            let is_syntax = self.agent.is_none() && has_shell_syntax(program) && self.args.is_empty();
            if self.host.is_some() || (inside.is_some() && !is_syntax) {
                // Only the other machine or the container can tell.
                return Ok(PathBuf::from(program));
            }
            let found = locate_program(program, path, &cwd, &home);
            found.filter(|_| inside.is_none()).ok_or_else(|| self.not_found(program, path))
        };
        let (mut note, mut started) = (None, None);
        let (program, invocation) = match &self.agent {
            Some(agent) => {
                let mut start = Start {
                    setup: self.setup_of(agent, &env, &home, bin),
                    cwd: cwd.clone(),
                    session: agent.session.clone(),
                    policy: self.policy,
                    dollars: self.dollars_left,
                    is_contained: inside.is_some(),
                };
                let invocation = self.agent_invocation(agent, &mut start, &dir, &env);
                if let Interface::Protocol(dialect) = agent.interface {
                    started = Some((dialect, start));
                }
                let own = inside.and_then(|inside| inside.command.as_ref()).or(self.command.as_ref());
                (find(own.unwrap_or(&agent.provider.command))?, invocation)
            }
            None => {
                let chosen = self.shell.as_deref().map(find);
                let shell = chosen.as_ref().and_then(|found| found.as_ref().ok().cloned());
                let shell = shell.unwrap_or_else(|| {
                    if inside.is_some() { kit::SHELL_PATH.into() } else { environment::shell(&env) }
                });
                let (program, invocation) = self.in_terminal(&shell, &dir.join("init"), &env, find)?;
                if let Some(Err(missing)) = chosen.filter(|_| program == shell) {
                    note = Some(format!("{missing}, so this is {}", shell.display()));
                }
                (program, invocation)
            }
        };
        env.extend(invocation.env);
        let launch = Launch {
            block: record.id,
            program,
            args: invocation.args,
            cwd,
            env,
            terminal: None,
            is_bridge: false,
        };
        let seeds = self.agent.iter().flat_map(|agent| agent.provider.container.seeds.clone()).collect();
        Ok(Plan { launch, files: invocation.files, seeds, note, agent: started })
    }

    /// With `~` expanded in its MCP servers' commands, and troupe's own server added.
    fn setup_of(&self, agent: &AgentSpec, env: &Environment, home: &Path, bin: &Path) -> Setup {
        let mut setup = agent.setup.clone();
        let commands = setup.mcp.values_mut().filter_map(|server| server.command.as_mut());
        for command in commands.filter(|_| self.container.is_none()) {
            *command = expand_home(&command, home).display().to_string();
        }
        let ours = own_tools(env, &agent.provider, bin);
        setup.mcp.extend(ours.filter(|(name, _)| !agent.setup.mcp.contains_key(name)));
        setup
    }

    /// A model that is given by the provider's flag is taken out of `start`, so the driver does not set it too.
    fn agent_invocation(
        &self,
        agent: &AgentSpec,
        start: &mut Start,
        dir: &Path,
        env: &Environment,
    ) -> Invocation {
        let provider = &agent.provider;
        let model_flag =
            provider.model_flag.as_ref().filter(|_| matches!(agent.interface, Interface::Protocol(_)));
        let model = model_flag.and_then(|flag| Some(format!("{flag}={}", start.setup.model.take()?)));
        let given: Vec<String> = provider.args.iter().cloned().chain(model).collect();
        let own_args = provider.container.args.iter().filter(|_| self.container.is_some());
        let more: Vec<String> = own_args.chain(&self.args).cloned().collect();
        let mut invocation = match &agent.interface {
            Interface::Protocol(dialect) => dialect.invocation(start, &given, &more, dir),
            Interface::Tui(profile) => profile.invocation(start, &more, dir),
        };
        let is_unset = |(name, _): &(String, String)| !env.contains_key(name) && !self.env.contains_key(name);
        invocation.env.extend(start.setup.env.clone().into_iter().filter(is_unset));
        invocation
    }

    fn in_terminal(
        &self,
        shell_path: &Path,
        dir: &Path,
        env: &Environment,
        find: impl Fn(&str) -> Result<PathBuf, LaunchError>,
    ) -> Result<(PathBuf, Invocation), LaunchError> {
        let shell = Shell::new(shell_path, &self.shell_options, &self.init, dir);
        let shell = shell.ok_or_else(|| LaunchError::InitScript(shell_path.to_owned()))?;
        let invocation = match &self.command {
            None => {
                let mut invocation = shell.interactive(env);
                invocation.args.extend_from_slice(&self.args);
                invocation
            }
            Some(command) => {
                let program = find(command);
                let looks_like_syntax = program.is_err() && self.args.is_empty() && has_shell_syntax(command);
                if self.is_shell_syntax.unwrap_or(looks_like_syntax) {
                    shell.command(command, &self.args)
                } else if shell.has_script() {
                    // The script may be what puts the program on PATH.
                    shell.command(&shell.program_word(command), &self.args)
                } else {
                    return Ok((program?, Invocation { args: self.args.clone(), ..Default::default() }));
                }
            }
        };
        Ok((shell_path.to_owned(), invocation))
    }

    fn not_found(&self, program: &str, path: &str) -> LaunchError {
        let install = self.agent.as_ref().and_then(|agent| agent.provider.install.as_ref());
        let remedy = install.map_or(String::new(), |command| format!("; install it with `{command}`"));
        match program.contains('/') {
            true => LaunchError::NotExecutable(program.to_owned()),
            false => LaunchError::NotOnPath { program: program.to_owned(), path: path.to_owned(), remedy },
        }
    }

    /// A relative directory, and `~`, start from the user's home.
    pub fn directory(&self, base: &Environment) -> Result<PathBuf, LaunchError> {
        let cwd = self.cwd.as_deref().unwrap_or(Path::new("~"));
        let path: PathBuf = home_of(base).join(expand_home(cwd, home_of(base))).components().collect();
        // Only a directory that may be entered has a `.` to look at.
        match path.join(".").metadata() {
            _ if self.host.is_some() => Ok(path),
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
        let terminal =
            [("TERM", "xterm-256color"), ("COLORTERM", "truecolor"), ("PWD", &cwd.display().to_string())];
        env.extend(terminal.map(|(name, value)| (name.to_owned(), value.to_owned())));
        if self.host.is_some() {
            // Nothing there can reach this server.
            env.extend(self.env.clone().into_iter().filter_map(|(name, value)| Some((name, value?))));
            return env;
        }
        let is_on_host = self.container.is_none();
        env.extend(settings.extra_environment.clone().into_iter().filter(|_| is_on_host));
        let bin = settings.bin_dir.display().to_string();
        let path = self.env.get("PATH").cloned().unwrap_or(env.get("PATH").cloned());
        let others =
            path.as_deref().unwrap_or(environment::DEFAULT_PATH).split(':').filter(|folder| *folder != bin);
        let ours = [
            (
                "PATH",
                if is_on_host {
                    Some([bin.as_str()].into_iter().chain(others).collect::<Vec<_>>().join(":"))
                } else {
                    path.clone()
                },
            ),
            (environment::URL, Some(if is_on_host { settings.url.clone() } else { container::url() })),
            (environment::TOKEN, self.has_token.then(|| record.token())),
            (environment::BLOCK_ID, Some(record.id.to_string())),
            (environment::AGENT_ID, record.name.as_ref().map(ToString::to_string)),
            (environment::TAB_ID, record.tab.map(|tab| tab.to_string())),
        ];
        for (name, value) in
            self.env.clone().into_iter().chain(ours.map(|(name, value)| (name.to_owned(), value)))
        {
            match value {
                Some(value) => env.insert(name, value),
                None => env.remove(&name),
            };
        }
        env
    }
}

/// `troupe mcp`, as this block. Some agents give a server no variable that it does not list.
fn own_tools(env: &Environment, provider: &Provider, bin: &Path) -> Option<(String, McpServer)> {
    let own = [environment::URL, environment::TOKEN, environment::BLOCK_ID]
        .map(|name| Some((name.to_owned(), env.get(name)?.clone())));
    let wait = provider.tool_wait_seconds.map(|seconds| format!("--wait={seconds}"));
    let (command, args) =
        (bin.join("troupe").display().to_string(), ["mcp".to_owned()].into_iter().chain(wait).collect());
    Some((
        McpServer::OURS.to_owned(),
        McpServer::stdio(command, args, own.into_iter().collect::<Option<_>>()?),
    ))
}

/// Finds a program that meta or the config names, in which `~` stands for `home`.
pub fn locate_program(program: &str, path: &str, cwd: &Path, home: &Path) -> Option<PathBuf> {
    environment::find_program(&expand_home(program, home).to_string_lossy(), path, cwd)
}

pub(super) fn home_of(env: &Environment) -> &Path {
    Path::new(env.get("HOME").map_or("/", String::as_str))
}

/// Whether a command is more than the name of a program.
fn has_shell_syntax(command: &str) -> bool {
    command.contains(|c: char| c.is_whitespace() || "|&;<>()$`\"'*?=".contains(c))
}

//! The config: the embedded defaults, with the user's `config.toml` over them.

mod mistake;
mod values;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use toml::Value::Table;
use troupe_actors::process::environment::expand_home;
use troupe_actors::{
    Alerts, ClusterRules, ContainerRules, HostRules, MessageRules, Provider, Settings, TimeLimits,
};
use troupe_protocol::{McpServer, Name};

use crate::home::Home;
pub use mistake::ConfigError;
use mistake::Mistake;
pub use values::DetachKey;
use values::{HostAndPort, HostName, Image, Time, Variable, WebAddress};

/// In the home: the text of the last config that could be read.
const LAST_GOOD: &str = "config.last-good.toml";

const DEFAULTS: [&str; 2] =
    [include_str!("../../config/default.toml"), include_str!("../../config/providers.toml")];

#[derive(Default)]
pub struct Config {
    pub listen: Option<String>,
    pub allowed_hosts: Vec<String>,
    pub detach_key: DetachKey,
    /// The part of them that a config gives.
    pub settings: Settings,
    /// The providers as the files give them, which a later file adds to.
    provider_tables: BTreeMap<String, toml::Table>,
}

/// One file. Whatever it leaves out stays as it was.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Layer {
    server: ServerLayer,
    terminal: TerminalLayer,
    watchdog: WatchdogLayer,
    env: BTreeMap<Variable, String>,
    providers: std::collections::HashMap<Name, toml::Table>,
    agents: AgentsLayer,
    messages: MessagesLayer,
    alerts: AlertsLayer,
    retention: RetentionLayer,
    container: ContainerLayer,
    hosts: BTreeMap<String, HostRules>,
    cluster: Option<ClusterRules>,
    mcp_servers: BTreeMap<String, McpServer>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ServerLayer {
    listen: Option<HostAndPort>,
    allowed_hosts: Option<Vec<HostName>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct TerminalLayer {
    detach_key: Option<DetachKey>,
    agent_programs: Option<Vec<String>>,
    shell: Option<String>,
    shell_options: Option<Vec<String>>,
    durable: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WatchdogLayer {
    max_runtime_hours: Option<Time<3_600>>,
    idle_timeout_minutes: Option<Time<60>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentsLayer {
    sleep_after_minutes: Option<Time<60>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct MessagesLayer {
    hold_hours: Option<Time<3_600>>,
    per_second: Option<u32>,
    chain_limit: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct RetentionLayer {
    closed_days: Option<Time<86_400>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct AlertsLayer {
    command: Option<String>,
    webhook: Option<WebAddress>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ContainerLayer {
    image: Option<Image>,
    network: Option<String>,
    processes: Option<std::num::NonZeroU32>,
    install_env: Option<BTreeMap<String, String>>,
}

impl Config {
    pub fn defaults() -> Self {
        let apply = |config: Self, text: &&str| config.with(text, Path::new("the built-in config"));
        DEFAULTS.iter().try_fold(Self::default(), apply).expect("a test reads the built-in config")
    }

    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Self::defaults().with(&read(path)?, path)
    }

    /// For what must go on though the file has been broken since the server started. It writes nothing.
    pub fn load_or_last_good(home: &Home) -> Self {
        Self::load(&home.config).unwrap_or_else(|_| Self::last_good(home))
    }

    /// The same for the server, which alone keeps the last good copy. Gives the mistake too.
    pub fn load_for_server(home: &Home) -> (Self, Option<ConfigError>) {
        match read(&home.config).and_then(|text| Ok((Self::defaults().with(&text, &home.config)?, text))) {
            Ok((config, text)) => {
                if text != read(&home.dir.join(LAST_GOOD)).unwrap_or_default() {
                    drop(home.write(LAST_GOOD, &text));
                }
                (config, None)
            }
            Err(error) => (Self::last_good(home), Some(error)),
        }
    }

    fn last_good(home: &Home) -> Self {
        let text = read(&home.dir.join(LAST_GOOD)).unwrap_or_default();
        Self::defaults().with(&text, &home.config).unwrap_or_else(|_| Self::defaults())
    }

    fn with(mut self, text: &str, path: &Path) -> Result<Self, ConfigError> {
        let Layer {
            server,
            terminal,
            watchdog,
            env,
            providers,
            agents,
            messages,
            alerts,
            retention,
            container,
            hosts,
            mut cluster,
            mcp_servers,
        } = toml::from_str(text)
            .map_err(|source| ConfigError::Parse { path: path.to_owned(), source: source.into() })?;
        for (name, mut layer) in providers {
            let alike = self
                .settings
                .providers
                .keys()
                .find(|known| strsim::damerau_levenshtein(known, name.as_str()) == 1);
            if let Some(known) = alike.filter(|_| {
                !layer.contains_key("controller") && !self.settings.providers.contains_key(name.as_str())
            }) {
                let mistake =
                    Mistake(Vec::new(), format!("has no `controller`; did you mean [providers.{known}]?"));
                return Err(mistake.placed(&["providers", name.as_str()], text, path));
            }
            let table = self.provider_tables.entry(name.to_string()).or_default();
            for key in ["tui", "container"] {
                if let (Some(Table(known)), Some(Table(own))) = (table.get(key), layer.get_mut(key)) {
                    *own = known.clone().into_iter().chain(own.clone()).collect();
                }
            }
            table.extend(layer);
            let provider = provider(table.clone())
                .map_err(|mistake| mistake.placed(&["providers", name.as_str()], text, path))?;
            self.settings.providers.insert(name.to_string(), provider);
        }
        for (name, server) in &mcp_servers {
            server
                .check(name)
                .map_err(|problem| Mistake(Vec::new(), problem).placed(&["mcp_servers", name], text, path))?;
        }
        for rules in cluster.iter_mut() {
            if let Some((key, problem)) = rules.mistake() {
                return Err(Mistake(vec![key.to_owned()], problem.to_owned()).placed(
                    &["cluster"],
                    text,
                    path,
                ));
            }
            let files = [
                &mut rules.credentials,
                &mut rules.token_file,
                &mut rules.tls_ca,
                &mut rules.tls_cert,
                &mut rules.tls_key,
            ];
            files.into_iter().flatten().for_each(|file| *file = resolve_path(path, file));
        }
        let old = self.settings;
        let settings = Settings {
            durable: terminal.durable,
            hosts,
            cluster,
            agent_programs: terminal.agent_programs.unwrap_or(old.agent_programs),
            shell: terminal.shell.or(old.shell),
            shell_options: terminal.shell_options.unwrap_or(old.shell_options),
            extra_environment: old
                .extra_environment
                .into_iter()
                .chain(env.into_iter().map(|(name, value)| (name.0, value)))
                .collect(),
            limits: TimeLimits {
                runtime: watchdog.max_runtime_hours.map_or(old.limits.runtime, |time| time.0),
                idle: watchdog.idle_timeout_minutes.map_or(old.limits.idle, |time| time.0),
            },
            sleep_after: agents.sleep_after_minutes.map_or(old.sleep_after, |time| time.0),
            keep_closed: retention.closed_days.map_or(old.keep_closed, |time| time.0),
            messages: MessageRules {
                hold: messages.hold_hours.map_or(old.messages.hold, |time| {
                    if time.0.is_zero() { Duration::from_secs(u32::MAX.into()) } else { time.0 }
                }),
                per_second: messages.per_second.unwrap_or(old.messages.per_second),
                chain_limit: messages.chain_limit.unwrap_or(old.messages.chain_limit),
            },
            containers: ContainerRules {
                image: container.image.map_or(old.containers.image, |image| image.0),
                network: container.network.or(old.containers.network),
                processes: container.processes.map_or(old.containers.processes, Into::into),
                install_env: container.install_env.unwrap_or(old.containers.install_env),
            },
            alerts: Alerts {
                command: alerts.command.or(old.alerts.command),
                webhook: alerts.webhook.map(|url| url.0).or(old.alerts.webhook),
            },
            mcp_servers: old.mcp_servers.into_iter().chain(mcp_servers).collect(),
            ..old
        };
        Ok(Self {
            listen: server.listen.map(|address| address.0).or(self.listen),
            allowed_hosts: server
                .allowed_hosts
                .map_or(self.allowed_hosts, |hosts| hosts.into_iter().map(|host| host.0).collect()),
            detach_key: terminal.detach_key.unwrap_or(self.detach_key),
            settings,
            ..self
        })
    }
}

/// A path as the config gives it: from the user's home after `~`, and else from the config's own folder.
fn resolve_path(config: &Path, path: &Path) -> PathBuf {
    config.with_file_name("").join(expand_home(path, std::env::home_dir().unwrap_or_default()))
}

fn read(path: &Path) -> Result<String, ConfigError> {
    match std::fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.map_err(|source| ConfigError::Read { path: path.to_owned(), source }),
    }
}

fn provider(table: toml::Table) -> Result<Provider, Mistake> {
    let provider: Provider = serde_path_to_error::deserialize(table).map_err(|error| {
        let keys = error.path().iter().map(|key| key.to_string().trim_matches(['[', ']']).to_owned());
        Mistake(keys.collect(), error.inner().message().trim_end().replace('\n', " "))
    })?;
    let (key, wanted) = if !provider.controller.is_agent() {
        ("controller", "persistent, subprocess, app-server or acp")
    } else if provider.command.is_empty() {
        ("command", "a program")
    } else if provider.usd_per_million_tokens.is_some_and(|price| !price.is_normal() || price < 0.0) {
        ("usd_per_million_tokens", "above 0")
    } else {
        return Ok(provider);
    };
    Err(Mistake(vec![key.to_owned()], format!("`{key}` must be {wanted}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Config, String> {
        Config::defaults().with(text, Path::new("config.toml")).map_err(|error| error.to_string())
    }

    #[test]
    fn a_file_changes_only_what_it_names_however_it_was_saved() {
        let config = read("\u{feff}[providers.claude]\r\nargs = ['--x']\r\n").unwrap();
        assert_eq!(
            (&*config.settings.providers["claude"].command, &config.settings.providers["claude"].args),
            ("claude", &vec!["--x".into()])
        );
        assert_eq!(config.detach_key, DetachKey(b'\\'));
    }

    #[test]
    fn a_mistake_names_its_file_its_line_and_what_is_right() {
        let error = read("[server]\n\nalowed_hosts = []").err().unwrap();
        assert!(
            ["config.toml", "line 3", "`allowed_hosts`"].iter().all(|part| error.contains(part)),
            "{error}"
        );
        for (text, said) in [
            (
                "\n[providers.claude]\nargs = []\ncomand = 'x'",
                "line 4: [providers.claude] unknown field `comand`",
            ),
            ("[providers.claud]\nargs = []", "did you mean [providers.claude]?"),
            ("listen = '127.0.0.1:1'", "`listen` goes under [server]"),
            ("[server]\nlisten = '7878'", "expected HOST:PORT"),
            ("[server]\nallowed_hosts = ['https://a.example/']", "with no https://"),
            ("[env]\n'A=B' = 'x'", "line 2"),
            ("[providers.claude]\n\ncommand = ''", "line 3: [providers.claude] `command` must be"),
            (
                "[providers.claude.tui]\nrules = [\n{ state = 'busy' }]",
                "line 3: [providers.claude] unknown variant",
            ),
            (
                "[cluster]\nnats = 'x'\nnode = 'a'\ntls_cert = 'c'",
                "line 4: [cluster] `tls_cert` and `tls_key`",
            ),
            (
                "[cluster]\nnats = 'x'\nnode = 'a'\nkeys = { b = 'NAtypo' }",
                "line 4: [cluster] each of `keys`",
            ),
            ("\u{feff}\r\n[mcp_servers.x]\r\nargs = []", "line 2: [mcp_servers.x]"),
        ] {
            let error = read(text).err().unwrap();
            assert!(error.contains(said), "{error}");
        }
        assert!(read("[terminal]\ndetach_key = 'F1'").err().unwrap().contains("ctrl-"));
        assert!(
            read("[providers.new]\ncontroller = 'persistent'")
                .err()
                .unwrap()
                .ends_with("[providers.new] missing field `command`")
        );
    }
}

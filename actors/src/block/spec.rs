//! A block's meta, parsed. Nothing past this file reads a meta key.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::Value;
use troupe_protocol::{Controller, Error, Meta, limits, meta};

use crate::Provider;

/// The provider of an agent whose meta names none.
const DEFAULT_PROVIDER: &str = "claude";

#[derive(Debug, thiserror::Error)]
pub(crate) enum SpecError {
    #[error("meta {key:?} is not valid: {problem}")]
    Value { key: &'static str, problem: String },
    #[error("meta needs \"controller\" (shell or cmd) or \"agent:provider\"")]
    NoController,
    #[error("there is no provider {name:?}; the config has {known}")]
    Provider { name: String, known: String },
    #[error("meta is over the limit of {} KiB", limits::META_BYTES >> 10)]
    TooLarge,
}

impl From<SpecError> for Error {
    fn from(error: SpecError) -> Self {
        let too_large = matches!(error, SpecError::TooLarge);
        let code = if too_large {
            troupe_protocol::ErrorCode::TooLarge
        } else {
            troupe_protocol::ErrorCode::Invalid
        };
        Self::new(code, error.to_string())
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Spec {
    pub controller: Controller,
    /// For a terminal, None means an interactive shell; for an agent, the provider's command.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// None removes a variable.
    pub env: BTreeMap<String, Option<String>>,
    pub shell: Option<String>,
    /// Close the block when its program exits with status 0.
    pub close_on_exit: bool,
    pub agent: Option<AgentSpec>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct AgentSpec {
    pub provider_name: String,
    pub provider: Provider,
    pub model: Option<String>,
    pub session: Option<String>,
}

impl Spec {
    pub fn parse(meta: &Meta, providers: &BTreeMap<String, Provider>) -> Result<Self, SpecError> {
        if serde_json::to_vec(meta).is_ok_and(|json| json.len() > limits::META_BYTES) {
            return Err(SpecError::TooLarge);
        }
        let controller: Option<Controller> = value(meta, meta::CONTROLLER)?;
        let provider_name = match controller {
            Some(controller) if !controller.is_agent() => None,
            Some(_) => text(meta, meta::AGENT_PROVIDER)?.or(Some(DEFAULT_PROVIDER.to_owned())),
            None => text(meta, meta::AGENT_PROVIDER)?,
        };
        let agent = provider_name.map(|name| AgentSpec::parse(meta, name, providers)).transpose()?;
        let controller = controller
            .or(agent.as_ref().map(|agent| agent.provider.controller))
            .ok_or(SpecError::NoController)?;
        Ok(Self {
            controller,
            command: text(meta, meta::CMD)?,
            args: value(meta, meta::CMD_ARGS)?.unwrap_or_default(),
            cwd: text(meta, meta::CMD_CWD)?.map(PathBuf::from),
            env: environment(meta)?,
            shell: text(meta, meta::SHELL_PATH)?,
            close_on_exit: value(meta, meta::CMD_CLOSE_ON_EXIT)?.unwrap_or(controller == Controller::Shell),
            agent,
        })
    }
}

/// What would be run, for a person who is asked to allow it.
impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let agent = self.agent.as_ref().map(|agent| agent.provider_name.as_str());
        f.write_str(self.command.as_deref().or(agent).or(self.shell.as_deref()).unwrap_or("a shell"))?;
        self.args.iter().try_for_each(|arg| write!(f, " {arg:?}"))?;
        self.cwd.iter().try_for_each(|cwd| write!(f, " in {}", cwd.display()))
    }
}

impl AgentSpec {
    fn parse(meta: &Meta, name: String, providers: &BTreeMap<String, Provider>) -> Result<Self, SpecError> {
        let Some(provider) = providers.get(&name).cloned() else {
            return Err(SpecError::Provider {
                name,
                known: providers.keys().cloned().collect::<Vec<_>>().join(", "),
            });
        };
        let (model, session) = (text(meta, meta::AGENT_MODEL)?, text(meta, meta::AGENT_SESSION)?);
        Ok(Self { provider_name: name, provider, model, session })
    }
}

fn value<T: DeserializeOwned>(meta: &Meta, key: &'static str) -> Result<Option<T>, SpecError> {
    let parsed = meta.get(key).map_or(Ok(None), serde::Deserialize::deserialize);
    parsed.map_err(|error| SpecError::Value { key, problem: error.to_string() })
}

fn text(meta: &Meta, key: &'static str) -> Result<Option<String>, SpecError> {
    Ok(value::<String>(meta, key)?.filter(|text| !text.is_empty()))
}

/// Its errors name a variable, and never a value.
fn environment(meta: &Meta) -> Result<BTreeMap<String, Option<String>>, SpecError> {
    let invalid = |problem: String| SpecError::Value { key: meta::CMD_ENV, problem };
    let pairs = match meta.get(meta::CMD_ENV) {
        None | Some(Value::Null) => Some(Meta::new()),
        Some(Value::String(json)) => serde_json::from_str(json).ok(),
        Some(other) => other.as_object().cloned(),
    };
    let pairs = pairs.ok_or_else(|| invalid("expected an object, or a JSON string of one".to_owned()))?;
    let variable = |(name, value): (String, Value)| match value {
        _ if name.is_empty() || name.contains(['=', '\0']) => {
            Err(invalid("a name is empty or holds `=`".to_owned()))
        }
        Value::Null => Ok((name, None)),
        Value::String(value) if value == meta::HIDDEN => Err(invalid(format!("{name} needs its real value"))),
        Value::String(value) => Ok((name, Some(value))),
        _ => Err(invalid(format!("{name} must be a string, or null to remove it"))),
    };
    pairs.into_iter().map(variable).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(meta: Value) -> Result<Spec, String> {
        let claude = Provider {
            controller: Controller::Persistent,
            command: "claude".into(),
            args: vec![],
            install: None,
        };
        let providers = BTreeMap::from([("claude".to_owned(), claude)]);
        Spec::parse(meta.as_object().unwrap(), &providers).map_err(|error| error.to_string())
    }

    #[test]
    fn a_value_of_the_wrong_type_names_its_key() {
        for (key, value) in [("cmd:args", json!("-l")), ("cmd", json!(3)), ("cmd:closeonexit", json!("yes"))]
        {
            assert!(parse(json!({"controller": "cmd", key: value})).unwrap_err().contains(key));
        }
        assert!(parse(json!({"controller": "zsh"})).unwrap_err().contains("`shell`"));
    }

    #[test]
    fn an_environment_is_an_object_or_a_string_of_one_and_its_values_stay_out_of_errors() {
        let expected = BTreeMap::from([("A".to_owned(), Some("1".to_owned())), ("B".to_owned(), None)]);
        for env in [json!({"A": "1", "B": null}), json!(r#"{"A": "1", "B": null}"#)] {
            assert_eq!(parse(json!({"controller": "shell", "cmd:env": env})).unwrap().env, expected);
        }
        for env in [json!({"A": 7654321}), json!("A=7654321"), json!(["7654321"]), json!({"A=7654321": ""})] {
            let error = parse(json!({"controller": "shell", "cmd:env": env})).unwrap_err();
            assert!(error.contains("cmd:env") && !error.contains("7654321"), "{error}");
        }
    }

    #[test]
    fn a_provider_and_a_controller_each_imply_the_other() {
        assert_eq!(parse(json!({"agent:provider": "claude"})), parse(json!({"controller": "persistent"})));
        assert!(parse(json!({"agent:provider": "clod"})).unwrap_err().ends_with("has claude"));
        assert!(parse(json!({})).unwrap_err().contains("controller"));
    }
}

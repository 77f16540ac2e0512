//! The part of a block's meta that puts it in a container.

use serde_json::Value;
use troupe_protocol::meta;

use super::{Keys, SpecError, invalid};
use crate::Settings;

#[derive(Debug, PartialEq)]
pub(crate) struct ContainerSpec {
    pub image: String,
    pub volumes: Vec<String>,
    /// The agent's command inside.
    pub command: Option<String>,
    pub memory_bytes: Option<i64>,
    pub nano_cpus: Option<i64>,
}

impl ContainerSpec {
    /// None if the block runs on the host.
    pub(super) fn parse(keys: Keys<'_>, settings: &Settings) -> Result<Option<Self>, SpecError> {
        let Some(image) = keys.value::<String>(meta::CONTAINER_IMAGE)? else {
            // Running on the host what was meant for a container would be the worst way to go on.
            let stray = [
                meta::CONTAINER_VOLUMES,
                meta::CONTAINER_COMMAND,
                meta::CONTAINER_MEMORY,
                meta::CONTAINER_CPUS,
            ];
            let stray = stray.into_iter().find(|key| keys.has(key));
            return stray.map_or(Ok(None), |key| {
                Err(invalid(key, format!("it needs --container, or {:?}", meta::CONTAINER_IMAGE)))
            });
        };
        if !image.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@".contains(c)) || image.contains("..") {
            return Err(invalid(meta::CONTAINER_IMAGE, "expected an image's name, such as node:22"));
        }
        let cpus = keys.value::<f64>(meta::CONTAINER_CPUS)?;
        if cpus.is_some_and(|cpus| !(0.01..=4_096.0).contains(&cpus)) {
            return Err(invalid(meta::CONTAINER_CPUS, "expected 0.01 or more"));
        }
        let memory = keys.value::<Value>(meta::CONTAINER_MEMORY)?;
        let not_a_size =
            || invalid(meta::CONTAINER_MEMORY, "expected a size of 16m or more, such as 512m or 2g");
        Ok(Some(Self {
            image: if image.is_empty() { settings.containers.image.clone() } else { image },
            volumes: keys.value(meta::CONTAINER_VOLUMES)?.unwrap_or_default(),
            command: keys.text(meta::CONTAINER_COMMAND)?,
            memory_bytes: memory.map(|size| bytes(&size).ok_or_else(not_a_size)).transpose()?,
            nano_cpus: cpus.map(|cpus| (cpus * 1e9) as i64),
        }))
    }
}

fn bytes(size: &Value) -> Option<i64> {
    let text = size.as_str().map_or_else(|| size.to_string(), str::to_lowercase);
    let (number, unit) = text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let power = ["", "k", "m", "g"].iter().position(|known| *known == unit.trim_end_matches(['i', 'b']))?;
    Some((number.trim().parse::<f64>().ok()? * 1_024_f64.powi(power as i32)) as i64)
        .filter(|bytes| *bytes >= 16 << 20)
}

/// For a person who is asked to allow it.
impl std::fmt::Display for ContainerSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\nin a container of {}", self.image)?;
        self.command.iter().try_for_each(|command| write!(f, ", as {command}"))?;
        self.volumes.iter().try_for_each(|volume| write!(f, "\nwith {volume}"))
    }
}

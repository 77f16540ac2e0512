//! The arguments of the verbs that open a block, and the request that is made of them.

use std::path::PathBuf;

use serde_json::Value;
use troupe_actors::process::environment;
use troupe_protocol::command::{GetBlock, OpenBlock};
use troupe_protocol::{BlockId, Error, ErrorCode, Meta, Name, meta};

use super::{Client, output};
use crate::failure::{Doing, Failure};

#[derive(clap::Args)]
pub struct Opening {
    /// What to call it
    #[arg(long)]
    name: Option<Name>,
    /// The tab to put it in, which is made if need be
    #[arg(long)]
    tab: Option<String>,
    /// The directory to run in [default: this one]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Run it on another machine, over ssh: HOST, USER@HOST or ssh://USER@HOST:PORT
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    host: Option<String>,
    /// Set an environment variable, over those of this shell
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
    /// Run it in a container that sees only its directory or repository [default image: the config's]
    #[arg(long, value_name = "IMAGE", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    container: Option<String>,
    /// Mount something more in the container. Repeat it for more
    #[arg(long, value_name = "SOURCE:TARGET[:ro]", requires = "container")]
    volume: Vec<String>,
    /// Limit the container's memory, such as 2g
    #[arg(long, value_name = "SIZE", requires = "container")]
    memory: Option<String>,
    /// Limit the container's use of CPUs, such as 1.5
    #[arg(long, requires = "container")]
    cpus: Option<f64>,
    /// Set a meta key. VALUE is JSON if it is true, false, null, a number, a list or an object
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    meta: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

impl Opening {
    /// For a block with this shell's directory and environment. A key that is null is left out.
    pub fn request<const N: usize>(self, keys: [(&str, Value); N]) -> Result<OpenBlock, Failure> {
        let cwd = match self.host.as_ref().filter(|host| *host != "local") {
            Some(_) => self.cwd,
            None => Some(
                std::path::absolute(self.cwd.unwrap_or_else(|| ".".into())).doing("find this directory")?,
            ),
        };
        let cwd = cwd
            .as_ref()
            .map(|cwd| cwd.to_str().ok_or_else(|| Error::invalid(format!("the path {cwd:?} is not UTF-8"))));
        let mut meta = Meta::from_iter(keys.map(|(key, value)| (key.to_owned(), value)));
        meta.insert(meta::CMD_CWD.to_owned(), cwd.transpose()?.into());
        meta.insert(meta::CONNECTION.to_owned(), self.host.into());
        // As with docker, a source that begins with a dot is a path from here.
        let here = std::env::current_dir().unwrap_or_default();
        let absolute = |volume: String| {
            if volume.starts_with('.') {
                here.join(volume.trim_start_matches("./")).display().to_string()
            } else {
                volume
            }
        };
        let volumes =
            (!self.volume.is_empty()).then(|| Value::from_iter(self.volume.into_iter().map(absolute)));
        let container = [
            (meta::CONTAINER_IMAGE, self.container.into()),
            (meta::CONTAINER_VOLUMES, volumes.into()),
            (meta::CONTAINER_MEMORY, self.memory.into()),
            (meta::CONTAINER_CPUS, self.cpus.into()),
        ];
        meta.extend(container.map(|(key, value): (_, Value)| (key.to_owned(), value)));
        if !self.env.is_empty() {
            meta.insert(meta::CMD_ENV.to_owned(), Value::from_iter(self.env));
        }
        meta.extend(
            self.meta
                .into_iter()
                .map(|(key, text)| (key, serde_json::from_str(&text).unwrap_or(text.into()))),
        );
        meta.retain(|_, value| !value.is_null());
        Ok(OpenBlock {
            name: self.name,
            meta,
            termsize: None,
            env: Some(environment::current()),
            tab: self.tab,
        })
    }
}

/// Warns if another block has its name.
pub fn open_block(client: &Client, request: &OpenBlock) -> Result<BlockId, Failure> {
    let block = client.run(request)?;
    if let Some(name) = &request.name
        && let Err(Failure::Refused(error)) = client.run(&GetBlock { blockid: name.to_string() })
        && error.code == ErrorCode::Ambiguous
    {
        output::remark(format_args!("troupe: this name is now shared: {error}, or `troupe rename` one"));
    }
    Ok(block.blockid)
}

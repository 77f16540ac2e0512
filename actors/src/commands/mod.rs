//! The one handler of each command. Who may do what is checked here, whichever interface asked.

mod admin;
mod agents;
mod attention;
mod blocks;
mod closed;
mod fleet;
mod input;
mod messages;
mod places;
mod reading;
mod tabs;
mod widgets;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use troupe_protocol::command::{self, Command};
use troupe_protocol::{Error, ErrorCode, for_each_command};

use crate::block::BlockHandle;
use crate::{Caller, Runtime, registry};
pub(crate) use messages::check_text;

pub trait Run: Command {
    /// Edges call [`Runtime::run`], which first keeps a container or a read-only browser to what it may do.
    fn run(self, runtime: &Runtime, caller: &Caller) -> impl Future<Output = Result<Self::Output, Error>>;
}

impl Runtime {
    pub async fn run<C: Run>(&self, caller: &Caller, command: C) -> Result<C::Output, Error> {
        caller.must_write_unless_reading::<C>()?;
        self.confine(caller, &command).await?;
        command.run(self, caller).await
    }

    /// Runs the command that a method names.
    pub async fn run_method(
        &self,
        caller: &Caller,
        method: &str,
        params: Value,
    ) -> Result<Box<RawValue>, Error> {
        macro_rules! dispatch {
            ($($name:ident),*) => {
                match method {
                    $(command::$name::METHOD => Box::pin(self.run_json::<command::$name>(caller, params)).await,)*
                    _ => Err(Error::not_found(format!("there is no method {method:?}"))),
                }
            };
        }
        for_each_command!(dispatch)
    }

    async fn run_json<C: Run>(&self, caller: &Caller, params: Value) -> Result<Box<RawValue>, Error> {
        let output = self.run(caller, parse::<C>(params)?).await?;
        to_raw_value(&output).map_err(|error| Error::new(ErrorCode::Internal, error.to_string()))
    }

    pub(crate) async fn resolve(&self, target: String) -> Result<BlockHandle, Error> {
        self.services.registry.insist(registry::Resolve(target)).await?
    }

    /// Finds a block that the caller may control.
    pub(crate) async fn controlled(&self, caller: &Caller, target: String) -> Result<BlockHandle, Error> {
        let block = self.resolve(target).await?;
        caller.must_control(&block).map(|()| block)
    }
}

/// Runs what may take a while on the disk.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Error::new(ErrorCode::Internal, error.to_string()))
}

/// Reads a command's parameters. An error names the field.
pub fn parse<T: serde::de::DeserializeOwned>(params: Value) -> Result<T, Error> {
    let params = if params.is_null() { Value::Object(Default::default()) } else { params };
    serde_path_to_error::deserialize(params).map_err(|error| {
        // The values of an environment stay out of errors too.
        let in_env = error.path().to_string().split('.').next() == Some("env");
        Error::invalid(if in_env {
            "env: expected an object of strings".to_owned()
        } else {
            error.to_string()
        })
    })
}

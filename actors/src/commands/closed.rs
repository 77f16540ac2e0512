//! What is kept of closed blocks.

use troupe_protocol::command::{Done, ForgetClosed, ListClosed, ReadClosed};
use troupe_protocol::{ClosedBlock, Error, ErrorCode, Screen};

use super::{Run, blocking};
use crate::registry::ClosedBlocks;
use crate::{Caller, Runtime};

fn unusable(error: std::io::Error) -> Error {
    Error::new(ErrorCode::Internal, format!("cannot use the closed block's file: {error}"))
}

impl Run for ListClosed {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Vec<ClosedBlock>, Error> {
        let closed = ClosedBlocks::of(&runtime.services.settings);
        blocking(move || closed.list()).await
    }
}

impl Run for ReadClosed {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Screen, Error> {
        let closed = ClosedBlocks::of(&runtime.services.settings);
        let text = blocking(move || closed.text(closed.find(&self.target)?).map_err(unusable)).await??;
        Ok(Screen { text, termsize: None })
    }
}

impl Run for ForgetClosed {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Done, Error> {
        caller.must_be_operator("delete what a closed block showed")?;
        let closed = ClosedBlocks::of(&runtime.services.settings);
        blocking(move || closed.forget(closed.find(&self.target)?).map_err(unusable)).await??;
        Ok(Done {})
    }
}

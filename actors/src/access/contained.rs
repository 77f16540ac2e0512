//! What a container's token may do: list agents, message them, and ask the person. It sees no block
//! outside its container.

use troupe_protocol::command::*;
use troupe_protocol::{BlockId, Error, ErrorCode};

use crate::{Caller, Runtime};

/// Their handlers keep a container to its own messages and calls.
const ANYWHERE: [&str; 17] = [
    ListAgents::METHOD,
    SendMessage::METHOD,
    AgentInput::METHOD,
    Broadcast::METHOD,
    ReplyTo::METHOD,
    GetMessage::METHOD,
    ListMessages::METHOD,
    CancelMessage::METHOD,
    ForwardAnswer::METHOD,
    CollectMessages::METHOD,
    Register::METHOD,
    Unregister::METHOD,
    Supervise::METHOD,
    OpenCall::METHOD,
    GetCall::METHOD,
    CancelCall::METHOD,
    ReportHook::METHOD,
];

/// For the `blockid` of an agent in the same container, or of its drawer.
const WITHIN: [&str; 7] = [
    GetBlock::METHOD,
    OpenDrawer::METHOD,
    SendInput::METHOD,
    InterruptBlock::METHOD,
    ReleaseLease::METHOD,
    WaitBlock::METHOD,
    ReadScreen::METHOD,
];

fn refusal() -> Error {
    Error::new(
        ErrorCode::Forbidden,
        "from a container, you may only list agents, message them, and ask the person",
    )
}

impl Caller {
    /// The block that owns the caller's container.
    pub(crate) fn container(&self) -> Option<BlockId> {
        self.block()?.record().container
    }

    /// A caller in a container must be one of these blocks.
    pub(crate) fn must_be_on_host_or(&self, blocks: &[Option<BlockId>]) -> Result<(), Error> {
        if self.container().is_none() || blocks.contains(&self.block_id()) { Ok(()) } else { Err(refusal()) }
    }
}

impl Runtime {
    pub(crate) async fn confine<C: Command>(&self, caller: &Caller, command: &C) -> Result<(), Error> {
        let Some(own) = caller.container().filter(|_| !ANYWHERE.contains(&C::METHOD)) else { return Ok(()) };
        let params =
            serde_json::to_value(command).ok().filter(|_| WITHIN.contains(&C::METHOD)).ok_or_else(refusal)?;
        // Only a whole id means the same block when the handler looks it up again.
        let id = params["blockid"].as_str().filter(|id| id.parse::<BlockId>().is_ok()).ok_or_else(refusal)?;
        let block = self.resolve(id.to_owned()).await.map_err(|_| refusal())?;
        if block.record().container == Some(own) && block.id.to_string() == id {
            Ok(())
        } else {
            Err(refusal())
        }
    }
}

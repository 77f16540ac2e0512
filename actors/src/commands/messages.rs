//! Sending messages, and following them.

use troupe_protocol::command::{AgentInput, GetMessage, SendMessage};
use troupe_protocol::{Address, BlockId, Error, ErrorCode, Receipt, RequestId, limits};

use super::Run;
use crate::block::BlockHandle;
use crate::messaging::{Submit, Track};
use crate::{Caller, Runtime};

impl Run for SendMessage {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Receipt, Error> {
        check_text(&self.message)?;
        let own_turn = self.own_turn.unwrap_or(false);
        let target = match Address::parse(&self.address) {
            Address::Block(target) => Some(check_target(&runtime.resolve(target).await?, caller, own_turn)?),
            Address::Attention => None,
            Address::Other(address) if runtime.root.find(&address).is_some() => {
                let message = format!("{address} takes no messages; blocks, agents and `attention` do");
                return Err(Error::new(ErrorCode::Unsupported, message));
            }
            Address::Other(address) => {
                let message = format!("nothing has the address {address:?}; an agent's is agent:NAME");
                return Err(Error::not_found(message));
            }
        };
        let submit = Submit {
            id: self.request_id.unwrap_or_else(RequestId::random),
            from: caller.sender(),
            target,
            body: self.message.into(),
            priority: self.priority.unwrap_or_default(),
            tier: self.tier.unwrap_or_default(),
            own_turn,
        };
        runtime.services.messaging.insist(submit).await?
    }
}

pub(super) fn check_text(text: &str) -> Result<(), Error> {
    if text.len() > limits::MESSAGE_BYTES {
        return Err(Error::message_too_large());
    }
    if text.trim().is_empty() { Err(Error::invalid("the text is empty")) } else { Ok(()) }
}

fn check_target(block: &BlockHandle, caller: &Caller, own_turn: bool) -> Result<BlockId, Error> {
    if own_turn && caller.block_id() == Some(block.id) {
        return Err(Error::invalid("a block cannot ask itself: it would wait for its own answer"));
    }
    block.node()?;
    if block.terminal().is_ok() {
        if own_turn {
            let message = format!(
                "{} is a terminal, which gives no answers; use `troupe send` or `type`",
                block.label()
            );
            return Err(Error::new(ErrorCode::Unsupported, message));
        }
        caller.must_control(block)?;
        if caller.agent_in_drawer(block).is_some() {
            return Err(Error::new(
                ErrorCode::Forbidden,
                "an agent types into a drawer, and sends it no messages",
            ));
        }
    }
    Ok(block.id)
}

impl Run for AgentInput {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Receipt, Error> {
        let Self { blockid, message, request_id } = self;
        let address = Address::Block(blockid).to_string();
        SendMessage { address, message, request_id, ..Default::default() }.run(runtime, caller).await
    }
}

impl Run for GetMessage {
    async fn run(self, runtime: &Runtime, _: &Caller) -> Result<Receipt, Error> {
        runtime.services.messaging.insist(Track(self.request_id, self.wait)).await?
    }
}

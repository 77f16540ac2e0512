//! Sending messages, and following them.

use std::time::Duration;

use futures_util::future::join_all;
use troupe_protocol::command::*;
use troupe_protocol::{
    Address, AuditKind, BlockState, Broadcasted, Error, ErrorCode, Inbox, MessageState, Name, Pending,
    Receipt, RequestId, Sender, limits,
};

use super::attention::{checked_url, options_of};
use super::reading::within;
use super::{Run, blocking};
use crate::block::BlockHandle;
use crate::messaging::{
    Cancel, Collect, Forward, List, Look, Progress, Refused, Report, Submit, Terms, Track, audit,
};
use crate::{Caller, Runtime, registry};

impl Run for SendMessage {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Receipt, Error> {
        runtime.send(caller, self, Terms::default()).await
    }
}

impl Runtime {
    /// The block that gets messages for `target`; and the identity that they follow, if `target` is one.
    pub(super) async fn locate(&self, target: String) -> Result<(BlockHandle, Option<Name>), Error> {
        self.services.registry.insist(registry::Locate(target)).await?
    }

    async fn send(&self, caller: &Caller, message: SendMessage, terms: Terms) -> Result<Receipt, Error> {
        check_text(&message.message)?;
        let terms = Terms {
            to: message.address.split_once(':').map_or(&*message.address, |(_, name)| name).to_owned(),
            priority: message.priority.unwrap_or_default(),
            tier: message.tier.unwrap_or_default(),
            own_turn: message.own_turn.unwrap_or(false),
            by_agent: caller.agent().is_some(),
            options: options_of(message.options)?,
            url: message.url.map(checked_url).transpose()?,
            ..terms
        };
        let id = message.request_id.unwrap_or_else(RequestId::random);
        let mut submit =
            Submit { id, from: caller.sender(), target: None, body: message.message.into(), terms };
        let addressed = async {
            submit.from = caller.sender_as(message.source_agent, submit.terms.by_agent)?;
            self.address(caller, &message.address, &mut submit).await
        };
        match addressed.await {
            Ok(()) => self.services.messaging.insist(submit).await?,
            Err(error) => self.services.messaging.ask(Refused(submit, error)).await?,
        }
    }

    /// Fills in whom `submit` is for, or says why they cannot be sent it.
    async fn address(&self, caller: &Caller, address: &str, submit: &mut Submit) -> Result<(), Error> {
        let (block, identity) = match Address::parse(address) {
            Address::Attention => return Ok(()),
            Address::Block(target) => match self.locate(self.without_own_node(&target).to_owned()).await {
                Err(absent) if absent.code == ErrorCode::NotFound => {
                    let agent = self.find_elsewhere(&target, absent).await?;
                    submit.target = Some(agent.block_id);
                    submit.terms.to = agent.label();
                    submit.terms.for_agent = true;
                    submit.terms.node = agent.node;
                    return Ok(());
                }
                found => found?,
            },
            Address::Other(address) if self.root.find(&address).is_some() => {
                let message = format!("{address} takes no messages; blocks, agents and `attention` do");
                return Err(Error::new(ErrorCode::Unsupported, message));
            }
            Address::Other(address) => {
                return Err(Error::not_found(format!(
                    "nothing has the address {address:?}; an agent's is agent:NAME"
                )));
            }
        };
        submit.target = Some(block.id);
        let terms = &mut submit.terms;
        terms.to = block.label();
        terms.identity = identity;
        terms.for_agent = block.has_agent();
        terms.to_container = block.is_contained();
        let refusal = |code, why: &str| Err(Error::new(code, format!("{} {why}", block.label())));
        if !terms.options.is_empty() || terms.url.is_some() {
            return Err(Error::invalid("only a message to `attention` has options or a url"));
        } else if terms.own_turn && caller.block_id() == Some(block.id) {
            return Err(Error::invalid("a block cannot ask itself: it would wait for its own answer"));
        } else if terms.for_agent {
            return Ok(());
        }
        // A block that runs nothing has no actor.
        block.node()?;
        if terms.own_turn {
            refusal(
                ErrorCode::Unsupported,
                "is a terminal, which gives no answers; use `troupe send` or `type`",
            )
        } else if block.is_remote() {
            refusal(
                ErrorCode::Unsupported,
                "is on another host, where troupe cannot see what would read the message; use `troupe type`",
            )
        } else if caller.container().is_some() && !block.is_contained() {
            refusal(
                ErrorCode::Forbidden,
                "is a terminal on the host, which takes no messages from a container",
            )
        } else if terms.by_agent && block.record().drawer_of.is_some() {
            refusal(ErrorCode::Forbidden, "is a drawer: an agent types into it, and sends it no messages")
        } else if terms.by_agent && !block.hears_from(caller.block_id()) {
            refusal(
                ErrorCode::Forbidden,
                "is a terminal that has not opted in to messages from agents; ask the person",
            )
        } else {
            Ok(())
        }
    }
}

pub(crate) fn check_text(text: &str) -> Result<(), Error> {
    if text.len() > limits::MESSAGE_BYTES {
        return Err(Error::message_too_large());
    }
    if text.trim().is_empty() { Err(Error::invalid("the text is empty")) } else { Ok(()) }
}

impl Run for AgentInput {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Receipt, Error> {
        let Self { blockid, message, request_id } = self;
        let address = Address::Block(blockid).to_string();
        SendMessage { address, message, request_id, ..Default::default() }.run(runtime, caller).await
    }
}

impl Run for Broadcast {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Vec<Broadcasted>, Error> {
        check_text(&self.message)?;
        let mut blocks = runtime.blocks_of(self.tab).await?;
        blocks.retain(|block| {
            block.has_agent() && block.presence() != BlockState::Exited && Some(block.id) != caller.block_id()
        });
        if blocks.is_empty() {
            return Err(Error::not_found("there is no agent to send it to; `troupe agents` lists them"));
        }
        let (id, text) = (&self.request_id.unwrap_or_else(RequestId::random), &self.message);
        let send = async |block: &BlockHandle| {
            let message = SendMessage {
                address: Address::of_block(block.id).to_string(),
                message: text.clone(),
                request_id: Some(format!("{id}:{}", block.id.short()).parse()?),
                priority: self.priority,
                tier: self.tier,
                ..SendMessage::default()
            };
            runtime.send(caller, message, Terms { is_broadcast: true, ..Terms::default() }).await
        };
        let sent = join_all(blocks.iter().map(send)).await.into_iter().zip(&blocks);
        Ok(sent
            .map(|(sent, block)| Broadcasted {
                to: block.label(),
                error: sent.clone().err(),
                receipt: sent.ok(),
            })
            .collect())
    }
}

impl Run for ReplyTo {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Receipt, Error> {
        check_text(&self.message)?;
        let (Self { request_id: id, message, reply_id }, messaging) = (self, &runtime.services.messaging);
        let header = messaging.insist(Look(id.clone())).await??;
        let receipt = header.receipt;
        let Some(target) = receipt.block_id else {
            return Err(Error::invalid(
                "that message is for the person, who answers it with `troupe answer`",
            ));
        };
        caller.must_be(target, "reply to another's message")?;
        if header.terms.own_turn && receipt.answer.as_ref() == Some(&message) {
            return Ok(receipt);
        } else if !header.attempted {
            return Err(Error::new(ErrorCode::Conflict, "that message has not been delivered"));
        } else if header.terms.own_turn && !header.finished {
            messaging.insist(Report(id.clone(), Progress::Answered(message))).await??;
            return GetMessage { request_id: id, wait: None }.run(runtime, caller).await;
        }
        let address = match receipt.from {
            Sender::Block { blockid, .. } => Address::of_block(blockid),
            Sender::Declared { name } => Address::Block(name.to_string()),
            Sender::Operator => Address::Attention,
            Sender::Remote { node, blockid: Some(blockid), .. } => {
                Address::Block(format!("{blockid}@{node}"))
            }
            Sender::Remote { node, .. } => {
                return Err(Error::invalid(format!(
                    "that came from a person or a script on {node}, who reads your turn's answer"
                )));
            }
            Sender::System => return Err(Error::invalid("that is a note from troupe, which takes no reply")),
        };
        // The person may have written from a shell of theirs, or under a script's name.
        let is_deaf = async |target: &String| {
            !runtime.locate(target.clone()).await.is_ok_and(|(block, _)| block.hears_from(caller.block_id()))
        };
        let address = match &address {
            Address::Block(target)
                if !target.contains('@')
                    && !header.terms.by_agent
                    && header.terms.reply_to.is_none()
                    && is_deaf(target).await =>
            {
                Address::Attention
            }
            _ => address,
        };
        let reply = SendMessage {
            address: address.to_string(),
            message,
            request_id: reply_id,
            ..SendMessage::default()
        };
        runtime.send(caller, reply, Terms { reply_to: Some(id), ..Terms::default() }).await
    }
}

impl Run for GetMessage {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Receipt, Error> {
        if caller.container().is_some() {
            let receipt = runtime.services.messaging.insist(Look(self.request_id.clone())).await??.receipt;
            caller.must_be_on_host_or(&[receipt.block_id, receipt.from.block()])?;
        }
        let waits_for_turn = self.wait >= Some(MessageState::Delivered);
        // An outside program may well answer while it waits.
        let holds_turn = caller
            .block()
            .is_some_and(|block| waits_for_turn && block.has_agent() && !block.record().is_inbox());
        let track = Track {
            id: self.request_id,
            wanted: self.wait,
            by: caller.agent().map(|agent| agent.id),
            holds_turn,
        };
        runtime.services.messaging.insist(track).await?
    }
}

impl Run for ListMessages {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Vec<Pending>, Error> {
        let to = match self.target {
            None => None,
            Some(target) if Address::parse(&target) == Address::Attention => Some(None),
            Some(target) => Some(Some(runtime.locate(target).await?.0.id)),
        };
        let mut also = Vec::new();
        if let Some(count) = self.recent {
            let (count, store) =
                (within("recent", count, limits::RECENT_MESSAGES)?, runtime.services.store.clone());
            let deliveries = ListAudit { kind: Some(AuditKind::Delivery), ..ListAudit::default() };
            let rows = blocking(move || audit::read(&store, &deliveries, count)).await??;
            also.extend(rows.into_iter().filter_map(|row| row.request_id));
        }
        Ok(runtime
            .services
            .messaging
            .insist(List { to, involve: caller.agent().map(|agent| agent.id), also })
            .await?)
    }
}

impl Runtime {
    async fn check_sender(&self, caller: &Caller, id: &RequestId, to: &str) -> Result<(), Error> {
        match self.services.messaging.insist(Look(id.clone())).await??.receipt.from.block() {
            Some(sender) => caller.must_be(sender, to),
            None => caller.must_be_operator(to),
        }
    }
}

impl Run for CancelMessage {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Receipt, Error> {
        runtime.check_sender(caller, &self.request_id, "cancel another's message").await?;
        let by = caller.agent().map_or(Sender::Operator, |_| caller.sender());
        runtime.services.messaging.insist(Cancel(self.request_id, by)).await?
    }
}

impl Run for ForwardAnswer {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Receipt, Error> {
        runtime.check_sender(caller, &self.request_id, "redirect the answer to another's message").await?;
        if !caller.block().is_some_and(|block| block.has_agent()) {
            return Err(Error::new(ErrorCode::Unsupported, "only an agent can be sent an answer"));
        }
        runtime.services.messaging.insist(Forward(self.request_id)).await?
    }
}

impl Run for CollectMessages {
    async fn run(self, runtime: &Runtime, caller: &Caller) -> Result<Inbox, Error> {
        let block = match self.target {
            Some(target) => runtime.locate(target).await?.0,
            None => caller
                .block()
                .cloned()
                .ok_or_else(|| Error::invalid("name the inbox; `troupe register` makes one"))?,
        };
        let is_outside = block.record().is_inbox();
        caller.must_be(block.id, "collect another's messages")?;
        if !is_outside && caller.block_id() != Some(block.id) {
            return Err(Error::new(
                ErrorCode::Unsupported,
                format!("{} is no inbox; `troupe messages` lists what waits for it", block.label()),
            ));
        }
        let wait = Duration::try_from_secs_f64(self.wait.unwrap_or(0.0))
            .ok()
            .filter(|wait| wait.as_secs() <= limits::INBOX_WAIT_SECONDS);
        let wait = wait.ok_or_else(|| {
            Error::invalid(format!("wait must be from 0 to {} seconds", limits::INBOX_WAIT_SECONDS))
        })?;
        let most = self.limit.unwrap_or(usize::MAX).min(limits::INBOX_MESSAGES);
        let collect = |waits| {
            runtime.services.messaging.insist(Collect {
                block: block.id,
                is_outside,
                after: self.after.unwrap_or(0),
                most,
                waits,
            })
        };
        block.touch();
        let mut first = std::pin::pin!(collect(!wait.is_zero()));
        tokio::select! {
            biased;
            () = block.closed() => Err(block.is_closing()),
            inbox = &mut first => inbox?,
            // This ends the first, which may have been given something meanwhile.
            () = tokio::time::sleep(wait), if !wait.is_zero() => {
                let (last, first) = (collect(false), first.await??);
                if first.messages.is_empty() { last.await? } else { Ok(first) }
            }
        }
    }
}

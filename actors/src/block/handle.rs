//! A block as the rest of the tree holds it.

use std::ops::Deref;
use std::sync::Arc;

use actix::{Handler, Message};
use futures_util::future::Either;
use troupe_protocol::{Address, BlockState, Error, ErrorCode};

use super::agent::{self, Agent};
use super::terminal::{self, Terminal};
use super::{BlockCore, CheckMail, Record};
use crate::kernel::{Escalation, MailError, Mailbox, Node};
use crate::runtime::Services;

#[derive(Clone)]
pub(crate) enum Controller {
    Terminal(Mailbox<Terminal>),
    Agent(Mailbox<Agent>),
}

#[derive(Clone)]
pub(crate) struct BlockHandle {
    core: Arc<BlockCore>,
    pub controller: Controller,
}

impl BlockHandle {
    /// Starts the block's actor. A new block waits to be resynced; a stored one recovers by itself.
    pub fn start(services: &Arc<Services>, record: Record, is_new: bool) -> Self {
        let (is_agent, address) = (record.controller.is_agent(), Address::of_block(record.id));
        let core = Arc::new(BlockCore::new(services, record));
        // The process is left running, and a restart of the actor takes it back.
        let failed = core.clone();
        let escalate: Escalation = Arc::new(move |why| {
            failed.update_status(|status| (status.state, status.reason) = (BlockState::Unknown, Some(why)));
        });
        let (parent, threads) = (services.registry.node(), &services.threads);
        let controller = if is_agent {
            let (mailbox, inbox) = Mailbox::new(parent, address);
            inbox.start(&threads.control, agent::State::new(core.clone()), escalate);
            Controller::Agent(mailbox)
        } else {
            let (mailbox, inbox) = Mailbox::new(parent, address);
            inbox.start(&threads.terminals, terminal::State::new(core.clone(), is_new), escalate);
            Controller::Terminal(mailbox)
        };
        Self { core, controller }
    }

    pub fn node(&self) -> &Arc<Node> {
        match &self.controller {
            Controller::Terminal(mailbox) => mailbox.node(),
            Controller::Agent(mailbox) => mailbox.node(),
        }
    }

    /// For the messages that both kinds of block take, all of which are safe to repeat.
    pub fn insist<M>(&self, message: M) -> impl Future<Output = Result<M::Result, MailError>> + use<M>
    where
        M: Message<Result: Send> + Clone + Send + 'static,
        Terminal: Handler<M>,
        Agent: Handler<M>,
    {
        match &self.controller {
            Controller::Terminal(mailbox) => Either::Left(mailbox.insist(message)),
            Controller::Agent(mailbox) => Either::Right(mailbox.insist(message)),
        }
    }

    pub fn check_mail(&self) -> impl Future<Output = Result<(), MailError>> + use<> {
        self.insist(CheckMail)
    }

    pub fn terminal(&self) -> Result<&Mailbox<Terminal>, Error> {
        match &self.controller {
            Controller::Terminal(mailbox) => Ok(mailbox),
            Controller::Agent(_) => {
                let message = format!(
                    "{} is an agent with no terminal; use `troupe ask`, `send` or `read`",
                    self.label()
                );
                Err(Error::new(ErrorCode::Unsupported, message))
            }
        }
    }

    pub fn agent(&self) -> Result<&Mailbox<Agent>, Error> {
        match &self.controller {
            Controller::Agent(mailbox) => Ok(mailbox),
            Controller::Terminal(_) => {
                let message =
                    format!("{} is a terminal, not an agent; use `troupe type` or `read`", self.label());
                Err(Error::new(ErrorCode::Unsupported, message))
            }
        }
    }
}

impl Deref for BlockHandle {
    type Target = BlockCore;

    fn deref(&self) -> &BlockCore {
        &self.core
    }
}

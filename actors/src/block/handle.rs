//! A block as the rest of the tree holds it.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use actix::{Handler, Message};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use troupe_protocol::{ActorState, Address, BlockState, Error, ErrorCode};

use super::agent::{self, Agent};
use super::terminal::{self, Terminal};
use super::{BlockCore, CheckMail, Record, Resync};
use crate::kernel::{Escalation, MailError, Mailbox, Node};
use crate::runtime::Services;

const RETRY_FAILED: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) enum Controller {
    Terminal(Mailbox<Terminal>),
    Agent(Mailbox<Agent>),
    /// The block only shows a URL, or is an inbox, and has no actor.
    None,
}

#[derive(Clone)]
pub(crate) struct BlockHandle {
    core: Arc<BlockCore>,
    pub controller: Controller,
}

impl BlockHandle {
    /// Starts the block's actor. A new block waits to be resynced; a stored one recovers by itself.
    pub fn start(services: &Arc<Services>, record: Record, is_new: bool) -> Self {
        Self::start_actor(Arc::new(BlockCore::new(services, record)), is_new)
    }

    /// For a block whose controller has changed, and whose old actor has stopped.
    pub fn with_new_actor(&self) -> Self {
        self.reset_status();
        Self::start_actor(self.core.clone(), true)
    }

    fn start_actor(core: Arc<BlockCore>, is_new: bool) -> Self {
        // The process is left running, and the actor is tried again in a while: a disk may have room by then.
        let failed = core.clone();
        let escalate: Escalation = Arc::new(move |why| {
            failed.update_status(|status| (status.state, status.reason) = (BlockState::Unknown, Some(why)));
            let node = failed.services.registry.node().find(&Address::of_block(failed.id).to_string());
            actix::spawn(async move {
                tokio::time::sleep(RETRY_FAILED).await;
                if let Some(node) = node.filter(|node| node.describe().state == ActorState::Failed) {
                    node.restart().await;
                }
            });
        });
        let (parent, threads, address) =
            (core.services.registry.node(), &core.services.threads, Address::of_block(core.id));
        let controller = match core.record().controller {
            None => Controller::None,
            Some(controller) if controller.is_agent() => {
                let (mailbox, inbox) = Mailbox::new(parent, address);
                inbox.start(&threads.control, agent::State::new(core.clone()), escalate);
                Controller::Agent(mailbox)
            }
            Some(_) => {
                let (mailbox, inbox) = Mailbox::new(parent, address);
                inbox.start(&threads.terminals, terminal::State::new(core.clone(), is_new), escalate);
                Controller::Terminal(mailbox)
            }
        };
        Self { core, controller }
    }

    pub fn node(&self) -> Result<&Arc<Node>, Error> {
        match &self.controller {
            Controller::Terminal(mailbox) => Ok(mailbox.node()),
            Controller::Agent(mailbox) => Ok(mailbox.node()),
            Controller::None => Err(self.runs_nothing()),
        }
    }

    pub async fn stop_actor(&self) {
        if let Ok(node) = self.node() {
            node.stop().await;
        }
    }

    /// For the messages that both kinds of actor take, all of which are safe to repeat.
    pub fn insist<M>(&self, message: M) -> BoxFuture<'static, Result<M::Result, Error>>
    where
        M: Message<Result: Send> + Clone + Send + 'static,
        Terminal: Handler<M>,
        Agent: Handler<M>,
    {
        let gone = self.is_closing();
        let explain = |reply: Result<M::Result, MailError>| {
            reply.map_err(|error| if let MailError::Stopped(_) = error { gone } else { error.into() })
        };
        match &self.controller {
            Controller::Terminal(mailbox) => mailbox.insist(message).map(explain).boxed(),
            Controller::Agent(mailbox) => mailbox.insist(message).map(explain).boxed(),
            Controller::None => ready(Err(self.runs_nothing())).boxed(),
        }
    }

    pub fn check_mail(&self) -> BoxFuture<'static, Result<(), Error>> {
        self.insist(CheckMail)
    }

    /// Also revives an actor that has failed.
    pub async fn resync(&self, resync: Resync) -> Result<(), Error> {
        let Ok(node) = self.node() else { return Ok(()) };
        for node in self.container.iter().map(|container| container.mailbox.node()).chain([node]) {
            if node.describe().state == ActorState::Failed {
                node.restart().await;
            }
        }
        self.insist(resync).await?
    }

    pub fn terminal(&self) -> Result<&Mailbox<Terminal>, Error> {
        match &self.controller {
            Controller::Terminal(mailbox) => Ok(mailbox),
            Controller::Agent(_) => {
                Err(self.unsupported("is an agent with no terminal; use `troupe ask`, `send` or `read`"))
            }
            Controller::None => Err(self.runs_nothing()),
        }
    }

    pub fn agent(&self) -> Result<&Mailbox<Agent>, Error> {
        match &self.controller {
            Controller::Agent(mailbox) => Ok(mailbox),
            Controller::Terminal(_) => {
                Err(self.unsupported("is a terminal, not an agent; use `troupe type` or `read`"))
            }
            Controller::None => Err(self.runs_nothing()),
        }
    }

    /// With or without its own interface.
    pub fn must_be_agent(&self) -> Result<(), Error> {
        if self.record().tui().is_some() { Ok(()) } else { self.agent().map(drop) }
    }

    fn runs_nothing(&self) -> Error {
        self.unsupported(match self.record().is_inbox() {
            true => "is an outside program, which collects its own messages",
            false => "runs nothing; it only shows a URL in the page",
        })
    }

    fn unsupported(&self, why: &str) -> Error {
        Error::new(ErrorCode::Unsupported, format!("{} {why}", self.label()))
    }
}

impl Deref for BlockHandle {
    type Target = BlockCore;

    fn deref(&self) -> &BlockCore {
        &self.core
    }
}

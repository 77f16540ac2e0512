//! What a proved caller may do.

use std::sync::Arc;

use troupe_protocol::{BlockId, Browser, Error, ErrorCode, Name, Sender};

use crate::block::BlockHandle;
use crate::block::terminal::Typist;
use crate::process::Process;
use crate::runtime::Services;

/// Only [`crate::Runtime::authenticate`] makes one.
#[derive(Clone)]
pub struct Caller(Who);

#[derive(Clone)]
enum Who {
    Operator,
    /// It speaks for the operator.
    Browser(Arc<Browser>, Arc<Services>),
    Block(BlockHandle),
}

impl Caller {
    pub(super) fn operator() -> Self {
        Self(Who::Operator)
    }

    pub(super) fn of_browser(browser: Browser, services: &Arc<Services>) -> Self {
        Self(Who::Browser(browser.into(), services.clone()))
    }

    pub(super) fn of_block(block: BlockHandle) -> Self {
        Self(Who::Block(block))
    }

    pub(crate) fn block_id(&self) -> Option<BlockId> {
        self.block().map(|block| block.id)
    }

    pub(crate) fn block(&self) -> Option<&BlockHandle> {
        if let Who::Block(block) = &self.0 { Some(block) } else { None }
    }

    pub(crate) fn browser(&self) -> Option<&Browser> {
        if let Who::Browser(browser, _) = &self.0 { Some(browser) } else { None }
    }

    /// Only the operator may go by a name that is not proved.
    pub(crate) fn sender_as(&self, name: Option<Name>, is_agent: bool) -> Result<Sender, Error> {
        match (name, self.block()) {
            (None, _) => Ok(self.sender()),
            (Some(name), Some(block)) if block.record().is_called(&name) => Ok(self.sender()),
            (Some(name), _) if is_agent => {
                Err(Error::new(ErrorCode::Forbidden, format!("an agent may not send as {name}")))
            }
            (Some(name), _) if name.is("operator") || name.is("troupe") => {
                Err(Error::invalid(format!("the name {name} is not for scripts; choose another")))
            }
            (Some(name), _) => Ok(Sender::Declared { name }),
        }
    }

    pub(crate) fn sender(&self) -> Sender {
        match self.block() {
            None => Sender::Operator,
            Some(block) => Sender::Block {
                blockid: block.id,
                name: block.record().name.clone(),
                in_container: block.is_contained(),
            },
        }
    }

    /// The calling block, unless it speaks for the operator. A terminal that the operator opened does,
    /// except while an agent runs in it.
    pub(crate) fn agent(&self) -> Option<&BlockHandle> {
        self.block().filter(|block| {
            let (status, agents) = (block.status(), &block.services.settings.agent_programs);
            let hosts_agent = |pid| Process(pid).family().iter().any(|process| process.runs_any_of(agents));
            block.has_agent()
                || block.is_contained()
                || block.record().agent().is_some()
                || status.shellprocpid.is_some_and(hosts_agent)
        })
    }

    /// [`Caller::agent`], if `block` is a drawer: what an agent types there follows its permission policy.
    pub(crate) fn agent_in_drawer(&self, block: &BlockHandle) -> Option<&BlockHandle> {
        block.record().drawer_of.and_then(|_| self.agent())
    }

    pub(crate) fn typist(&self) -> Typist {
        self.agent().map_or(Typist::Person, |agent| Typist::Agent(agent.id))
    }

    /// `to` completes the refusal "an agent may not …".
    pub(crate) fn must_be_operator(&self, to: &str) -> Result<(), Error> {
        self.agent().map_or(Ok(()), |_| {
            Err(Error::new(ErrorCode::Forbidden, format!("an agent may not {to}; ask the person")))
        })
    }

    /// The caller is that block, or the operator.
    pub(crate) fn must_be(&self, block: BlockId, to: &str) -> Result<(), Error> {
        if self.block_id() == Some(block) { Ok(()) } else { self.must_be_operator(to) }
    }

    pub(crate) fn must_control(&self, block: &BlockHandle) -> Result<(), Error> {
        const TO: &str = "control a block that it did not open";
        block.record().agent().map_or_else(|| self.must_be_operator(TO), |owner| self.must_be(owner, TO))
    }

    /// Ends when the caller's token dies, which the operator's never does.
    pub async fn revoked(&self) {
        match &self.0 {
            Who::Block(block) => block.closed().await,
            Who::Browser(browser, services) => {
                let is_gone = |(): &()| {
                    services.store.get(super::BROWSERS, &browser.id).is_ok_and(|found| found.is_none())
                };
                drop(services.revocations.subscribe().wait_for(is_gone).await);
            }
            Who::Operator => std::future::pending().await,
        }
    }
}

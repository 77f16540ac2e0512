//! What a proved caller may do.

use troupe_protocol::{BlockId, Error, ErrorCode, Sender};

use crate::block::BlockHandle;
use crate::process::Process;

/// The operator, or a block. Only [`crate::Runtime::authenticate`] makes one.
#[derive(Clone)]
pub struct Caller(Option<BlockHandle>);

impl Caller {
    pub(super) fn operator() -> Self {
        Self(None)
    }

    pub(super) fn block(block: BlockHandle) -> Self {
        Self(Some(block))
    }

    pub(crate) fn block_id(&self) -> Option<BlockId> {
        self.0.as_ref().map(|block| block.id)
    }

    pub(crate) fn sender(&self) -> Sender {
        match &self.0 {
            None => Sender::Operator,
            Some(block) => Sender::Block { blockid: block.id, name: block.record().name.clone() },
        }
    }

    /// A terminal that the operator opened speaks for the operator, except while an agent runs in it.
    pub(crate) fn has_operator_rights(&self) -> bool {
        let Some(block) = &self.0 else { return true };
        let (record, status) = (block.record(), block.status());
        let agents = &block.services.settings.agent_programs;
        let hosts_agent = |pid| Process(pid).family().iter().any(|process| process.runs_any_of(agents));
        !status.is_agent_pane
            && record.opened_by_agent.is_none()
            && !status.shellprocpid.is_some_and(hosts_agent)
    }

    pub(crate) fn must_be_operator(&self, to: &str) -> Result<(), Error> {
        match self.has_operator_rights() {
            true => Ok(()),
            false => Err(Error::new(ErrorCode::Forbidden, format!("an agent may not {to}; ask the person"))),
        }
    }

    pub(crate) fn must_control(&self, block: &BlockHandle) -> Result<(), Error> {
        match block.record().opened_by_agent {
            Some(opener) if self.block_id() == Some(opener) => Ok(()),
            _ => self.must_be_operator("control a block that it did not open"),
        }
    }

    /// Ends when the caller's token dies, which the operator's never does.
    pub async fn revoked(&self) {
        match &self.0 {
            Some(block) => block.closed().await,
            None => std::future::pending().await,
        }
    }
}

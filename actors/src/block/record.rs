//! What is stored of a block.

use serde::{Deserialize, Serialize};
use troupe_protocol::{BlockId, BlockState, ControllerStatus, Meta, Name, TabId, TermSize, meta};

use crate::process::environment::Environment;
use crate::store::Table;

pub(crate) const RECORDS: Table<Record> = Table::new("block");

/// The opener's environment. It is read only to start the block's program.
pub(crate) const ENVIRONMENTS: Table<Environment> = Table::new("block-environment");

/// What a block was opened as. Only the registry changes it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub id: BlockId,
    /// Orders blocks by age.
    pub rank: u64,
    /// The controller that it runs under. Its meta may name another, until the next resync.
    pub controller: Option<meta::Controller>,
    pub name: Option<Name>,
    /// The first name that it had. Messages reach it by this after a rename.
    #[serde(default)]
    pub first_name: Option<Name>,
    #[serde(default)]
    pub registration: Option<super::Registration>,
    /// Grows with each registration and each forced restart.
    #[serde(default)]
    pub nonce: u64,
    /// The block whose container it runs in: itself, or its agent. Its token's rights hang on this, so it never changes.
    #[serde(default)]
    pub container: Option<BlockId>,
    pub meta: Meta,
    pub first_size: TermSize,
    pub secret: String,
    /// The agent that opened it. Such a block has an agent's rights, and that agent controls it.
    pub opened_by_agent: Option<BlockId>,
    /// The agent whose drawer it is, which has the same effect on its rights.
    pub drawer_of: Option<BlockId>,
    pub tab: Option<TabId>,
    /// A close has begun, which the next server finishes if this one cannot.
    pub is_closing: bool,
    /// Its text is not to be kept when it closes.
    #[serde(default)]
    pub is_forgotten: bool,
    pub created_ms: u64,
}

impl Record {
    pub fn token(&self) -> String {
        format!("{}.{}", self.id, self.secret)
    }

    /// The agent that controls it.
    pub fn agent(&self) -> Option<BlockId> {
        self.drawer_of.or(self.opened_by_agent)
    }

    pub(super) fn first_status(&self, version: u64) -> ControllerStatus {
        let status = ControllerStatus::starting(
            self.id,
            self.controller.is_some_and(meta::Controller::is_agent),
            version,
        );
        if self.controller.is_some() {
            status
        } else {
            ControllerStatus { state: BlockState::Idle, ..status }
        }
    }
}

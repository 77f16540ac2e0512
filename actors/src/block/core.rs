//! The part of a block that anyone may read without asking its actor: its record and its status.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;
use troupe_protocol::keeper::{Child, Exit};
use troupe_protocol::{
    Address, Block, BlockId, ControllerStatus, Error, ErrorCode, Event, Meta, Name, ProcStatus, TermSize,
    meta,
};

use crate::process::environment::Environment;
use crate::runtime::Services;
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
    pub controller: meta::Controller,
    pub name: Option<Name>,
    pub meta: Meta,
    pub first_size: TermSize,
    pub secret: String,
    /// The agent that opened it. Such a block has an agent's rights, and that agent controls it.
    pub opened_by_agent: Option<BlockId>,
    pub created_ms: u64,
}

impl Record {
    pub fn token(&self) -> String {
        format!("{}.{}", self.id, self.secret)
    }

    /// Its meta, with no environment values in it.
    fn shown_meta(&self) -> Meta {
        let mut shown = self.meta.clone();
        match shown.get_mut(meta::CMD_ENV) {
            Some(Value::Object(env)) => {
                env.values_mut().filter(|v| !v.is_null()).for_each(|v| *v = meta::HIDDEN.into())
            }
            Some(other) => *other = meta::HIDDEN.into(),
            None => {}
        }
        shown
    }
}

pub(crate) struct BlockCore {
    pub id: BlockId,
    pub services: Arc<Services>,
    record: watch::Sender<Arc<Record>>,
    status: watch::Sender<ControllerStatus>,
    closed: watch::Sender<bool>,
}

impl BlockCore {
    pub fn new(services: &Arc<Services>, record: Record) -> Self {
        let status =
            ControllerStatus::starting(record.id, record.controller.is_agent(), services.store.epoch());
        Self {
            id: record.id,
            services: services.clone(),
            record: watch::Sender::new(Arc::new(record)),
            status: watch::Sender::new(status),
            closed: watch::Sender::new(false),
        }
    }

    /// The folder for the block's files.
    pub fn dir(&self) -> PathBuf {
        self.services.settings.data_dir.join("blocks").join(self.id.to_string())
    }

    pub fn record(&self) -> Arc<Record> {
        self.record.borrow().clone()
    }

    /// How an error names it.
    pub fn label(&self) -> String {
        self.record().name.as_ref().map_or_else(|| self.id.short(), Name::to_string)
    }

    pub fn already_exited(&self) -> Error {
        Error::new(ErrorCode::AlreadyExited, format!("{} has exited", self.label()))
    }

    pub fn set_record(&self, record: Record) {
        self.record.send_replace(Arc::new(record));
        self.announce();
    }

    pub fn announce(&self) {
        self.services.bus.publish(Event::BlockChanged(Box::new(self.describe())));
    }

    pub fn status(&self) -> ControllerStatus {
        self.status.borrow().clone()
    }

    pub fn watch_status(&self) -> watch::Receiver<ControllerStatus> {
        self.status.subscribe()
    }

    /// Announces the status under a new version, if `change` changes it.
    pub fn update_status(&self, change: impl FnOnce(&mut ControllerStatus)) {
        self.status.send_if_modified(|status| {
            let before = status.clone();
            change(status);
            let changed = *status != before;
            if changed {
                status.version += 1;
                self.services.bus.publish(Event::ControllerStatus(status.clone()));
            }
            changed
        });
    }

    pub fn describe(&self) -> Block {
        let (record, status) = (self.record(), self.status());
        Block {
            blockid: self.id,
            address: Address::of_block(self.id).to_string(),
            name: record.name.clone(),
            meta: record.shown_meta(),
            state: status.state,
            status,
            created_ms: record.created_ms,
        }
    }

    pub fn mark_closed(&self) {
        self.closed.send_replace(true);
        self.services.bus.publish(Event::BlockClosed { blockid: self.id });
    }

    pub async fn closed(&self) {
        drop(self.closed.subscribe().wait_for(|closed| *closed).await);
    }
}

/// A block's latest process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Life {
    #[default]
    NotStarted,
    Running(Child),
    Exited(Child, Exit),
    /// It went with the keeper or with a stop, and nobody saw how.
    Lost,
}

impl Life {
    pub fn running(self) -> Option<Child> {
        if let Self::Running(child) = self { Some(child) } else { None }
    }

    /// Whether this is the end of `child`, which the keeper may not have been told to forget yet.
    pub fn is_exit_of(self, child: Child) -> bool {
        matches!(self, Self::Exited(exited, _) if exited == child)
    }

    pub fn show(self, status: &mut ControllerStatus) {
        let (proc, child, exit) = match self {
            Self::NotStarted => (ProcStatus::Init, None, None),
            Self::Running(child) => (ProcStatus::Running, Some(child), None),
            Self::Exited(child, exit) => (ProcStatus::Done, Some(child), Some(exit)),
            Self::Lost => (ProcStatus::Done, None, None),
        };
        status.shellprocstatus = proc;
        status.shellprocpid = self.running().map(|child| child.pid);
        status.spawn_ts_ms = child.map(|child| child.spawn_ms);
        status.shellprocexitcode = exit.map(Exit::code);
        status.shellprocsignal = exit.and_then(Exit::signal);
    }
}

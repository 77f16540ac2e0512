//! The part of a block that anyone may read without asking its actor: its record and its status.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use troupe_protocol::keeper::{Child, Exit};
use troupe_protocol::{
    Address, Block, BlockId, BlockState, CallKey, Closed, ControllerStatus, Event, Name, ProcStatus, meta,
};

use super::Record;
use super::facts::Facts;
use crate::container::ContainerHandle;
use crate::process::Process;
use crate::runtime::Services;

/// Exists while the status has `is_unseen`, so that the next server knows.
const UNSEEN_FILE: &str = "unseen";

pub(crate) struct BlockCore {
    pub id: BlockId,
    pub services: Arc<Services>,
    /// If it has one of its own.
    pub container: Option<ContainerHandle>,
    record: watch::Sender<Arc<Record>>,
    status: watch::Sender<ControllerStatus>,
    sources: Mutex<StateSources>,
    facts: watch::Sender<Facts>,
    closed: watch::Sender<bool>,
    born: Instant,
    /// Milliseconds from `born` to its last output, input or answer from a person.
    active_ms: AtomicU64,
}

/// What the state in a block's status is made from.
struct StateSources {
    /// What its actor says that it is doing.
    own_state: BlockState,
    /// The open calls to action that make it `blocked` instead.
    calls: HashSet<CallKey>,
}

impl BlockCore {
    pub fn new(services: &Arc<Services>, record: Record) -> Self {
        let is_unseen = services.settings.block_dir(record.id).join(UNSEEN_FILE).exists();
        let status = ControllerStatus { is_unseen, ..record.first_status(services.store.epoch()) };
        Self {
            id: record.id,
            services: services.clone(),
            // One that keeps crashing refuses its mail, and says why.
            container: (record.container == Some(record.id))
                .then(|| ContainerHandle::start(services, record.id, Arc::new(drop))),
            record: watch::Sender::new(Arc::new(record)),
            sources: Mutex::new(StateSources { own_state: status.state, calls: HashSet::new() }),
            status: watch::Sender::new(status),
            facts: watch::Sender::default(),
            closed: watch::Sender::new(false),
            born: Instant::now(),
            active_ms: AtomicU64::new(0),
        }
    }

    /// The folder for the block's files.
    pub fn dir(&self) -> PathBuf {
        self.services.settings.block_dir(self.id)
    }

    pub fn record(&self) -> Arc<Record> {
        self.record.borrow().clone()
    }

    /// How an error names it.
    pub fn label(&self) -> String {
        self.record().name.as_ref().map_or_else(|| self.id.short(), Name::to_string)
    }

    pub fn set_record(&self, record: Record) {
        self.record.send_replace(Arc::new(record));
        self.services.bus.publish(Event::BlockChanged(Box::new(self.describe())));
    }

    /// A call to action of its own has opened or ended. Time spent waiting for a person is not idle.
    pub fn set_waiting(&self, key: CallKey, is_open: bool) {
        let mut sources = self.sources.lock().unwrap_or_else(PoisonError::into_inner);
        _ = if is_open { sources.calls.insert(key) } else { sources.calls.remove(&key) };
        drop(sources);
        self.touch();
        self.update_status(|_| ());
    }

    pub fn facts(&self) -> Facts {
        *self.facts.borrow()
    }

    /// Wakes only those who wait for its budget.
    pub(super) fn set_facts(&self, facts: Facts) {
        self.facts
            .send_if_modified(|old| std::mem::replace(old, facts).is_over_budget != facts.is_over_budget);
    }

    pub(super) fn watch_budget(&self) -> watch::Receiver<Facts> {
        self.facts.subscribe()
    }

    pub fn touch(&self) {
        self.active_ms.store(self.born.elapsed().as_millis() as u64, Relaxed);
    }

    pub fn idle_for(&self) -> Duration {
        self.born.elapsed().saturating_sub(Duration::from_millis(self.active_ms.load(Relaxed)))
    }

    pub(super) fn reset_status(&self) {
        self.update_status(|status| *status = self.record().first_status(status.version));
    }

    pub fn status(&self) -> ControllerStatus {
        self.status.borrow().clone()
    }

    pub fn watch_status(&self) -> watch::Receiver<ControllerStatus> {
        self.status.subscribe()
    }

    /// Announces the status under a new version, if `change` changes it.
    pub fn update_status(&self, change: impl FnOnce(&mut ControllerStatus)) {
        let mut has_started = false;
        self.status.send_if_modified(|status| {
            let before = status.clone();
            let StateSources { own_state, calls } =
                &mut *self.sources.lock().unwrap_or_else(PoisonError::into_inner);
            status.state = *own_state;
            change(status);
            *own_state = status.state;
            if !calls.is_empty() && (status.shellprocpid.is_some() || status.is_agent_pane) {
                status.state = BlockState::Blocked;
            }
            let has_ended = (before.turn_active && !status.turn_active)
                || (before.shellprocpid.is_some()
                    && status.shellprocexitcode.is_some()
                    && !status.is_agent_pane);
            status.is_unseen |= has_ended && self.services.windows.showing(Some(self.id)).is_empty();
            if status.is_unseen != before.is_unseen {
                let file = self.dir().join(UNSEEN_FILE);
                drop(if status.is_unseen { std::fs::write(file, "") } else { std::fs::remove_file(file) });
            }
            let changed = *status != before;
            if changed {
                status.version += 1;
                self.services.bus.publish(Event::ControllerStatus(status.clone()));
            }
            has_started = status.shellprocpid.is_some() && status.shellprocpid != before.shellprocpid;
            changed
        });
        if has_started {
            self.remind_watchdog();
        }
    }

    pub fn describe(&self) -> Block {
        let (record, status) = (self.record(), self.status());
        let mut meta = meta::shown(&record.meta);
        meta.extend(self.facts().shown(status.shellprocpid.filter(|_| status.is_agent_pane)));
        meta.extend(status.agent_lock_until_ms.map(|until| (meta::LEASE_UNTIL.to_owned(), until.into())));
        Block {
            blockid: self.id,
            address: Address::of_block(self.id).to_string(),
            name: record.name.clone(),
            meta,
            state: status.state,
            status,
            tabid: record.tab,
            drawer_of: record.drawer_of,
            created_ms: record.created_ms,
            stats: None,
            node: None,
        }
    }

    pub fn mark_closed(&self, closed: Closed) {
        self.closed.send_replace(true);
        self.services.bus.publish(Event::BlockClosed(closed));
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
        if let Some(child) = self.running().filter(|child| status.shellprocpid != Some(child.pid)) {
            status.shellprocname = Process(child.pid).program();
        }
        status.shellprocstatus = proc;
        status.shellprocpid = self.running().map(|child| child.pid);
        status.spawn_ts_ms = child.map(|child| child.spawn_ms);
        status.shellprocexitcode = exit.map(Exit::code);
        status.shellprocsignal = exit.and_then(Exit::signal);
    }
}

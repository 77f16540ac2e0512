//! The store: sled, with one writer and group commit.
//!
//! Anyone reads. Only the `store` actor writes, on a thread of its own, and a commit is acknowledged
//! once it is on disk. Batches apply whole, and in the order in which they were committed.

pub mod archive;
mod ring;
mod table;
#[cfg(test)]
mod tests;
mod writer;

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix::ArbiterHandle;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;
use troupe_protocol::{Error, ErrorCode};

use crate::kernel::{Escalation, MailError, Mailbox, Node};
pub use ring::Ring;
pub use table::{Batch, Table};
use writer::{Commit, Disk, Writer};

/// The layout of keys and values that this version reads and writes.
const FORMAT: u32 = 1;

/// sled's default is 1 GiB. Nearly all reads happen once, at the start.
const CACHE_BYTES: u64 = 8 << 20;

/// A server that was just killed can hold sled's lock for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

const STORE_INFO: Table<u32> = Table::new("store");

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot open the store in {}: {source} (it is left as it is; to start afresh, move it away)", .path.display())]
    Open { path: PathBuf, source: sled::Error },
    #[error("the store in {} has format {found}, and this troupe reads format {FORMAT}; upgrade troupe", .path.display())]
    Format { path: PathBuf, found: u32 },
    #[error("the store failed: {0}")]
    Sled(#[from] sled::Error),
    #[error("the store cannot write to the disk: {0}")]
    Sync(#[from] io::Error),
    #[error("the stored record {key} is unreadable: {source}")]
    Record { key: String, source: serde_json::Error },
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::new(ErrorCode::Internal, error.to_string())
    }
}

#[derive(Clone)]
pub struct Store {
    db: sled::Db,
    writer: Mailbox<Writer>,
    boot: u32,
}

impl Store {
    /// Opens or creates the store, and starts its writer on `arbiter`, which it blocks while it syncs.
    pub fn start(
        path: &Path,
        parent: &Arc<Node>,
        arbiter: &ArbiterHandle,
        escalate: Escalation,
    ) -> Result<Self, StoreError> {
        let db = open_current(path)?;
        let boot = STORE_INFO.get(&db, "boots")?.unwrap_or(0) + 1;
        let disk = Disk::open(db.clone(), path, escalate.clone())?;
        disk.apply(Batch::default().put(STORE_INFO, "format", &FORMAT).put(STORE_INFO, "boots", &boot))?;
        disk.sync()?;
        let (writer, inbox) = Mailbox::new(parent, "store");
        inbox.start(arbiter, disk, escalate);
        Ok(Self { db, writer, boot })
    }

    /// Where this run of the server starts its counters: above any that an earlier run reached, and
    /// below 2^53, the last exact number in JavaScript, for 900,000 runs.
    pub fn epoch(&self) -> u64 {
        u64::from(self.boot) * 10_000_000_000
    }

    pub fn get<T: DeserializeOwned>(
        &self,
        table: Table<T>,
        id: impl Display,
    ) -> Result<Option<T>, StoreError> {
        table.get(&self.db, id)
    }

    pub fn all<T: DeserializeOwned>(&self, table: Table<T>) -> Result<Vec<T>, StoreError> {
        self.starting_with(table, "")
    }

    /// The records whose ids begin with `prefix`.
    pub fn starting_with<T: DeserializeOwned>(
        &self,
        table: Table<T>,
        prefix: &str,
    ) -> Result<Vec<T>, StoreError> {
        table.starting_with(&self.db, prefix)
    }

    /// Queues the batch now. The future ends once it, and all before it, is on disk.
    pub fn commit(&self, batch: Batch) -> impl Future<Output = Result<(), Error>> + use<> {
        let (done, outcome) = oneshot::channel();
        let queued = self.writer.tell(Commit { batch, done });
        async move {
            queued?;
            outcome.await.map_err(|_| MailError::Interrupted("store".to_owned()))?
        }
    }

    /// Commits a batch that nobody waits for.
    pub fn commit_unwatched(&self, batch: Batch) {
        if let Err(error) = self.writer.tell(Commit { batch, done: oneshot::channel().0 }) {
            tracing::warn!("a record was not stored: {error}");
        }
    }

    /// Waits for every commit queued so far. An actor does this before it reloads after a crash.
    pub fn barrier(&self) -> impl Future<Output = Result<(), Error>> + use<> {
        self.commit(Batch::default())
    }
}

/// Refuses a store of another format.
fn open_current(path: &Path) -> Result<sled::Db, StoreError> {
    let db = open(path)?;
    if let Some(found) = STORE_INFO.get(&db, "format")?.filter(|found| *found != FORMAT) {
        return Err(StoreError::Format { path: path.to_owned(), found });
    }
    Ok(db)
}

fn open(path: &Path) -> Result<sled::Db, StoreError> {
    // The writer syncs every commit, so sled's own timer would only wake an idle server.
    let config = sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None);
    let began = Instant::now();
    loop {
        match config.open() {
            Ok(db) => return Ok(db),
            // sled reports a held lock as `Other`.
            Err(sled::Error::Io(error))
                if error.kind() == io::ErrorKind::Other && began.elapsed() < LOCK_PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(source) => return Err(StoreError::Open { path: path.to_owned(), source }),
        }
    }
}

//! The `store` actor. It applies every batch that is waiting, syncs once, and acknowledges them all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use actix::prelude::*;
use tokio::sync::oneshot;
use troupe_protocol::Error;

use super::{Batch, StoreError};
use crate::kernel::{Escalation, Kept, Supervised};

/// Room enough for a new server to start.
const PROBE_BYTES: usize = 4 << 20;
const PROBE_PERIOD: Duration = Duration::from_secs(1);

type Done = oneshot::Sender<Result<(), Error>>;

pub(super) struct Disk {
    db: sled::Db,
    /// sled's log. sled's own `flush` does not reach the drive on Linux.
    file: File,
    /// The batches that wait, as one; and those who committed them.
    group: Batch,
    unsynced: Vec<Done>,
    /// A file to write, to see whether the disk takes writes.
    probe: PathBuf,
    escalate: Escalation,
}

impl Disk {
    pub fn open(db: sled::Db, dir: &Path, escalate: Escalation) -> io::Result<Self> {
        Ok(Self {
            db,
            file: File::open(dir.join("db"))?,
            group: Batch::default(),
            unsynced: Vec::new(),
            probe: dir.join("probe"),
            escalate,
        })
    }

    fn takes_writes(&self) -> io::Result<()> {
        let written = fs::write(&self.probe, vec![1; PROBE_BYTES]);
        drop(fs::remove_file(&self.probe));
        written
    }

    pub fn apply(&self, batch: Batch) -> Result<(), StoreError> {
        Ok(self.db.apply_batch(batch.into_sled(&self.db)?)?)
    }

    pub fn sync(&self) -> Result<(), StoreError> {
        self.db.flush()?;
        Ok(self.file.sync_data()?)
    }
}

pub(super) struct Writer {
    disk: Kept<Self>,
    /// Why every commit fails, once one has.
    broken: Option<Error>,
}

impl Writer {
    fn acknowledge(&mut self, ctx: &mut Context<Self>) {
        if self.disk.unsynced.is_empty() {
            return;
        }
        let group = std::mem::take(&mut self.disk.group);
        let outcome =
            self.disk.apply(group).and_then(|()| self.disk.sync()).map_err(|error| self.failed(error, ctx));
        for done in self.disk.unsynced.drain(..) {
            drop(done.send(outcome.clone()));
        }
    }

    /// After a failed write sled refuses all others until it is opened again. The server keeps its
    /// terminals going meanwhile, and has itself replaced once a new one could start.
    fn failed(&mut self, error: StoreError, ctx: &mut Context<Self>) -> Error {
        if matches!(error, StoreError::Record { .. }) {
            return error.into();
        }
        let broken = self.broken.get_or_insert_with(|| {
            tracing::error!("{error}");
            ctx.run_interval(PROBE_PERIOD, |this, _| {
                if this.disk.takes_writes().is_ok() {
                    (this.disk.escalate)("the store failed, and must be opened again".to_owned());
                }
            });
            self.disk.takes_writes().err().map_or(error, StoreError::Sync).into()
        });
        broken.clone()
    }
}

impl Supervised for Writer {
    const KIND: &'static str = "store";
    const MAILBOX: usize = 65_536;
    type Kept = Disk;

    fn incarnate(disk: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { disk, broken: None })
    }
}

impl Actor for Writer {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.acknowledge(ctx);
    }
}

#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct Commit {
    pub batch: Batch,
    pub done: Done,
}

impl Handler<Commit> for Writer {
    type Result = ();

    fn handle(&mut self, Commit { batch, done }: Commit, ctx: &mut Context<Self>) {
        if let Err(error) = self.disk.group.join(batch) {
            return drop(done.send(Err(self.failed(error, ctx))));
        }
        if self.disk.unsynced.is_empty() {
            // A spawned future runs once the mailbox is drained, which makes the group.
            ctx.spawn(fut::ready(()).map(|(), writer: &mut Self, ctx| writer.acknowledge(ctx)));
        }
        self.disk.unsynced.push(done);
    }
}

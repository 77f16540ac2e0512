//! The `store` actor. It applies every batch that is waiting, syncs once, and acknowledges them all.

use std::fs::File;

use actix::prelude::*;
use tokio::sync::oneshot;
use troupe_protocol::Error;

use super::{Batch, StoreError};
use crate::kernel::{Kept, Supervised};

type Done = oneshot::Sender<Result<(), Error>>;

pub(super) struct Disk {
    db: sled::Db,
    /// sled's log. sled's own `flush` does not reach the drive on Linux.
    file: File,
    /// Applied, and not yet synced.
    unsynced: Vec<Done>,
}

impl Disk {
    pub fn new(db: sled::Db, file: File) -> Self {
        Self { db, file, unsynced: Vec::new() }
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
}

impl Writer {
    fn acknowledge(&mut self) {
        if self.disk.unsynced.is_empty() {
            return;
        }
        let outcome = self.disk.sync().map_err(Error::from).inspect_err(|error| tracing::error!("{error}"));
        for done in self.disk.unsynced.drain(..) {
            drop(done.send(outcome.clone()));
        }
    }
}

impl Supervised for Writer {
    const KIND: &'static str = "store";
    const MAILBOX: usize = 65_536;
    type Kept = Disk;

    fn incarnate(disk: Kept<Self>) -> Result<Self, Error> {
        Ok(Self { disk })
    }
}

impl Actor for Writer {
    type Context = Context<Self>;

    fn started(&mut self, _: &mut Context<Self>) {
        self.acknowledge();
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
        if let Err(error) = self.disk.apply(batch) {
            tracing::error!("{error}");
            return drop(done.send(Err(error.into())));
        }
        if self.disk.unsynced.is_empty() {
            // A spawned future runs once the mailbox is drained, which makes the group.
            ctx.spawn(fut::ready(()).map(|(), writer: &mut Self, _| writer.acknowledge()));
        }
        self.disk.unsynced.push(done);
    }
}

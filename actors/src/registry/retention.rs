//! The text of closed blocks, which is kept for a while.
//!
//! Each has one file in `closed/`, named for its id and written once: a line of JSON, then the text.
//! The file's time is that of the close. All of this blocks, so it runs off the actors' threads.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::time::Duration;

use actix::prelude::*;
use troupe_protocol::{BlockId, ClosedBlock, Error, ErrorCode, limits, meta, transcript_text};

use super::Registry;
use crate::block::agent::last_entries;
use crate::block::terminal::pane::Pane;
use crate::block::{BlockHandle, Controller};
use crate::{Settings, now_ms};

pub(crate) struct ClosedBlocks {
    dir: PathBuf,
    keep_for: Duration,
}

impl ClosedBlocks {
    pub fn of(settings: &Settings) -> Self {
        Self { dir: settings.data_dir.join("closed"), keep_for: settings.keep_closed }
    }

    /// For a block whose actor has stopped. One that shows nothing is not kept.
    pub(super) fn keep(&self, block: &BlockHandle, full_screen: Option<String>) -> io::Result<()> {
        let record = block.record();
        let text = match block.controller {
            _ if self.keep_for.is_zero() || record.is_forgotten => return Ok(()),
            Controller::None => return Ok(()),
            Controller::Agent(_) => transcript_text::render(&last_entries(&block.dir())?),
            Controller::Terminal(_) => {
                Pane::open(&block.dir(), record.first_size)?.text(Some(limits::CLOSED_LINES), false)?
            }
        };
        let parts = [Some(text), full_screen].into_iter().flatten().filter(|part| !part.is_empty());
        let text = Vec::from_iter(parts).join("\n");
        if text.is_empty() {
            return Ok(());
        }
        let about = ClosedBlock {
            blockid: block.id,
            name: record.name.clone(),
            meta: meta::shown(&record.meta),
            closed_ms: now_ms(),
        };
        let end = &text[text.ceil_char_boundary(text.len().saturating_sub(limits::CLOSED_BYTES))..];
        fs::create_dir_all(&self.dir)?;
        fs::write(self.file(block.id), format!("{}\n{end}", serde_json::to_string(&about)?))
    }

    /// Newest first.
    pub fn list(&self) -> Vec<ClosedBlock> {
        let about = |(_, file): (Duration, PathBuf)| {
            serde_json::from_str(&BufReader::new(File::open(file).ok()?).lines().next()?.ok()?).ok()
        };
        self.files().into_iter().filter_map(about).collect()
    }

    /// The newest that has this name, or else the one whose id begins so.
    pub fn find(&self, target: &str) -> Result<BlockId, Error> {
        let all = self.list();
        let named = all.iter().find(|block| block.name.as_ref().is_some_and(|name| name.is(target)));
        let by_id = Vec::from_iter(all.iter().filter(|block| block.blockid.starts_with(target)));
        match (named, by_id.as_slice()) {
            (Some(block), _) | (None, &[block]) => Ok(block.blockid),
            (None, []) => Err(Error::not_found(format!(
                "no closed block has the name or id {target:?}; see `troupe closed ls`"
            ))),
            (None, _) => Err(Error::new(
                ErrorCode::Ambiguous,
                format!("several closed blocks have an id that begins {target:?}"),
            )),
        }
    }

    pub fn text(&self, id: BlockId) -> io::Result<String> {
        let file = fs::read(self.file(id))?;
        Ok(String::from_utf8_lossy(&file).split_once('\n').unwrap_or_default().1.to_owned())
    }

    pub fn forget(&self, id: BlockId) -> io::Result<()> {
        fs::remove_file(self.file(id))
    }

    /// Removes those that are too old or too many, and gives the time that the oldest of the rest has left.
    fn prune(&self) -> Option<Duration> {
        let files = self.files();
        let young = files.partition_point(|(age, _)| *age < self.keep_for);
        let (kept, over) = files.split_at(young.min(limits::CLOSED_BLOCKS));
        over.iter().for_each(|(_, file)| drop(fs::remove_file(file)));
        kept.last().map(|(age, _)| self.keep_for - *age)
    }

    /// With their ages, newest first.
    fn files(&self) -> Vec<(Duration, PathBuf)> {
        let dated = |file: fs::DirEntry| Some((file.metadata().ok()?.modified().ok()?, file.path()));
        let (entries, now) = (fs::read_dir(&self.dir), std::time::SystemTime::now());
        let files = entries.into_iter().flatten().flatten().filter_map(dated);
        let mut files: Vec<_> =
            files.map(|(at, file)| (now.duration_since(at).unwrap_or_default(), file)).collect();
        files.sort();
        files
    }

    fn file(&self, id: BlockId) -> PathBuf {
        self.dir.join(format!("{id}.txt"))
    }
}

/// A timer stands still while the machine sleeps, so the files' ages are looked at again after this long.
const LONGEST_WAIT: Duration = Duration::from_secs(3_600);

impl Registry {
    /// Prunes now, and again when the next is due.
    pub(super) fn prune_closed(&mut self, ctx: &mut Context<Self>) {
        let closed = ClosedBlocks::of(&self.state.services.settings);
        let due = async move {
            match tokio::task::spawn_blocking(move || closed.prune()).await {
                Ok(Some(left)) => tokio::time::sleep(left.min(LONGEST_WAIT)).await,
                _ => std::future::pending().await,
            }
        };
        let next = ctx.spawn(due.into_actor(self).map(|(), this, ctx| {
            this.pruning = None;
            this.prune_closed(ctx);
        }));
        self.pruning.replace(next).into_iter().for_each(|last| _ = ctx.cancel_future(last));
    }
}

//! The output log: what clients are shown, append-only and capped.
//!
//! It holds valid UTF-8 and whole escape sequences, and ends between two of them, also after a
//! write that a kill cut short.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::filter::{self, MOST_STRING};
use super::segments::Segments;

/// A client further behind than this is better served by a snapshot.
const MOST_BEHIND: u64 = 8 << 20;
/// Small enough that deleting a file does not hold up an echo.
const SEGMENT: u64 = 2 << 20;
/// Nearly every log has a newline or an escape sequence this close to its end.
const USUAL_TAIL: u64 = 4 << 10;

pub struct Log(Segments);

impl Log {
    /// `checkpointed` is an offset that the log is known to have reached.
    pub fn open(dir: &Path, checkpointed: u64) -> io::Result<Self> {
        let mut log = Self(Segments::open(dir, "log")?);
        let end = log.last_boundary(checkpointed)?.max(checkpointed);
        log.0.set_end(end)?;
        Ok(log)
    }

    fn last_boundary(&self, checkpointed: u64) -> io::Result<u64> {
        let known = checkpointed.max(self.start());
        for reach in [USUAL_TAIL, 2 * MOST_STRING as u64] {
            let from = self.end().saturating_sub(reach).max(known);
            let tail = self.read(from..self.end())?;
            if let Some(torn) = filter::unfinished(&tail, from == known || reach > USUAL_TAIL) {
                return Ok(self.end() - torn as u64);
            }
        }
        Ok(self.end())
    }

    pub fn start(&self) -> u64 {
        self.0.start()
    }

    pub fn end(&self) -> u64 {
        self.0.end()
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        if self.end() - self.0.last_start() >= SEGMENT {
            self.0.roll();
        }
        self.0.append(bytes)
    }

    /// Deletes what neither a client nor a recovery from `checkpointed` can need.
    pub fn trim(&mut self, checkpointed: u64) -> io::Result<()> {
        self.0.delete_before(self.end().saturating_sub(MOST_BEHIND).min(checkpointed))
    }

    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        self.0.read(range)
    }

    pub fn read_recent(&self, from: u64, most: usize) -> io::Result<Option<Vec<u8>>> {
        let oldest = self.start().max(self.end().saturating_sub(MOST_BEHIND));
        if !(oldest..=self.end()).contains(&from) {
            return Ok(None);
        }
        self.read(from..self.end().min(from.saturating_add(most as u64))).map(Some)
    }

    pub fn close(&mut self) {
        self.0.close();
    }
}

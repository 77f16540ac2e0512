//! One terminal's output: its log, its screen and its history.
//!
//! The log is the truth. The screen trails it, and catches up when someone asks for it or when the
//! gap reaches a limit, so that every call is short. A pane may be dropped or killed at any moment:
//! the last checkpoint and the log after it give the same pane again.

mod checkpoint;
mod emulator;
mod filter;
mod glance;
mod history;
mod log;
mod plain;
mod query;
mod screen;
mod segments;
mod skip;
#[cfg(test)]
mod tests;
mod text;
mod utf8;

use std::path::Path;
use std::{fs, io};

use bytes::Bytes;
use troupe_protocol::{TermSize, limits};

use self::checkpoint::Checkpoints;
use self::emulator::Emulator;
use self::filter::Filter;
pub use self::glance::{Glance, Notice};
use self::history::History;
use self::log::Log;

/// Lines of history in a snapshot: enough to scroll back through, few enough to attach at once.
const SNAPSHOT_LINES: usize = 1_000;
/// Bounds a snapshot whose lines are very long.
const SNAPSHOT_BYTES: usize = 1 << 20;
/// Half of what the log keeps.
const RESUME_BYTES: u64 = 4 << 20;
/// History that `text` reads for each line asked, and at least, so that an endless line costs little.
const TEXT_BYTES_PER_LINE: usize = 4 << 10;
const LEAST_TEXT_BYTES: usize = 1 << 20;

pub struct Pane {
    filter: Filter,
    log: Log,
    emulator: Emulator,
}

#[derive(Debug, Default)]
pub struct Appended {
    /// Exactly what was added to the log.
    pub shown: Bytes,
    /// Answers to the program's queries, to be written to the PTY.
    pub replies: Vec<u8>,
    pub notices: Vec<Notice>,
}

impl Pane {
    /// Opens or recovers what is in `dir`, emulating nothing. `size` is used only when there is
    /// nothing to recover.
    pub fn open(dir: &Path, size: TermSize) -> io::Result<Pane> {
        fs::create_dir_all(dir)?;
        let checkpoints = Checkpoints::open(dir, size.clamped())?;
        let log = Log::open(dir, checkpoints.mark().log_end)?;
        let emulator = Emulator::new(checkpoints, History::open(dir)?, &log);
        Ok(Pane { filter: Filter::default(), log, emulator })
    }

    /// Takes bytes read from the PTY. After an error, `end` tells whether they reached the log.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<Appended> {
        let start = self.log.end();
        let filtered = self.filter.take(bytes);
        self.log.append(&filtered.shown)?;
        if let Some(at) = filtered.plain_from {
            self.emulator.set_plain_from(start + at as u64);
        }
        let mut replies = Vec::new();
        for (at, query) in filtered.queries {
            let screen = self.emulator.screen_at(&self.log, start + at as u64)?;
            replies.extend_from_slice(query.answer(screen).as_bytes());
        }
        self.emulator.keep_up(&self.log)?;
        self.log.trim(self.emulator.checkpointed())?;
        Ok(Appended { shown: filtered.shown.into(), replies, notices: filtered.notices })
    }

    pub fn resize(&mut self, size: TermSize) -> io::Result<()> {
        self.emulator.resize(&self.log, size.clamped())
    }

    pub fn size(&self) -> TermSize {
        self.emulator.size()
    }

    /// The log offset after the last byte. Offsets only grow, also across reopening.
    pub fn end(&self) -> u64 {
        self.log.end()
    }

    /// Up to `most` bytes from offset `from`; `None` if that is too far behind or no longer kept.
    pub fn read_log(&self, from: u64, most: usize) -> io::Result<Option<Bytes>> {
        Ok(self.log.read_recent(from, most)?.map(Bytes::from))
    }

    /// Bytes that bring a terminal of `size()`, in any state, to the state at `end()`. They add
    /// recent history to its scrollback, and clear none of it.
    pub fn snapshot(&mut self) -> io::Result<Vec<u8>> {
        self.screen()?;
        let history = self.emulator.history().tail(SNAPSHOT_LINES, SNAPSHOT_BYTES)?;
        Ok(self.screen()?.snapshot(&history.text))
    }

    /// A snapshot with no history, for a client that has it already.
    pub fn repaint(&mut self) -> io::Result<Vec<u8>> {
        Ok(self.screen()?.snapshot(&[]))
    }

    /// Where a reader that has fallen off the log goes on: far enough ahead not to fall off again at once.
    pub fn resume_at(&self) -> u64 {
        self.end().saturating_sub(RESUME_BYTES)
    }

    /// The visible screen, or the last `lines` lines of history, primary screen and alternate screen.
    /// Wrapped lines are joined and trailing blanks trimmed; there is no final newline.
    pub fn text(&mut self, lines: Option<usize>, ansi: bool) -> io::Result<String> {
        let Some(lines) = lines.map(|lines| lines.min(limits::SCREEN_LINES)) else {
            return Ok(text::readable(&self.screen()?.visible_lines(), usize::MAX, ansi));
        };
        let screens = self.screen()?.all_lines();
        let most = LEAST_TEXT_BYTES.max(lines * TEXT_BYTES_PER_LINE);
        let mut all = self.emulator.history().tail(lines, most)?.text;
        all.extend_from_slice(&screens);
        Ok(text::readable(&all, lines, ansi))
    }

    /// With up to that many lines of history above it, unless it is the alternate screen.
    pub fn glance(&mut self, lines: usize) -> io::Result<Glance> {
        let mut above = String::new();
        if lines > 0 && !self.is_alternate()? {
            above =
                text::readable(&self.emulator.history().tail(lines, LEAST_TEXT_BYTES)?.text, lines, false);
            above.push('\n');
        }
        Ok(self.screen()?.glance(above))
    }

    pub fn bracketed_paste(&mut self) -> io::Result<bool> {
        Ok(self.screen()?.modes().is_set(screen::BRACKETED_PASTE))
    }

    pub fn is_alternate(&mut self) -> io::Result<bool> {
        Ok(self.screen()?.is_alternate())
    }

    pub fn application_cursor(&mut self) -> io::Result<bool> {
        Ok(self.screen()?.modes().is_set(screen::APPLICATION_CURSOR))
    }

    /// The program has ended: drops any half sequence and undoes what the program left set, erasing
    /// nothing. Appends nothing if it left nothing.
    pub fn reset_modes(&mut self) -> io::Result<Appended> {
        self.filter = Filter::default();
        let undo = self.screen()?.undo_modes();
        self.append(&undo)
    }

    /// Checkpoints, and gives back the grid and the descriptor. Any later call wakes the pane.
    pub fn rest(&mut self) -> io::Result<()> {
        self.log.close();
        self.emulator.rest(&self.log)
    }

    fn screen(&mut self) -> io::Result<&screen::Screen> {
        self.emulator.screen_at(&self.log, self.log.end())
    }
}

//! Keeps a screen and its history in step with the log, as late as it can.
//!
//! The screen in memory is only a cache of "the checkpoint, then the log". It is dropped at rest
//! and after any error, and built again on demand.

use std::io;

use troupe_protocol::TermSize;

use super::checkpoint::{Checkpoints, Mark};
use super::history::History;
use super::log::Log;
use super::screen::Screen;
use super::skip;

/// Output between checkpoints, if it is emulated in full and if it is skipped. Either takes a
/// millisecond or two, which bounds one call and the replay after a crash.
const MOST_EMULATED: u64 = 128 << 10;
const MOST_SKIPPED: u64 = 1 << 20;
/// A resize leaves history alone if the lines that it would take back are longer than this.
const MOST_REFLOWED: usize = 256 << 10;

pub struct Emulator {
    checkpoints: Checkpoints,
    history: History,
    awake: Option<Awake>,
    /// From this log offset on, all output is plain.
    plain_from: u64,
    /// The last catching up took the shortcut, so more plain output very likely can.
    skipping: bool,
    /// Where the log ended when it was opened. What lies before waits, so that a restart delays no echo.
    opened_at: u64,
}

struct Awake {
    screen: Box<Screen>,
    /// The log offset that the screen has reached.
    offset: u64,
}

impl Emulator {
    pub fn new(checkpoints: Checkpoints, history: History, log: &Log) -> Self {
        Self {
            checkpoints,
            history,
            awake: None,
            plain_from: log.end(),
            skipping: false,
            opened_at: log.end(),
        }
    }

    pub fn size(&self) -> TermSize {
        self.checkpoints.mark().size
    }

    /// The log offset from which recovery replays.
    pub fn checkpointed(&self) -> u64 {
        self.checkpoints.mark().log_end
    }

    /// What lies above the screen that `screen_at` last gave.
    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn set_plain_from(&mut self, offset: u64) {
        self.plain_from = offset;
    }

    /// The screen at `offset`, which is not before any offset asked for earlier.
    pub fn screen_at(&mut self, log: &Log, offset: u64) -> io::Result<&Screen> {
        let awake = self.advance(log, offset)?;
        Ok(&self.awake.insert(awake).screen)
    }

    /// Does the work that must not pile up any further.
    pub fn keep_up(&mut self, log: &Log) -> io::Result<()> {
        let checkpointed = self.checkpointed();
        let flooding = self.skipping && self.plain_from <= checkpointed;
        let unemulated = log.end() - checkpointed.max(self.opened_at);
        if log.end() - checkpointed > MOST_SKIPPED || (!flooding && unemulated > MOST_EMULATED) {
            // A pane that only prints, and that nobody reads, never holds a grid between calls.
            let wanted = self.awake.is_some();
            let awake = self.advance(log, log.end())?;
            self.checkpoint(&awake, self.size())?;
            self.awake = wanted.then_some(awake);
        }
        Ok(())
    }

    /// The log does not record sizes, so a resize takes effect by its checkpoint.
    pub fn resize(&mut self, log: &Log, size: TermSize) -> io::Result<()> {
        if size == self.size() {
            return Ok(());
        }
        let mut awake = self.advance(log, log.end())?;
        let lines = awake.screen.lines_to_take_back(size);
        let taken = self.history.take_back(lines, MOST_REFLOWED)?;
        awake.screen.resize(size, taken.as_deref());
        self.history.collect(&mut awake.screen)?;
        self.checkpoint(&awake, size)?;
        self.awake = Some(awake);
        Ok(())
    }

    pub fn rest(&mut self, log: &Log) -> io::Result<()> {
        if log.end() > self.checkpointed() {
            let awake = self.advance(log, log.end())?;
            self.checkpoint(&awake, self.size())?;
        }
        self.awake = None;
        Ok(())
    }

    /// Takes the screen out of `self`, so that an error on the way drops it.
    fn advance(&mut self, log: &Log, to: u64) -> io::Result<Awake> {
        let Awake { mut screen, offset } = match self.awake.take() {
            Some(awake) => awake,
            None => self.wake()?,
        };
        let from = offset.max(log.start());
        let bytes = log.read(from..to)?;
        let mixed = self.plain_from.saturating_sub(from).min(bytes.len() as u64);
        let (mixed, plain) = bytes.split_at(mixed as usize);
        skip::feed(&mut screen, &mut self.history, mixed)?;
        self.skipping = skip::feed_plain(&mut screen, &mut self.history, plain)?;
        self.history.collect(&mut screen)?;
        Ok(Awake { screen, offset: to })
    }

    fn wake(&mut self) -> io::Result<Awake> {
        let mark = self.checkpoints.mark();
        self.history.rewind(mark.history)?;
        let screen = Screen::restore(mark.size, &self.checkpoints.screen()?, mark.history_ending);
        Ok(Awake { screen: Box::new(screen), offset: mark.log_end })
    }

    fn checkpoint(&mut self, awake: &Awake, size: TermSize) -> io::Result<()> {
        let mark = Mark {
            size,
            log_end: awake.offset,
            history: self.history.position(),
            history_ending: awake.screen.history_ending(),
        };
        self.checkpoints.save(mark, &awake.screen.snapshot(&[]))?;
        self.history.trim()
    }
}

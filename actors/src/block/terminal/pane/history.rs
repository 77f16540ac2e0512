//! The lines that have scrolled off the primary screen, on disk.
//!
//! The files are append-only, so that a checkpoint can name a state by an offset. They are read from
//! the end: each record starts with a byte that UTF-8 never uses, then a letter for its kind.

use std::io;
use std::path::Path;

use memchr::{memchr_iter, memrchr, memrchr_iter};
use serde::{Deserialize, Serialize};

use super::screen::Screen;
use super::segments::Segments;
use super::skip;

/// A file is full at this many lines, and the one before it is kept, so this many can be read.
const KEPT_LINES: u64 = 10_000;
/// Short lines must not make a flood create files all the time.
const LEAST_SEGMENT: u64 = 1 << 20;
/// Caps the disk. `KEPT_LINES` of over 3 KiB each do not fit.
const MOST_SEGMENT: u64 = 32 << 20;
/// The first read from the end, enough for a screenful. Each further read is twice as large.
const FIRST_READ: u64 = 16 << 10;

const RECORD: u8 = 0xff;
/// Rows as the screen renders them: text with SGR and links, and `\n` where a line ends.
const LINES: u8 = b'L';
/// Whole lines of output that were never emulated, as `skip` packs them.
const SKIPPED: u8 = b'S';
/// A count of lines, before any unfinished one, that went back onto the screen.
const TAKEN_BACK: u8 = b'T';
const CLEARED: u8 = b'C';

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Position {
    end: u64,
    /// Where the newest file starts, and how many lines it holds.
    segment: u64,
    lines: u64,
}

pub struct History {
    segments: Segments,
    lines: u64,
}

pub struct Tail {
    /// Rendered lines. The last has no `\n` if it goes on in the screen's top row.
    pub text: Vec<u8>,
    /// The byte limit was reached, so the first line may lack its start.
    cut: bool,
}

impl History {
    pub fn open(dir: &Path) -> io::Result<Self> {
        Ok(Self { segments: Segments::open(dir, "history")?, lines: 0 })
    }

    pub fn position(&self) -> Position {
        Position { end: self.segments.end(), segment: self.segments.last_start(), lines: self.lines }
    }

    /// Forgets what came after `position`, which a replay of the log is about to add again.
    pub fn rewind(&mut self, position: Position) -> io::Result<()> {
        self.segments.set_end(position.end.min(self.segments.end()))?;
        self.lines = if self.segments.last_start() == position.segment { position.lines } else { 0 };
        Ok(())
    }

    /// Stores what has left `screen` since the last call.
    pub fn collect(&mut self, screen: &mut Screen) -> io::Result<()> {
        let (cleared, lines) = screen.take_scrolled();
        if cleared {
            self.write(CLEARED, &[])?;
        }
        if lines.is_empty() { Ok(()) } else { self.write(LINES, &[&lines]) }
    }

    pub fn add_skipped(&mut self, header: &[u8], output: &[u8]) -> io::Result<()> {
        self.write(SKIPPED, &[header, output])
    }

    /// Removes and returns the last `lines` lines and any unfinished one, unless they exceed `most` bytes.
    pub fn take_back(&mut self, lines: usize, most: usize) -> io::Result<Option<Vec<u8>>> {
        let tail = self.tail(lines, most)?;
        if tail.cut {
            return Ok(None);
        }
        if !tail.text.is_empty() {
            let taken = count_lines(&tail.text);
            self.write(TAKEN_BACK, &[taken.to_string().as_bytes()])?;
            self.lines = self.lines.saturating_sub(taken as u64);
        }
        Ok(Some(tail.text))
    }

    /// Call only when a checkpoint holds `position()`: a rewind cannot bring a file back.
    pub fn trim(&mut self) -> io::Result<()> {
        let start = self.segments.last_start();
        let bytes = self.segments.end() - start;
        if (self.lines >= KEPT_LINES && bytes >= LEAST_SEGMENT) || bytes >= MOST_SEGMENT {
            self.segments.delete_before(start)?;
            self.segments.roll();
            self.lines = 0;
        }
        Ok(())
    }

    fn write(&mut self, kind: u8, parts: &[&[u8]]) -> io::Result<()> {
        self.segments.append(&[RECORD, kind])?;
        for part in parts {
            self.segments.append(part)?;
            self.lines += count_lines(part) as u64;
        }
        self.segments.close();
        Ok(())
    }

    /// The last `lines` lines and any unfinished one, stopping early at about `most` bytes.
    pub fn tail(&self, lines: usize, most: usize) -> io::Result<Tail> {
        let mut records = Backwards::new(&self.segments);
        let mut parts = Vec::new();
        let (mut wanted, mut bytes) = (lines, 0);
        let mut hidden: Option<usize> = None;
        while let Some(record) = records.next()? {
            let mut text = match record.split_first() {
                Some((&LINES, text)) => text.to_vec(),
                Some((&SKIPPED, packed)) => skip::render(packed, wanted + hidden.unwrap_or(0) + 1),
                Some((&TAKEN_BACK, count)) => {
                    let count = str::from_utf8(count).ok().and_then(|count| count.parse::<u16>().ok());
                    hidden = Some(hidden.unwrap_or(0) + usize::from(count.unwrap_or(0)));
                    continue;
                }
                Some((&CLEARED, _)) => break,
                _ => continue,
            };
            if let Some(count) = hidden {
                let Some(end) = start_of_last(&text, count) else {
                    hidden = Some(count - count_lines(&text));
                    continue;
                };
                text.truncate(end);
                hidden = None;
            }
            let start = start_of_last(&text, wanted);
            text.drain(..start.unwrap_or(0));
            wanted -= count_lines(&text);
            bytes += text.len();
            parts.push(text);
            if start.is_some() || bytes > most {
                break;
            }
        }
        parts.reverse();
        Ok(Tail { text: parts.concat(), cut: bytes > most })
    }
}

fn count_lines(text: &[u8]) -> usize {
    memchr_iter(b'\n', text).count()
}

/// Where the last `lines` finished lines start, if a line ends before them.
fn start_of_last(text: &[u8], lines: usize) -> Option<usize> {
    memrchr_iter(b'\n', text).nth(lines).map(|newline| newline + 1)
}

/// Yields records, newest first.
struct Backwards<'a> {
    segments: &'a Segments,
    /// Bytes from offset `start` on that are read and not yet yielded.
    window: Vec<u8>,
    start: u64,
    step: u64,
}

impl<'a> Backwards<'a> {
    fn new(segments: &'a Segments) -> Self {
        Self { segments, window: Vec::new(), start: segments.end(), step: FIRST_READ }
    }

    fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            if let Some(at) = memrchr(RECORD, &self.window) {
                let record = self.window.split_off(at + 1);
                self.window.pop();
                return Ok(Some(record));
            }
            let from = self.start.saturating_sub(self.step).max(self.segments.start());
            if from == self.start {
                return Ok(None);
            }
            let mut earlier = self.segments.read(from..self.start)?;
            earlier.append(&mut self.window);
            (self.window, self.start, self.step) = (earlier, from, self.step * 2);
        }
    }
}

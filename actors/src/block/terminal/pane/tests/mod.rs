//! Tests of a pane that need only Rust. Those against xterm.js are in `tests/fidelity`.

mod equivalence;
mod generate;
mod queries;
mod reading;
mod recovery;

use std::ops::{Deref, DerefMut};

use tempfile::TempDir;
use troupe_protocol::TermSize;

use super::Pane;

/// A pane in a directory of its own.
struct Scratch {
    pane: Pane,
    dir: TempDir,
}

fn pane(rows: u16, cols: u16) -> Scratch {
    let dir = TempDir::new().unwrap();
    Scratch { pane: Pane::open(dir.path(), TermSize { rows, cols }).unwrap(), dir }
}

fn numbered(lines: std::ops::Range<usize>) -> String {
    lines
        .map(|line| format!("\x1b[3{}mline {line}\x1b[0m {}\r\n", line % 8, "-".repeat(line % 150)))
        .collect()
}

impl Scratch {
    /// Appends in reads of a PTY's size, and returns what was shown and replied.
    fn print(&mut self, output: impl AsRef<[u8]>) -> (String, String) {
        let (mut shown, mut replies) = (Vec::new(), Vec::new());
        for read in output.as_ref().chunks(16 << 10) {
            let appended = self.append(read).unwrap();
            shown.extend_from_slice(&appended.shown);
            replies.extend(appended.replies);
        }
        (String::from_utf8(shown).unwrap(), String::from_utf8(replies).unwrap())
    }

    /// A pane does nothing when dropped, so this is what a kill between two calls leaves.
    fn reopen(&mut self) {
        self.pane = Pane::open(self.dir.path(), TermSize { rows: 7, cols: 7 }).unwrap();
    }

    fn visible(&mut self) -> String {
        self.text(None, false).unwrap()
    }

    fn last(&mut self, lines: usize) -> String {
        self.text(Some(lines), false).unwrap()
    }

    /// Everything that can be seen of the pane.
    fn state(&mut self) -> (TermSize, u64, String, String) {
        let snapshot = String::from_utf8(self.snapshot().unwrap()).unwrap();
        (self.size(), self.end(), snapshot, self.text(Some(10_000), true).unwrap())
    }

    fn files(&self, prefix: &str) -> Vec<std::path::PathBuf> {
        let entries = std::fs::read_dir(self.dir.path()).unwrap().map(|entry| entry.unwrap());
        let named = entries.filter(|entry| entry.file_name().to_str().unwrap().starts_with(prefix));
        let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
        paths.sort_by_key(|path| path.extension().unwrap().to_str().unwrap().parse::<u64>().unwrap());
        paths
    }

    fn disk(&self, prefix: &str) -> u64 {
        self.files(prefix).iter().map(|path| path.metadata().unwrap().len()).sum()
    }
}

impl Deref for Scratch {
    type Target = Pane;

    fn deref(&self) -> &Pane {
        &self.pane
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut Pane {
        &mut self.pane
    }
}

//! An agent's files, which let its actor go on after any kill as if there had been none.
//!
//! | File | Holds |
//! |---|---|
//! | `stdout` | The process's output, moved here before any of it is read |
//! | `transcript.jsonl` | The entries |
//! | `checkpoint.jsonl` | On its last line: the conversation, and how far the other two count |
//!
//! Whatever lies past the checkpoint is made again from `stdout`, so no line is lost or repeated.

use std::fs::{self, File};
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use troupe_protocol::{Entry, EntryBody, TranscriptPage};

use super::conversation::Conversation;
use super::lines::{Lines, open_file};
use crate::block::core::Life;
use crate::block::facts::Activity;
use crate::process::move_to_file;

/// The layout of a checkpoint. A field may be added without raising it, if its default will do.
const FORMAT: u32 = 1;

/// The longest line from an agent. A tool's result can be tens of megabytes.
pub(super) const LINE_BYTES: u64 = 32 << 20;

/// What is read from `stdout` in one go, unless a line is longer.
const CHUNK_BYTES: usize = 64 << 10;

/// The size at which `stdout` and the checkpoints start over.
const RECYCLE_BYTES: u64 = 1 << 20;

/// Roughly the most in one page of a transcript.
const PAGE_BYTES: u64 = 8 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Checkpoint {
    format: u32,
    pub life: Life,
    /// What ended the last process, if that was a fault.
    pub failure: Option<String>,
    /// The process is to be replaced once no turn runs.
    pub restart_is_due: bool,
    /// The pull or install that has not said how it ended.
    pub installing: Option<troupe_protocol::Install>,
    pub pins: crate::container::Pins,
    pub activity: Activity,
    pub conversation: Conversation,
    /// Where the first unread line of `stdout` starts.
    consumed: u64,
    /// That line is too long, and its start has been thrown away.
    is_skipping: bool,
    transcript_bytes: u64,
}

pub(super) struct Journal {
    pub saved: Checkpoint,
    checkpoint_path: PathBuf,
    checkpoints: Lines,
    transcript: Lines,
    stdout: File,
    stdout_bytes: u64,
    /// How much of `stdout` is known to hold no further line end.
    scanned: u64,
}

impl Journal {
    pub fn open(dir: &Path) -> io::Result<Self> {
        fs::create_dir_all(dir)?;
        let checkpoint_path = dir.join("checkpoint.jsonl");
        let checkpoints = Lines::open(&checkpoint_path, u64::MAX)?;
        let last = checkpoints.before(u64::MAX, 1, u64::MAX)?.pop();
        let json: Option<serde_json::Value> =
            last.as_ref().and_then(|(_, line)| serde_json::from_slice(line).ok());
        if json.as_ref().and_then(|json| json["format"].as_u64()).is_some_and(|format| format > FORMAT.into())
        {
            return Err(io::Error::other("a newer troupe wrote them; upgrade this one"));
        }
        let saved: Option<Checkpoint> = json.and_then(|json| serde_json::from_value(json).ok());
        // A power cut can take the checkpoint and leave the transcript, which is then kept whole.
        let counted = saved.as_ref().map_or(u64::MAX, |saved| saved.transcript_bytes);
        let transcript = Lines::open(&dir.join("transcript.jsonl"), counted)?;
        let stdout = open_file(&dir.join("stdout"))?;
        let stdout_bytes = stdout.metadata()?.len();
        let mut saved = saved.unwrap_or_else(|| {
            let is_new = last.is_none() && stdout_bytes == 0 && transcript.len() == 0;
            let conversation =
                if is_new { Conversation::default() } else { Conversation::after_loss(crate::now_ms()) };
            Checkpoint { consumed: stdout_bytes, conversation, ..Checkpoint::default() }
        });
        saved.format = FORMAT;
        saved.consumed = saved.consumed.min(stdout_bytes);
        let scanned = saved.consumed;
        let mut journal =
            Self { saved, checkpoint_path, checkpoints, transcript, stdout, stdout_bytes, scanned };
        journal.save(Vec::new(), 0)?;
        Ok(journal)
    }

    /// Moves what the pipe has to `stdout`. Zero means that the pipe is closed.
    pub fn take_from(&mut self, pipe: BorrowedFd<'_>) -> io::Result<usize> {
        let moved = move_to_file(pipe, &self.stdout, self.stdout_bytes, CHUNK_BYTES)?;
        self.stdout_bytes += moved as u64;
        Ok(moved)
    }

    /// Hands over each whole line that is unread, and None for one that is too long.
    pub fn consume(&mut self, mut take: impl FnMut(&mut Checkpoint, Option<&[u8]>)) -> io::Result<()> {
        while self.scanned < self.stdout_bytes {
            let start = self.scanned;
            let chunk = self.read(start, self.stdout_bytes.min(start + CHUNK_BYTES as u64))?;
            self.scanned += chunk.len() as u64;
            for at in memchr::memchr_iter(b'\n', &chunk) {
                let (from, end) = (self.saved.consumed, start + at as u64);
                match from.checked_sub(start) {
                    _ if std::mem::take(&mut self.saved.is_skipping) => {}
                    Some(from) => take(&mut self.saved, Some(&chunk[from as usize..at])),
                    None => {
                        let line = self.read(from, end)?;
                        take(&mut self.saved, Some(&line));
                    }
                }
                self.saved.consumed = end + 1;
            }
            if !self.saved.is_skipping && self.scanned - self.saved.consumed > LINE_BYTES {
                self.saved.is_skipping = true;
                take(&mut self.saved, None);
            }
            if self.saved.is_skipping {
                self.saved.consumed = self.scanned;
            }
        }
        Ok(())
    }

    /// Appends entries, and then the checkpoint that counts them.
    pub fn save(&mut self, bodies: Vec<EntryBody>, ts_ms: u64) -> io::Result<Vec<Entry>> {
        let (mut entries, mut lines) = (Vec::new(), Vec::new());
        for body in bodies {
            let entry = Entry { position: self.transcript.len() + lines.len() as u64, ts_ms, body };
            serde_json::to_writer(&mut lines, &entry)?;
            lines.push(b'\n');
            entries.push(entry);
        }
        self.transcript.append(&lines)?;
        self.saved.transcript_bytes = self.transcript.len();
        self.checkpoint()?;
        if self.saved.consumed == self.stdout_bytes && self.stdout_bytes > RECYCLE_BYTES {
            self.clear_stdout()?;
        }
        Ok(entries)
    }

    /// A checkpoint that counts past the end of `stdout` reads as counting none of it.
    pub fn clear_stdout(&mut self) -> io::Result<()> {
        self.stdout.set_len(0)?;
        (self.stdout_bytes, self.scanned, self.saved.consumed) = (0, 0, 0);
        self.checkpoint()
    }

    /// Returns the half line that a dead process left.
    pub fn end_of_output(&mut self) -> io::Result<Vec<u8>> {
        let rest = if self.saved.is_skipping {
            Vec::new()
        } else {
            self.read(self.saved.consumed, self.stdout_bytes)?
        };
        (self.saved.consumed, self.scanned, self.saved.is_skipping) =
            (self.stdout_bytes, self.stdout_bytes, false);
        Ok(rest)
    }

    pub fn page(&self, before: Option<u64>, count: usize) -> io::Result<TranscriptPage> {
        let lines = self.transcript.before(before.unwrap_or(u64::MAX), count, PAGE_BYTES)?;
        let before = lines.first().map(|(at, _)| *at).filter(|at| *at > 0);
        let parse = |(position, line): (u64, Vec<u8>)| {
            serde_json::from_slice(&line).unwrap_or_else(|error| {
                let text = format!("[troupe] this entry is unreadable: {error}");
                Entry { position, ts_ms: 0, body: EntryBody::System { text, raw: None } }
            })
        };
        Ok(TranscriptPage {
            entries: lines.into_iter().map(parse).collect(),
            before,
            ..TranscriptPage::default()
        })
    }

    fn checkpoint(&mut self) -> io::Result<()> {
        let mut line = serde_json::to_vec(&self.saved)?;
        line.push(b'\n');
        if self.checkpoints.len() < RECYCLE_BYTES {
            return self.checkpoints.append(&line);
        }
        let fresh = self.checkpoint_path.with_extension("new");
        fs::write(&fresh, line)?;
        fs::rename(fresh, &self.checkpoint_path)?;
        self.checkpoints = Lines::open(&self.checkpoint_path, u64::MAX)?;
        Ok(())
    }

    fn read(&self, from: u64, to: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; (to - from) as usize];
        self.stdout.read_exact_at(&mut bytes, from).map(|()| bytes)
    }
}

/// The end of the transcript of an agent whose actor has stopped.
pub(crate) fn last_entries(dir: &Path) -> io::Result<Vec<Entry>> {
    Ok(Journal::open(dir)?.page(None, troupe_protocol::limits::TRANSCRIPT_PAGE)?.entries)
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::fd::AsFd;

    use super::*;

    /// Passes bytes through a real pipe, and returns the lines that come out.
    fn feed(journal: &mut Journal, bytes: &[u8]) -> Vec<String> {
        let (reader, mut writer) = io::pipe().unwrap();
        let mut lines = Vec::new();
        for part in bytes.chunks(4096).chain([&[][..]]) {
            if !part.is_empty() {
                writer.write_all(part).unwrap();
                assert_eq!(journal.take_from(reader.as_fd()).unwrap(), part.len());
            }
            let keep =
                |line: Option<&[u8]>| String::from_utf8_lossy(line.unwrap_or(b"(too long)")).into_owned();
            journal.consume(|_, line| lines.push(keep(line))).unwrap();
        }
        lines
    }

    fn text(text: &str) -> EntryBody {
        EntryBody::Text { text: text.to_owned() }
    }

    #[test]
    fn a_kill_loses_no_line_and_repeats_none_that_was_saved() {
        let dir = tempfile::tempdir().unwrap();
        let mut journal = Journal::open(dir.path()).unwrap();
        assert_eq!(feed(&mut journal, b"one\ntw"), ["one"]);
        journal.save(vec![text("one")], 1).unwrap();
        assert_eq!(feed(&mut journal, b"o\nthr"), ["two"]);
        journal.transcript.append(b"{\"written just before\": \"the kill\"}\n").unwrap();

        let mut journal = Journal::open(dir.path()).unwrap();
        assert_eq!(feed(&mut journal, b"ee\n"), ["two", "three"]);
        let entries = journal.page(None, 10).unwrap().entries;
        assert_eq!(entries.into_iter().map(|entry| entry.body).collect::<Vec<_>>(), [text("one")]);
    }

    #[test]
    fn a_line_past_the_limit_is_skipped_and_its_disk_given_back() {
        let dir = tempfile::tempdir().unwrap();
        let mut journal = Journal::open(dir.path()).unwrap();
        assert_eq!(feed(&mut journal, &vec![b'x'; LINE_BYTES as usize + 10_000]), ["(too long)"]);
        journal.save(Vec::new(), 1).unwrap();
        assert_eq!(fs::metadata(dir.path().join("stdout")).unwrap().len(), 0);
        assert_eq!(feed(&mut Journal::open(dir.path()).unwrap(), b"xx\nnext\n"), ["next"]);
    }
}

//! The stored screen, and the places in the log and the history that it belongs to.
//!
//! Two files are overwritten in turn, so a write that is cut short leaves the other one whole.
//! Renaming would do the same, but it makes ext4 start a flush, which stalls the caller.
//!
//! A file is `FORMAT`, a checksum and a length (8 bytes each, little-endian), and then that many
//! bytes: a line of JSON and the escape sequences that paint the screen.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use troupe_protocol::TermSize;

use super::history::Position;
use super::screen::Ending;

/// The version covers the history files too. With any other, the pane is rebuilt from its log.
const FORMAT: &[u8] = b"troupe pane 1\n";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mark {
    pub size: TermSize,
    pub log_end: u64,
    pub history: Position,
    pub history_ending: Ending,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Header {
    serial: u64,
    mark: Mark,
}

pub struct Checkpoints {
    dir: PathBuf,
    latest: Header,
}

impl Checkpoints {
    /// Finds the latest whole checkpoint, or stores an empty screen of `size`.
    pub fn open(dir: &Path, size: TermSize) -> io::Result<Self> {
        let mut this = Self { dir: dir.to_owned(), latest: Header::default() };
        let found = [this.load(0)?, this.load(1)?].into_iter().flatten().map(|(header, _)| header);
        match found.max_by_key(|header| header.serial) {
            Some(header) => this.latest = header,
            None => this.save(Mark { size, ..Mark::default() }, &[])?,
        }
        Ok(this)
    }

    pub fn mark(&self) -> Mark {
        self.latest.mark
    }

    /// What paints the latest screen; nothing if its file has been damaged since.
    pub fn screen(&self) -> io::Result<Vec<u8>> {
        Ok(self.load(self.latest.serial)?.map(|(_, screen)| screen).unwrap_or_default())
    }

    pub fn save(&mut self, mark: Mark, screen: &[u8]) -> io::Result<()> {
        let header = Header { serial: self.latest.serial + 1, mark };
        let body = [&serde_json::to_vec(&header)?, &b"\n"[..], screen].concat();
        let length = body.len() as u64;
        let all = [FORMAT, &checksum(&body).to_le_bytes(), &length.to_le_bytes(), &body].concat();
        let path = self.path(header.serial);
        File::options().write(true).create(true).truncate(false).open(path)?.write_all(&all)?;
        self.latest = header;
        Ok(())
    }

    fn load(&self, serial: u64) -> io::Result<Option<(Header, Vec<u8>)>> {
        match fs::read(self.path(serial)) {
            Ok(bytes) => Ok(decode(&bytes)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn path(&self, serial: u64) -> PathBuf {
        self.dir.join(format!("checkpoint.{}", serial % 2))
    }
}

fn decode(bytes: &[u8]) -> Option<(Header, Vec<u8>)> {
    let (sum, rest) = bytes.strip_prefix(FORMAT)?.split_first_chunk()?;
    let (length, rest) = rest.split_first_chunk()?;
    let body = rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    if checksum(body) != u64::from_le_bytes(*sum) {
        return None;
    }
    let newline = memchr::memchr(b'\n', body)?;
    Some((serde_json::from_slice(&body[..newline]).ok()?, body[newline + 1..].to_vec()))
}

/// FNV-1a. It has to catch a torn write, not an adversary.
fn checksum(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0xcbf2_9ce4_8422_2325, |sum, byte| (sum ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3))
}

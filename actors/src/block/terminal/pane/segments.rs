//! A stream of bytes kept in files named `NAME.OFFSET`, so that its old end can be deleted.
//!
//! Offsets count from the start of the stream. At most one descriptor is held, for the last file.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub struct Segments {
    dir: PathBuf,
    name: &'static str,
    /// Where each file but the last starts, oldest first.
    older: Vec<u64>,
    last: u64,
    end: u64,
    file: Option<File>,
}

impl Segments {
    /// Keeps the newest files that join up without a gap.
    pub fn open(dir: &Path, name: &'static str) -> io::Result<Self> {
        let mut found = Vec::new();
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            if let Some(start) = entry.file_name().to_str().and_then(|file| start_of(file, name)) {
                found.push(start..start.saturating_add(entry.metadata()?.len()));
            }
        }
        found.sort_by_key(|span| span.start);
        let joined = found.windows(2).rposition(|pair| pair[0].end != pair[1].start).map_or(0, |gap| gap + 1);
        let first = found.get(joined).map_or(0, |span| span.start);
        let Range { start: last, end } = found.pop().unwrap_or(0..0);
        let older = found.iter().map(|span| span.start).collect();
        let mut this = Self { dir: dir.to_owned(), name, older, last, end, file: None };
        this.delete_before(first)?;
        Ok(this)
    }

    pub fn start(&self) -> u64 {
        self.older.first().copied().unwrap_or(self.last)
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    /// Where the file that is being written starts.
    pub fn last_start(&self) -> u64 {
        self.last
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let length = self.end - self.last;
        let file = self.file()?;
        if let Err(error) = file.write_all_at(bytes, length) {
            // Part of a write on a full disk must not turn up at the next opening.
            file.set_len(length)?;
            return Err(error);
        }
        self.end += bytes.len() as u64;
        Ok(())
    }

    /// Reads a range that lies within `start()..end()`.
    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
        let mut unread = &mut bytes[..];
        for &start in self.older.iter().chain([&self.last]).rev() {
            let skipped = start.saturating_sub(range.start) as usize;
            if skipped >= unread.len() {
                continue;
            }
            let (before, part) = unread.split_at_mut(skipped);
            let at = range.start.saturating_sub(start);
            match &self.file {
                Some(file) if start == self.last => file.read_exact_at(part, at)?,
                _ => File::open(self.path(start))?.read_exact_at(part, at)?,
            }
            unread = before;
        }
        Ok(bytes)
    }

    /// Goes on in a new file.
    pub fn roll(&mut self) {
        if self.end > self.last {
            self.older.push(self.last);
            self.last = self.end;
            self.close();
        }
    }

    /// Deletes the files that hold nothing from `offset` on.
    pub fn delete_before(&mut self, offset: u64) -> io::Result<()> {
        while !self.older.is_empty() && self.older.get(1).copied().unwrap_or(self.last) <= offset {
            self.delete(self.older[0])?;
            self.older.remove(0);
        }
        Ok(())
    }

    /// Makes `end` the end of the stream. If that is not within what is kept, nothing is kept.
    pub fn set_end(&mut self, end: u64) -> io::Result<()> {
        if end == self.end {
            return Ok(());
        }
        self.close();
        while self.last > end || end > self.end {
            self.delete(self.last)?;
            (self.last, self.end) = self.older.pop().map_or((end, end), |start| (start, self.last));
        }
        let length = end - self.last;
        self.file()?.set_len(length)?;
        self.end = end;
        self.close();
        Ok(())
    }

    pub fn close(&mut self) {
        self.file = None;
    }

    fn file(&mut self) -> io::Result<&File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(self.path(self.last))?,
        };
        Ok(self.file.insert(file))
    }

    fn delete(&self, start: u64) -> io::Result<()> {
        match fs::remove_file(self.path(start)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    fn path(&self, start: u64) -> PathBuf {
        self.dir.join(format!("{}.{start}", self.name))
    }
}

fn start_of(file: &str, name: &str) -> Option<u64> {
    file.strip_prefix(name)?.strip_prefix('.')?.parse().ok()
}

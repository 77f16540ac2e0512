//! An append-only file of lines, which a kill can leave with half a line at its end.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The first step back when looking for line starts. Each further step is twice as long.
const FIRST_STEP_BYTES: u64 = 32 << 10;

pub(super) fn open_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

pub(super) struct Lines {
    file: File,
    len: u64,
}

impl Lines {
    /// Keeps the whole lines within the first `most` bytes.
    pub fn open(path: &Path, most: u64) -> io::Result<Self> {
        let file = open_file(path)?;
        let mut lines = Self { len: file.metadata()?.len().min(most), file };
        lines.len =
            lines.before(lines.len, 1, u64::MAX)?.pop().map_or(0, |(at, line)| at + line.len() as u64);
        lines.file.set_len(lines.len)?;
        Ok(lines)
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        self.file.write_all_at(lines, self.len)?;
        self.len += lines.len() as u64;
        Ok(())
    }

    /// The last `count` whole lines that end by `end`, each with where it starts. There are fewer if
    /// they pass `bytes`, but one at least.
    pub fn before(&self, end: u64, count: usize, bytes: u64) -> io::Result<Vec<(u64, Vec<u8>)>> {
        let (end, mut step) = (end.min(self.len), FIRST_STEP_BYTES);
        loop {
            let start = end.saturating_sub(step);
            let mut text = vec![0; (end - start) as usize];
            self.file.read_exact_at(&mut text, start)?;
            let ends = memchr::memchr_iter(b'\n', &text).map(|at| at + 1);
            let bounds: Vec<usize> = (start == 0).then_some(0).into_iter().chain(ends).collect();
            let found = bounds.len().saturating_sub(1);
            if start == 0 || found >= count || (found > 0 && step >= bytes) {
                let wanted = bounds.windows(2).skip(found.saturating_sub(count));
                return Ok(wanted
                    .map(|line| (start + line[0] as u64, text[line[0]..line[1]].to_vec()))
                    .collect());
            }
            step *= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_paged_from_the_end_and_a_torn_one_is_dropped() {
        let dir = tempfile::tempdir().unwrap();
        let (path, long) = (dir.path().join("lines"), "x".repeat(100_000));
        std::fs::write(&path, format!("a\n{long}\nb\nc\ntorn")).unwrap();
        let mut lines = Lines::open(&path, u64::MAX).unwrap();
        lines.append(b"d\n").unwrap();
        let page = lines.before(u64::MAX, 3, u64::MAX).unwrap();
        assert_eq!(
            page,
            [(100_003, b"b\n".to_vec()), (100_005, b"c\n".to_vec()), (100_007, b"d\n".to_vec())]
        );
        let above = lines.before(page[0].0, 5, u64::MAX).unwrap();
        assert_eq!(
            above.iter().map(|(at, line)| (*at, line.len())).collect::<Vec<_>>(),
            [(0, 2), (2, 100_001)]
        );
        assert_eq!(Lines::open(&path, 50).unwrap().len(), 2);
    }
}

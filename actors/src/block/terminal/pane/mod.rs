//! One terminal's output, in its simplest form: an uncapped log that is replayed into an emulator.
//! Queries are answered but not yet stripped, and a snapshot is the tail of the log.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::mpsc;

use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::test::TermSize as GridSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::Processor;
use bytes::Bytes;
use troupe_protocol::TermSize;

/// A client further behind than this is better served by a snapshot.
const MOST_BEHIND: u64 = 8 << 20;

pub struct Pane {
    log: File,
    end: u64,
    size: TermSize,
    term: Term<Replies>,
    parser: Processor,
    replies: mpsc::Receiver<String>,
}

pub struct Appended {
    pub shown: Bytes,
    pub replies: Vec<u8>,
}

struct Replies(mpsc::Sender<String>);

impl EventListener for Replies {
    fn send_event(&self, event: Event) {
        if let Event::PtyWrite(text) = event {
            let _ = self.0.send(text);
        }
    }
}

fn grid_size(size: TermSize) -> GridSize {
    GridSize::new(usize::from(size.cols).max(2), usize::from(size.rows).max(1))
}

impl Pane {
    pub fn open(dir: &Path, size: TermSize) -> io::Result<Pane> {
        fs::create_dir_all(dir)?;
        let log = File::options().read(true).append(true).create(true).open(dir.join("log"))?;
        let old = fs::read(dir.join("log"))?;
        let (sender, replies) = mpsc::channel();
        let term = Term::new(Config::default(), &grid_size(size), Replies(sender));
        let mut pane = Pane { log, end: old.len() as u64, size, term, parser: Processor::new(), replies };
        pane.emulate(&old);
        Ok(pane)
    }

    fn emulate(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.parser.advance(&mut self.term, bytes);
        self.parser.stop_sync(&mut self.term);
        self.replies.try_iter().flat_map(String::into_bytes).collect()
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<Appended> {
        self.log.write_all(bytes)?;
        self.end += bytes.len() as u64;
        Ok(Appended { shown: Bytes::copy_from_slice(bytes), replies: self.emulate(bytes) })
    }

    pub fn resize(&mut self, size: TermSize) -> io::Result<()> {
        self.size = size;
        self.term.resize(grid_size(size));
        Ok(())
    }

    pub fn size(&self) -> TermSize {
        self.size
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn read_log(&self, from: u64, most: usize) -> io::Result<Option<Bytes>> {
        let Some(behind) = self.end.checked_sub(from).filter(|behind| *behind <= MOST_BEHIND) else {
            return Ok(None);
        };
        let mut bytes = vec![0; most.min(behind as usize)];
        self.log.read_exact_at(&mut bytes, from)?;
        Ok(Some(bytes.into()))
    }

    pub fn snapshot(&mut self) -> io::Result<Vec<u8>> {
        Ok(self.read_log(self.end.saturating_sub(MOST_BEHIND), usize::MAX)?.unwrap_or_default().into())
    }

    pub fn text(&mut self, lines: Option<usize>, _ansi: bool) -> io::Result<String> {
        let top = if lines.is_some() { self.term.topmost_line() } else { Line(0) };
        let end = Point::new(self.term.bottommost_line(), self.term.last_column());
        let text = self.term.bounds_to_string(Point::new(top, Column(0)), end);
        let all: Vec<&str> = text.trim_end().lines().collect();
        Ok(all[all.len().saturating_sub(lines.unwrap_or(usize::MAX))..].join("\n"))
    }

    pub fn bracketed_paste(&mut self) -> io::Result<bool> {
        Ok(self.term.mode().contains(TermMode::BRACKETED_PASTE))
    }

    pub fn application_cursor(&mut self) -> io::Result<bool> {
        Ok(self.term.mode().contains(TermMode::APP_CURSOR))
    }

    pub fn reset_modes(&mut self) -> io::Result<Appended> {
        let leave = if self.term.mode().contains(TermMode::ALT_SCREEN) { "\x1b[?1049l" } else { "" };
        self.append(format!("{leave}\x1b[?1;1000;1002;1003;1004;1006;2004l\x1b[?25h\x1b[m").as_bytes())
    }

    pub fn rest(&mut self) -> io::Result<()> {
        self.term.grid_mut().truncate();
        Ok(())
    }
}

//! The state of a terminal, with no I/O and no scrollback: rows that leave the top are handed out.
//!
//! The grid, the cells and the parser are alacritty_terminal's. What each sequence does is decided
//! here and follows xterm.js, because alacritty's `Term` hides state that a snapshot needs (margins,
//! tab stops, the other screen) and differs from xterm.js in ways that a client would see.

mod buffer;
mod dispatch;
mod modes;
mod palette;
mod pen;
mod render;
mod resize;
mod snapshot;

use std::mem;

use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::Parser;
use troupe_protocol::TermSize;

use self::buffer::Buffer;
use self::modes::Modes;
pub use self::modes::{APPLICATION_CURSOR, BRACKETED_PASTE};
pub use self::palette::{colour_address, colour_slots};
pub use self::render::Ending;
use super::Glance;

/// A wide character needs two columns.
const LEAST_COLS: usize = 2;

pub struct Screen {
    active: Buffer,
    /// The primary buffer, while the alternate one is active.
    parked: Option<Buffer>,
    modes: Modes,
    /// The last thing done was to print a character, so it can be repeated or combined with.
    just_printed: bool,
}

impl Screen {
    pub fn new(size: TermSize) -> Self {
        let active = Buffer::primary(usize::from(size.rows), usize::from(size.cols).max(LEAST_COLS));
        Self { active, parked: None, modes: Modes::default(), just_printed: false }
    }

    /// The screen that gave `snapshot` and `history_ending`.
    pub fn restore(size: TermSize, snapshot: &[u8], history_ending: Ending) -> Self {
        let mut screen = Self::new(size);
        screen.feed(snapshot);
        screen.primary_mut().scrolled.ending = history_ending;
        screen
    }

    /// Takes whole characters and sequences.
    pub fn feed(&mut self, bytes: &[u8]) {
        Parser::new().advance(self, bytes);
    }

    pub fn rows(&self) -> usize {
        self.active.rows()
    }

    pub fn cols(&self) -> usize {
        self.active.cols()
    }

    pub fn is_alternate(&self) -> bool {
        self.parked.is_some()
    }

    pub fn modes(&self) -> &Modes {
        &self.modes
    }

    /// Whether a mode is set; `None` if it is not known here.
    pub fn mode(&self, private: bool, number: u16) -> Option<bool> {
        match (private, number) {
            (true, 47 | 1047 | 1049) => Some(self.parked.is_some()),
            (true, _) => self.modes.private(number),
            (false, modes::INSERT) => Some(self.modes.insert),
            (false, modes::NEWLINE) => Some(self.modes.newline),
            (false, _) => None,
        }
    }

    pub fn keyboard_flags(&self) -> u16 {
        self.active.keyboard.flags()
    }

    /// Row and column from 1, counted from the margin in origin mode.
    pub fn reported_cursor(&self) -> (usize, usize) {
        (self.active.y().saturating_sub(self.reach().start) + 1, self.active.x() + 1)
    }

    /// The sequence, without its CSI, that sets what DECRQSS calls `name`.
    pub fn setting(&self, name: &str) -> Option<String> {
        match name {
            "m" => Some(String::from_utf8_lossy(&self.pen()[2..]).into_owned()),
            "r" => Some(format!("{};{}r", self.active.margins.start + 1, self.active.margins.end)),
            " q" => Some(format!("{} q", self.modes.cursor_style)),
            _ => None,
        }
    }

    /// The SGR sequence that sets the current pen, whatever was set before.
    pub fn pen(&self) -> Vec<u8> {
        let mut out = Vec::new();
        pen::write_sgr(self.active.pen(), true, &mut out);
        out
    }

    /// How the last row of history ends. Unless it ends its line, the top row is the rest.
    pub fn history_ending(&self) -> Ending {
        self.primary().scrolled.ending
    }

    /// Whether history was cleared since the last call, and the rendered rows that left after that.
    pub fn take_scrolled(&mut self) -> (bool, Vec<u8>) {
        let scrolled = &mut self.primary_mut().scrolled;
        (mem::take(&mut scrolled.cleared), mem::take(&mut scrolled.text))
    }

    pub fn visible_lines(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.active.render(&mut out);
        out
    }

    /// `text` is what lies above the screen, and the rows are added to it.
    pub fn glance(&self, mut text: String) -> Glance {
        let mut faint = Vec::new();
        for y in 0..self.rows() {
            let row = self.active.row(y);
            let inked = row.iter().rposition(|cell| cell.c != ' ').map_or(0, |x| x + 1);
            for cell in row[..inked].iter().filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER)) {
                faint.extend(cell.flags.contains(Flags::DIM).then_some(text.len()));
                text.extend([&cell.c].into_iter().chain(cell.zerowidth().into_iter().flatten()));
            }
            text.push('\n');
        }
        text.truncate(text.trim_end_matches('\n').len());
        Glance {
            text,
            faint,
            title: self.modes.title.clone(),
            takes_pastes: self.modes.is_set(BRACKETED_PASTE),
        }
    }

    /// The primary screen, and then the alternate one if that is active.
    pub fn all_lines(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.parked.iter().chain([&self.active]).for_each(|buffer| buffer.render(&mut out));
        out
    }

    /// Whether plain output does here what it does on a new screen with the same width and pen.
    pub fn can_skip(&self) -> bool {
        let buffer = &self.active;
        self.rows() > 1
            && buffer.has_full_margins()
            && buffer.has_default_tabs()
            && buffer.has_default_charsets()
            && buffer.pen().hyperlink().is_none()
            && self.modes.prints_plainly()
    }

    /// Hands out the rows above the cursor as if they had scrolled off. False if history is not kept.
    pub fn scroll_out(&mut self) -> bool {
        self.active.scroll_out();
        self.parked.is_none()
    }

    /// Puts the cursor on a new last row, and has the rows above it scroll off into nothing.
    pub fn start_at_bottom(&mut self) {
        self.active.start_at_bottom();
    }

    fn primary(&self) -> &Buffer {
        self.parked.as_ref().unwrap_or(&self.active)
    }

    fn primary_mut(&mut self) -> &mut Buffer {
        self.parked.as_mut().unwrap_or(&mut self.active)
    }

    /// The rows that the cursor can be sent to.
    fn reach(&self) -> std::ops::Range<usize> {
        if self.modes.is_set(modes::ORIGIN) { self.active.margins.clone() } else { 0..self.rows() }
    }
}

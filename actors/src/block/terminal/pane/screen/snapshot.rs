//! Writes a screen as the escape sequences that make any terminal of its size look and act like it.
//!
//! The same bytes serve xterm.js, a person's own terminal and the checkpoint. So they use no full
//! reset, ask nothing, and leave alone the scrollback and any colour that the program did not set.

use alacritty_terminal::grid::{Charsets, Cursor};
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::StandardCharset;

use super::buffer::{self, Buffer};
use super::dispatch::CHARSETS;
use super::modes::{KeyboardStack, Modes, ORIGIN};
use super::pen::Brush;
use super::{Screen, render};

/// Any wide character will do: it is printed to cause a wrap, and then erased.
const WIDE_FILLER: &str = "\u{3000}";

pub fn with_returns(lines: &[u8]) -> Vec<u8> {
    lines.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..])
}

impl Screen {
    /// `history` is rendered lines to put above the screen.
    pub fn snapshot(&self, history: &[u8]) -> Vec<u8> {
        let mut out = Painter::default();
        out.neutral();
        out.history(history, self.primary());
        if let Some(primary) = &self.parked {
            out.buffer(primary);
            out.enter_alternate(primary);
        }
        out.buffer(&self.active);
        self.modes.write_titles(&mut out.bytes);
        self.modes.palette.write(&mut out.bytes);
        let mut overwriting = self.modes.clone();
        overwriting.insert = false;
        overwriting.write(Some(&Modes::default()), &mut out.bytes);

        let (buffer, top) = (&self.active, self.reach().start);
        out.cursor(buffer, top);
        self.modes.write(Some(&overwriting), &mut out.bytes);
        out.pen(&buffer.grid.cursor, buffer.shift);
        // A repeat or a combining mark may come next, and terminals apply those only to a character
        // that they have just printed.
        if let Some(x) = buffer.previous_x().filter(|_| self.just_printed) {
            let cell = &buffer.row(buffer.y())[x];
            out.go_to(buffer.y() - top, x);
            if self.modes.insert {
                out.write(format!("\x1b[{}P", render::width(cell)));
            }
            render::character(cell, &mut out.bytes);
        }
        out.bytes
    }

    /// What returns to the primary screen and to the default modes, margins, tab stops and pen.
    pub fn undo_modes(&self) -> Vec<u8> {
        let (active, primary) = (&self.active, self.primary());
        let mut out = Painter::default();
        self.modes.undone().write(Some(&self.modes), &mut out.bytes);
        self.modes.palette.write_undo(&mut out.bytes);
        out.undo_buffer(active);
        let mut moved = self.modes.is_set(ORIGIN) || !active.has_full_margins();
        if self.parked.is_some() {
            out.write("\x1b[?1049l");
            out.undo_buffer(primary);
            out.default_pen();
            moved =
                !primary.has_full_margins() || primary.grid.saved_cursor.point != primary.grid.cursor.point;
        } else if *active.pen() != Cell::default() || !active.has_default_charsets() {
            out.default_pen();
        }
        if !primary.has_default_tabs() {
            out.tabs(&(0..self.cols()).map(buffer::is_default_tab).collect::<Vec<_>>(), true);
            moved = true;
        }
        if moved {
            out.cursor(primary, 0);
            out.brush.reset(&mut out.bytes);
        }
        out.bytes
    }
}

/// Output, and what its reader has as pen and character sets.
#[derive(Default)]
struct Painter {
    bytes: Vec<u8>,
    brush: Brush,
    charsets: Charsets,
    shift: usize,
}

impl Painter {
    fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.bytes.extend_from_slice(bytes.as_ref());
    }

    fn go_to(&mut self, y: usize, x: usize) {
        self.write(format!("\x1b[{};{}H", y + 1, x + 1));
    }

    /// From any state, even the middle of a sequence, to an empty primary screen with default modes.
    fn neutral(&mut self) {
        self.write("\x18");
        self.write(KeyboardStack::CLEAR);
        self.write("\x1b[?1049l");
        Modes::default().write(None, &mut self.bytes);
        self.default_pen();
        self.clear();
    }

    fn default_pen(&mut self) {
        self.write("\x1b[0m\x1b]8;;\x1b\\\x1b(B\x1b)B\x1b*B\x1b+B\x0f");
        (self.brush, self.charsets, self.shift) = Default::default();
    }

    fn clear(&mut self) {
        self.write(KeyboardStack::CLEAR);
        self.write("\x1b[r\x1b[H\x1b[J");
    }

    /// Prints lines and scrolls them just out of view.
    fn history(&mut self, lines: &[u8], below: &Buffer) {
        if lines.is_empty() {
            return;
        }
        self.write(with_returns(lines));
        if !lines.ends_with(b"\n") {
            self.write(WIDE_FILLER);
        }
        self.write("\n".repeat(below.rows() - 1));
        self.write(format!("\x1b[H\x1b[{}X", below.cols()));
    }

    /// Everything of a buffer but its cursor, onto an empty screen.
    fn buffer(&mut self, buffer: &Buffer) {
        (0..buffer.used_rows()).for_each(|y| self.row(y, buffer.row(y)));
        self.tabs(&buffer.tabs, buffer.has_default_tabs());
        if !buffer.has_full_margins() {
            self.write(format!("\x1b[{};{}r", buffer.margins.start + 1, buffer.margins.end));
        }
        buffer.keyboard.write(&mut self.bytes);
        self.saved_cursor(buffer, "\x1b7");
    }

    fn row(&mut self, y: usize, row: &[Cell]) {
        let (printed, erased) = render::parts(row);
        self.go_to(y, 0);
        render::cells(printed, &mut self.brush, &mut self.bytes);
        if let Some(cell) = erased {
            self.brush.change_to(cell, &mut self.bytes);
            self.write(format!("\x1b[{}X", row.len() - printed.len()));
        }
        if render::is_wrapped(row) {
            // Only printing past the end makes a terminal join two rows.
            if let Some(padding) = row.get(printed.len()) {
                self.brush.change_to(padding, &mut self.bytes);
            }
            self.write(WIDE_FILLER);
            self.brush.reset(&mut self.bytes);
            self.go_to(y + 1, 0);
            self.write("\x1b[2X");
        }
    }

    fn tabs(&mut self, stops: &[bool], are_default: bool) {
        self.write("\x1b[3g");
        for x in (1..stops.len()).filter(|x| stops[*x]) {
            self.write(format!("\x1b[{}G\x1bH", x + 1));
        }
        if are_default {
            // Where it is known, this also restores the stops that a wider window would have.
            self.write("\x1b[?5W");
        }
    }

    fn saved_cursor(&mut self, buffer: &Buffer, save: &str) {
        let saved = &buffer.grid.saved_cursor;
        self.go_to(saved.point.line.0 as usize, saved.point.column.0);
        self.pen(saved, buffer.saved_shift);
        self.write(save);
        self.pen(&Cursor::default(), 0);
    }

    fn enter_alternate(&mut self, primary: &Buffer) {
        if primary.grid.saved_cursor.point == primary.grid.cursor.point {
            self.saved_cursor(primary, "\x1b[?1049h");
        } else {
            self.go_to(primary.y(), primary.x());
            self.write("\x1b[?1047h");
        }
        self.clear();
    }

    /// Places the cursor, in a terminal whose rows count from `top`.
    fn cursor(&mut self, buffer: &Buffer, top: usize) {
        let y = buffer.y();
        match buffer.previous_x().filter(|_| buffer.wrap_pending()) {
            // Only printing the last character leaves a wrap pending.
            Some(x) => {
                self.go_to(y - top, x);
                render::cells(&buffer.row(y)[x..], &mut self.brush, &mut self.bytes);
                // A control that changes nothing, so that the character is no longer the last thing printed.
                self.write("\x0f");
            }
            None => self.go_to(y - top, buffer.x()),
        }
    }

    fn pen(&mut self, cursor: &Cursor<Cell>, shift: usize) {
        self.brush.change_to(&cursor.template, &mut self.bytes);
        for (index, slot) in CHARSETS.into_iter().zip(b'('..) {
            if self.charsets[index] != cursor.charsets[index] {
                self.write([
                    0x1b,
                    slot,
                    if cursor.charsets[index] == StandardCharset::Ascii { b'B' } else { b'0' },
                ]);
            }
        }
        if self.shift != shift {
            self.write(["\x0f", "\x0e", "\x1bn", "\x1bo"][shift]);
        }
        (self.charsets, self.shift) = (cursor.charsets, shift);
    }

    fn undo_buffer(&mut self, buffer: &Buffer) {
        if buffer.keyboard != KeyboardStack::default() {
            self.write(KeyboardStack::CLEAR);
        }
        if !buffer.has_full_margins() {
            self.write("\x1b[r");
        }
    }
}

//! What each character, control and escape sequence does to the screen.

use std::mem;

use alacritty_terminal::grid::Cursor;
use alacritty_terminal::term::cell::{Cell, Hyperlink};
use alacritty_terminal::vte::ansi::{CharsetIndex, StandardCharset};
use alacritty_terminal::vte::{Params, Perform};
use troupe_protocol::limits::TERMINAL_AXIS;
use unicode_width::UnicodeWidthChar;

use super::buffer::{self, Buffer};
use super::modes::{APPLICATION_KEYPAD, AUTOWRAP, INSERT, NEWLINE, ORIGIN, REVERSE_WRAP};
use super::{Screen, pen, render};

pub const CHARSETS: [CharsetIndex; 4] =
    [CharsetIndex::G0, CharsetIndex::G1, CharsetIndex::G2, CharsetIndex::G3];

/// Programs repeat a character within one row. More would let a few bytes cost milliseconds.
const MOST_REPEATS: usize = TERMINAL_AXIS as usize;
/// The longest link, as in VTE. Every row that it touches repeats it in history.
const MOST_LINK: usize = 2_083;

impl Perform for Screen {
    #[inline]
    fn print(&mut self, c: char) {
        let c = self.active.grid.cursor.charsets[CHARSETS[self.active.shift]].map(c);
        match c.width() {
            Some(0) => self.active.combine(c),
            Some(width) => self.just_printed = self.put(c, width.min(2)),
            None => {}
        }
    }

    fn execute(&mut self, byte: u8) {
        self.just_printed = false;
        let buffer = &mut self.active;
        match byte {
            0x08 => self.backspace(),
            b'\t' => self.tab_forward(1),
            b'\n' | 0x0b | 0x0c => {
                buffer.line_feed();
                if self.modes.newline {
                    buffer.move_to(buffer.y(), 0);
                }
            }
            b'\r' => buffer.move_to(buffer.y(), 0),
            0x0e => buffer.shift = 1,
            0x0f => buffer.shift = 0,
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], ignore: bool, action: char) {
        let just_printed = mem::take(&mut self.just_printed);
        if ignore {
            return;
        }
        let mut values = params.iter().map(|param| param.first().copied().unwrap_or(0));
        match (intermediates, action) {
            ([], 'm') => pen::apply_sgr(&mut self.active.grid.cursor.template, params),
            ([], 'h' | 'l') => values.for_each(|mode| self.set_mode(mode, action == 'h')),
            ([b'?'], 'h' | 'l') => values.for_each(|mode| self.set_private_mode(mode, action == 'h')),
            ([], 'b') if just_printed => self.repeat(values.next().unwrap_or(0)),
            _ => {
                let (first, second) = (values.next().unwrap_or(0), values.next().unwrap_or(0));
                match intermediates {
                    [] => self.standard(action, first, second),
                    _ => self.extended(intermediates, action, first, second),
                }
            }
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _ignore: bool, byte: u8) {
        self.just_printed = false;
        let buffer = &mut self.active;
        let (y, x) = (buffer.y(), buffer.x());
        match (intermediates, byte) {
            ([], b'7') => self.save_cursor(),
            ([], b'8') => self.restore_cursor(),
            ([], b'D') => buffer.line_feed(),
            ([], b'E') => {
                buffer.move_to(y, 0);
                buffer.line_feed();
            }
            ([], b'H') if !buffer.wrap_pending() => buffer.tabs[x] = true,
            ([], b'M') if y == buffer.margins.start => {
                buffer.scroll_down(y, 1);
                buffer.move_to(y, x);
            }
            ([], b'M') => buffer.move_to(y.saturating_sub(1), x),
            ([], b'=' | b'>') => self.modes.set_private(APPLICATION_KEYPAD, byte == b'='),
            ([], b'c') => self.full_reset(),
            ([], b'n') => buffer.shift = 2,
            ([], b'o') => buffer.shift = 3,
            ([b'#'], b'8') => self.fill_for_alignment(),
            ([slot @ b'('..=b'+'], _) => {
                buffer.grid.cursor.charsets[CHARSETS[usize::from(slot - b'(')]] = match byte {
                    b'0' => StandardCharset::SpecialCharacterAndLineDrawing,
                    _ => StandardCharset::Ascii,
                };
            }
            _ => {}
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], _bell_terminated: bool) {
        self.just_printed = false;
        let Some((code, fields)) = params.split_first() else { return };
        let Some(code) = str::from_utf8(code).ok().and_then(|code| code.parse().ok()) else { return };
        let fields = || String::from_utf8_lossy(&fields.join(&b';')).into_owned();
        match code {
            0 | 2 => self.modes.set_title(&fields()),
            4 | 10..=12 => self.modes.palette.set(code, &fields()),
            104 | 110..=112 => self.modes.palette.reset(code, &fields()),
            8 => {
                let fields = fields();
                let link =
                    fields.split_once(';').filter(|(_, uri)| !uri.is_empty() && fields.len() <= MOST_LINK);
                let link = link.map(|(id, uri)| Hyperlink::new(Some(id), uri.to_owned()));
                self.active.grid.cursor.template.set_hyperlink(link);
            }
            _ => {}
        }
    }
}

impl Screen {
    /// False if the character has no room.
    #[inline]
    fn put(&mut self, c: char, width: usize) -> bool {
        let buffer = &mut self.active;
        if !buffer.fits(width) {
            if self.modes.is_set(AUTOWRAP) {
                buffer.wrap();
            } else {
                buffer.move_to(buffer.y(), buffer.x());
                if width > 1 {
                    return false;
                }
            }
        }
        if self.modes.insert {
            buffer.insert_cells(width);
        }
        buffer.put(c, width);
        true
    }

    fn repeat(&mut self, count: u16) {
        let Some(x) = self.active.previous_x() else { return };
        let cell = self.active.row(self.active.y())[x].clone();
        for _ in 0..usize::from(count).clamp(1, MOST_REPEATS) {
            if self.put(cell.c, render::width(&cell)) {
                cell.zerowidth().into_iter().flatten().for_each(|mark| self.active.combine(*mark));
            }
        }
    }

    /// CSI sequences with no prefix and no intermediate.
    fn standard(&mut self, action: char, first: u16, second: u16) {
        let buffer = &mut self.active;
        let (y, x, margins) = (buffer.y(), buffer.x(), buffer.margins.clone());
        let count = usize::from(first.max(1));
        // A margin stops only a cursor that has not passed it.
        let up = y.saturating_sub(count).max(if y >= margins.start { margins.start } else { 0 });
        let down = if y < margins.end { (y + count).min(margins.end - 1) } else { y + count };
        match action {
            'A' => buffer.move_to(up, x),
            'B' => buffer.move_to(down, x),
            'C' | 'a' => buffer.move_to(y, x + count),
            'D' => buffer.move_to(y, x.saturating_sub(count)),
            'E' => buffer.move_to(down, 0),
            'F' => buffer.move_to(up, 0),
            'G' | '`' => buffer.move_to(y, count - 1),
            'H' | 'f' => self.go_to(self.reach().start + count - 1, usize::from(second.max(1)) - 1),
            'd' => self.go_to(self.reach().start + count - 1, x),
            'e' => self.go_to(y + count, x),
            'I' => self.tab_forward(count),
            'Z' if !buffer.wrap_pending() => {
                let stop = (0..x).rev().filter(|x| buffer.tabs[*x]).nth(count - 1);
                buffer.move_to(y, stop.unwrap_or(0));
            }
            'g' if first == 0 && !buffer.wrap_pending() => buffer.tabs[x] = false,
            'g' if first == 3 => buffer.tabs.fill(false),
            'J' => self.erase_in_display(first),
            'K' => self.erase_in_line(first),
            'X' => {
                buffer.erase(y, x..x + count);
                buffer.move_to(y, x);
            }
            '@' => buffer.insert_cells(count),
            'P' => buffer.delete_cells(count),
            'L' | 'M' if !margins.contains(&y) => buffer.move_to(y, x),
            'L' => {
                buffer.scroll_down(y, count);
                buffer.move_to(y, 0);
            }
            'M' => {
                buffer.scroll_up(y, count, false);
                buffer.move_to(y, 0);
            }
            'S' => buffer.scroll_up(margins.start, count, true),
            'T' => buffer.scroll_down(margins.start, count),
            'r' => {
                let bottom = if second == 0 { buffer.rows() } else { buffer.rows().min(second.into()) };
                if bottom > count {
                    buffer.margins = count - 1..bottom;
                    self.go_to(0, 0);
                }
            }
            's' => self.save_cursor(),
            'u' => self.restore_cursor(),
            't' if first == 22 && second != 1 => self.modes.push_title(),
            't' if first == 23 && second != 1 => self.modes.pop_title(),
            _ => {}
        }
    }

    fn extended(&mut self, intermediates: &[u8], action: char, first: u16, second: u16) {
        match (intermediates, action) {
            (b"?", 'J') => self.erase_in_display(first),
            (b"?", 'K') => self.erase_in_line(first),
            (b"?", 'W') if first == 5 => {
                self.active.tabs = (0..self.cols()).map(buffer::is_default_tab).collect()
            }
            (b" ", 'q') if first <= 6 => self.modes.cursor_style = first,
            (b"!", 'p') => self.soft_reset(),
            (b">", 'm') if first == 4 || first == 0 => self.modes.modify_other_keys = second,
            (b">", 'n') if first == 4 => self.modes.modify_other_keys = 0,
            (b">", 'u') => self.active.keyboard.push(first),
            (b"<", 'u') => self.active.keyboard.pop(first.max(1).into()),
            (b"=", 'u') => self.active.keyboard.set(first, second),
            _ => {}
        }
    }

    fn go_to(&mut self, y: usize, x: usize) {
        let reach = self.reach();
        self.active.move_to(y.clamp(reach.start, reach.end - 1), x);
    }

    fn backspace(&mut self) {
        let buffer = &mut self.active;
        let y = buffer.y();
        if !self.modes.is_set(REVERSE_WRAP) {
            buffer.move_to(y, buffer.x().saturating_sub(1));
        } else if let Some(x) = buffer.next_x().checked_sub(1) {
            buffer.move_to(y, x);
        } else if y > buffer.margins.start && y < buffer.margins.end && render::is_wrapped(buffer.row(y - 1))
        {
            buffer.unwrap_into(y);
            buffer.move_to(y - 1, usize::MAX);
        }
    }

    fn tab_forward(&mut self, count: usize) {
        let buffer = &mut self.active;
        if !buffer.wrap_pending() {
            let stop = (buffer.x() + 1..buffer.cols()).filter(|x| buffer.tabs[*x]).nth(count - 1);
            buffer.move_to(buffer.y(), stop.unwrap_or(usize::MAX));
        }
    }

    fn erase_in_line(&mut self, part: u16) {
        let buffer = &mut self.active;
        let (y, x) = (buffer.y(), buffer.next_x());
        match (part, x) {
            (0, 0) | (2, _) => buffer.erase_rows(y..y + 1),
            (0, _) => buffer.erase(y, x..usize::MAX),
            (1, _) => buffer.erase(y, 0..x + 1),
            _ => {}
        }
    }

    fn erase_in_display(&mut self, part: u16) {
        let (y, rows) = (self.active.y(), self.rows());
        match part {
            0 => self.active.erase_rows(y + 1..rows),
            1 => self.active.erase_rows(0..y),
            2 => self.active.erase_rows(0..rows),
            3 if self.parked.is_none() => self.active.scrolled.clear(),
            _ => {}
        }
        if part < 2 {
            self.erase_in_line(part);
        }
    }

    fn set_mode(&mut self, mode: u16, on: bool) {
        match mode {
            INSERT => self.modes.insert = on,
            NEWLINE => self.modes.newline = on,
            _ => {}
        }
    }

    fn set_private_mode(&mut self, mode: u16, on: bool) {
        self.modes.set_private(mode, on);
        if on && matches!(mode, 1048 | 1049) {
            self.save_cursor();
        }
        match mode {
            ORIGIN => self.go_to(0, 0),
            47 | 1047 | 1049 if on => self.enter_alternate(),
            47 | 1047 | 1049 => self.leave_alternate(),
            _ => {}
        }
        if !on && matches!(mode, 1048 | 1049) {
            self.restore_cursor();
        }
    }

    fn enter_alternate(&mut self) {
        if self.parked.is_none() {
            let alternate = Buffer::alternate(self.rows(), self.cols());
            let mut primary = self.switch_to(alternate);
            primary.move_to(primary.y(), primary.x());
            self.active.erase_rows(0..self.rows());
            self.parked = Some(primary);
        }
    }

    fn leave_alternate(&mut self) {
        if let Some(primary) = self.parked.take() {
            self.switch_to(primary);
            if !self.reach().contains(&self.active.y()) {
                self.go_to(self.active.y(), self.active.x());
            }
        }
    }

    /// The cursor belongs to the terminal, and stays where it is.
    fn switch_to(&mut self, mut buffer: Buffer) -> Buffer {
        (buffer.grid.cursor, buffer.shift) = (self.active.grid.cursor.clone(), self.active.shift);
        mem::replace(&mut self.active, buffer)
    }

    fn save_cursor(&mut self) {
        let buffer = &mut self.active;
        buffer.grid.saved_cursor = Cursor { input_needs_wrap: false, ..buffer.grid.cursor.clone() };
        buffer.grid.saved_cursor.template.set_hyperlink(None);
        buffer.saved_shift = buffer.shift;
    }

    fn restore_cursor(&mut self) {
        let buffer = &mut self.active;
        let link = buffer.pen().hyperlink();
        (buffer.grid.cursor, buffer.shift) = (buffer.grid.saved_cursor.clone(), buffer.saved_shift);
        buffer.grid.cursor.template.set_hyperlink(link);
        self.go_to(self.active.y(), self.active.x());
    }

    fn fill_for_alignment(&mut self) {
        let cell = Cell { c: 'E', ..self.active.pen().clone() };
        let cols = self.cols();
        self.active.unwrap_into(0);
        (0..self.rows()).for_each(|y| self.active.cells(y, 0..cols).fill(cell.clone()));
        self.go_to(0, 0);
    }

    fn soft_reset(&mut self) {
        self.modes.soft_reset();
        let buffer = &mut self.active;
        buffer.margins = 0..buffer.rows();
        (buffer.shift, buffer.saved_shift, buffer.grid.saved_cursor) = Default::default();
        (buffer.grid.cursor.template, buffer.grid.cursor.charsets) = Default::default();
    }

    fn full_reset(&mut self) {
        self.modes.full_reset();
        (self.active, self.parked) = (Buffer::primary(self.rows(), self.cols()), None);
        self.active.scrolled.clear();
    }
}

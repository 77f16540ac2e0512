//! Changes the size of a screen. The primary buffer is wrapped again; the alternate one is cropped,
//! since its program redraws it.

use alacritty_terminal::grid::Cursor;
use alacritty_terminal::term::cell::{Cell, Flags};
use troupe_protocol::TermSize;

use super::buffer::Buffer;
use super::{Screen, pen, render, snapshot};

impl Screen {
    /// How many lines of history may come back into view: none unless the screen is full.
    pub fn lines_to_take_back(&self, size: TermSize) -> usize {
        if self.primary().y() + 1 == self.rows() { size.rows.into() } else { 0 }
    }

    /// `taken` is what was taken back from history, with any unfinished line, if that could be done.
    pub fn resize(&mut self, size: TermSize, taken: Option<&[u8]>) {
        let mut fresh = Screen::new(size);
        match taken {
            Some(lines) => fresh.feed(&snapshot::with_returns(lines)),
            None => fresh.active.scrolled.ending = self.history_ending(),
        }
        let mut primary = fresh.active;
        if self.parked.is_some() {
            let mut alternate = Buffer::alternate(primary.rows(), primary.cols());
            crop(&self.active, &mut alternate);
            adopt(&mut self.active, alternate);
        }
        reflow(self.primary(), &mut primary);
        primary.grid.cursor.input_needs_wrap &= self.parked.is_none();
        adopt(self.primary_mut(), primary);
        self.just_printed = false;
    }
}

/// Replaces `old`, keeping all of it that does not depend on the size.
fn adopt(old: &mut Buffer, mut new: Buffer) {
    let (cursor, saved) = (&old.grid.cursor, &old.grid.saved_cursor);
    let Cursor { point, input_needs_wrap, .. } = new.grid.cursor;
    // The cursor that is saved on entering the alternate screen has to follow its line.
    if saved.point != cursor.point {
        new.move_to(saved.point.line.0 as usize, saved.point.column.0);
    }
    new.grid.saved_cursor = Cursor { point: new.grid.cursor.point, ..saved.clone() };
    new.grid.cursor = Cursor { point, input_needs_wrap, ..cursor.clone() };
    new.tabs.iter_mut().zip(&old.tabs).for_each(|(new, old)| *new = *old);
    *old = Buffer { shift: old.shift, saved_shift: old.saved_shift, keyboard: old.keyboard.clone(), ..new };
}

fn characters(cells: &[Cell]) -> impl Iterator<Item = (usize, &Cell)> {
    cells.iter().enumerate().filter(|(_, cell)| !cell.flags.contains(Flags::WIDE_CHAR_SPACER))
}

fn copy(cell: &Cell, to: &mut Buffer) {
    let mut pen =
        Cell { fg: cell.fg, bg: cell.bg, flags: cell.flags.difference(pen::LAYOUT), ..Cell::default() };
    pen.set_underline_color(cell.underline_color());
    pen.set_hyperlink(cell.hyperlink());
    to.grid.cursor.template = pen;
    to.put(cell.c, render::width(cell));
    cell.zerowidth().into_iter().flatten().for_each(|mark| to.combine(*mark));
    to.grid.cursor.template = Cell::default();
}

fn crop(old: &Buffer, new: &mut Buffer) {
    let top = (old.y() + 1).saturating_sub(new.rows());
    for y in 0..new.rows().min(old.rows() - top) {
        new.move_to(y, 0);
        for (_, cell) in characters(old.row(top + y)) {
            if !new.fits(render::width(cell)) {
                break;
            }
            copy(cell, new);
        }
    }
    new.move_to(old.y() - top, old.x());
}

/// Prints the lines of `old` at the cursor of `new`, and leaves the cursor on the same character.
fn reflow(old: &Buffer, new: &mut Buffer) {
    // The cursor's new row, counted from the first row printed, and its column.
    let mut cursor: Option<(usize, usize)> = None;
    let here = |new: &Buffer| new.scrolled.rows + new.y();
    let would_lose = |new: &Buffer, cursor: Option<(usize, usize)>| {
        new.y() + 1 == new.rows() && cursor.is_some_and(|(row, _)| row == new.scrolled.rows)
    };
    let rows = old.used_rows().max(old.y() + 1);
    'rows: for y in 0..rows {
        let (printed, erased) = render::parts(old.row(y));
        for (x, cell) in characters(printed) {
            let width = render::width(cell);
            if !new.fits(width) {
                if would_lose(new, cursor) {
                    break 'rows;
                }
                new.wrap();
            }
            if y == old.y() && (x..x + width).contains(&old.next_x()) {
                cursor = Some((here(new), new.x()));
            }
            copy(cell, new);
        }
        if y == old.y() && cursor.is_none() {
            cursor = Some((here(new), new.next_x() + old.next_x().saturating_sub(printed.len())));
        }
        if let Some(cell) = erased {
            new.grid.cursor.template = cell.clone();
            new.erase(new.y(), new.next_x()..usize::MAX);
            new.grid.cursor.template = Cell::default();
        }
        if y + 1 < rows && !render::is_wrapped(old.row(y)) {
            if would_lose(new, cursor) {
                break;
            }
            new.move_to(new.y(), 0);
            new.line_feed();
        }
    }
    let (row, x) = cursor.unwrap_or_default();
    new.move_to(row.saturating_sub(new.scrolled.rows), x);
    new.grid.cursor.input_needs_wrap = x == new.cols();
}

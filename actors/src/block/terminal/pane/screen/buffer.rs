//! One of a terminal's two screens: its cells, cursor, margins and tab stops.
//!
//! It never holds half of a wide character, and a row is marked as wrapped only while the row below
//! it is its continuation. So painting it again gives the same buffer.

use std::ops::Range;

use alacritty_terminal::grid::{Charsets, Dimensions, Grid};
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};

use super::modes::KeyboardStack;
use super::render::{self, Ending, PADDING, WRAPPED};

const TAB_WIDTH: usize = 8;
/// Combining marks on one character. The longest emoji sequences need fewer.
const MOST_MARKS: usize = 16;

const HALVES: Flags = Flags::WIDE_CHAR.union(Flags::WIDE_CHAR_SPACER);

pub struct Buffer {
    /// Also holds the cursor and the saved cursor, each with its pen and character sets.
    pub grid: Grid<Cell>,
    pub margins: Range<usize>,
    pub tabs: Vec<bool>,
    /// Which of G0 to G3 is in use, and was when the cursor was saved.
    pub shift: usize,
    pub saved_shift: usize,
    pub keyboard: KeyboardStack,
    pub scrolled: Scrolled,
}

/// What has left the top of a buffer and is not yet in history.
#[derive(Default)]
pub struct Scrolled {
    pub text: Vec<u8>,
    pub cleared: bool,
    /// Of the last row to leave.
    pub ending: Ending,
    pub rows: usize,
    /// How many of the next rows to leave are not to be kept.
    unwanted: usize,
}

impl Scrolled {
    fn push(&mut self, row: &[Cell]) {
        if self.unwanted > 0 {
            self.unwanted -= 1;
            return;
        }
        render::line(row, self.ending, &mut self.text);
        self.ending = render::ending(row);
        self.rows += 1;
    }

    pub fn clear(&mut self) {
        *self = Self { cleared: true, ..Self::default() };
    }
}

pub fn is_default_tab(col: usize) -> bool {
    col > 0 && col.is_multiple_of(TAB_WIDTH)
}

fn line(y: usize) -> Line {
    Line(y as i32)
}

impl Buffer {
    pub fn primary(rows: usize, cols: usize) -> Self {
        Self {
            grid: Grid::new(rows, cols, 0),
            margins: 0..rows,
            tabs: (0..cols).map(is_default_tab).collect(),
            shift: 0,
            saved_shift: 0,
            keyboard: KeyboardStack::default(),
            scrolled: Scrolled::default(),
        }
    }

    pub fn alternate(rows: usize, cols: usize) -> Self {
        Self {
            scrolled: Scrolled { unwanted: usize::MAX, ..Scrolled::default() },
            ..Self::primary(rows, cols)
        }
    }

    pub fn rows(&self) -> usize {
        self.grid.screen_lines()
    }

    pub fn cols(&self) -> usize {
        self.grid.columns()
    }

    pub fn x(&self) -> usize {
        self.grid.cursor.point.column.0
    }

    pub fn y(&self) -> usize {
        self.grid.cursor.point.line.0 as usize
    }

    /// The last column has been printed, and the next character goes to the next row.
    pub fn wrap_pending(&self) -> bool {
        self.grid.cursor.input_needs_wrap
    }

    /// The column of the next character, which is past the row while a wrap is pending.
    pub fn next_x(&self) -> usize {
        self.x() + usize::from(self.wrap_pending())
    }

    pub fn pen(&self) -> &Cell {
        &self.grid.cursor.template
    }

    pub fn row(&self, y: usize) -> &[Cell] {
        &self.grid[line(y)][..]
    }

    pub fn cells(&mut self, y: usize, cols: Range<usize>) -> &mut [Cell] {
        &mut self.grid[line(y)][Column(cols.start)..Column(cols.end)]
    }

    pub fn has_full_margins(&self) -> bool {
        self.margins == (0..self.rows())
    }

    pub fn has_default_tabs(&self) -> bool {
        self.tabs.iter().enumerate().skip(1).all(|(col, stop)| *stop == is_default_tab(col))
    }

    pub fn has_default_charsets(&self) -> bool {
        self.shift == 0 && self.grid.cursor.charsets == Charsets::default()
    }

    pub fn move_to(&mut self, y: usize, x: usize) {
        self.grid.cursor.point = Point::new(line(y.min(self.rows() - 1)), Column(x.min(self.cols() - 1)));
        self.grid.cursor.input_needs_wrap = false;
    }

    /// The column at which the character before the cursor starts.
    pub fn previous_x(&self) -> Option<usize> {
        let x = self.next_x().checked_sub(1)?;
        x.checked_sub(usize::from(self.row(self.y())[x].flags.contains(Flags::WIDE_CHAR_SPACER)))
    }

    pub fn fits(&self, width: usize) -> bool {
        self.next_x() + width <= self.cols()
    }

    /// Writes a character that fits, and moves past it.
    #[inline]
    pub fn put(&mut self, c: char, width: usize) {
        let x = self.x();
        let Cell { fg, bg, flags, ref extra, .. } = *self.pen();
        let simple = width == 1 && extra.is_none();
        let old = self.grid.cursor_cell();
        if simple && old.extra.is_none() && !old.flags.intersects(HALVES | WRAPPED) {
            (old.c, old.fg, old.bg, old.flags) = (c, fg, bg, flags);
        } else {
            self.overwrite(c, width);
        }
        let last = self.cols() - 1;
        self.grid.cursor.point.column = Column((x + width).min(last));
        self.grid.cursor.input_needs_wrap = x + width > last;
    }

    #[inline(never)]
    fn overwrite(&mut self, c: char, width: usize) {
        let (y, x, blank) = (self.y(), self.x(), self.pen().clone());
        let wrapped = self.row(y)[x + width - 1].flags & WRAPPED;
        self.split_wide(y, x, &blank);
        self.split_wide(y, x + width, &blank);
        let cells = self.cells(y, x..x + width);
        cells.fill(blank);
        cells[0].c = c;
        if let [first, second] = cells {
            first.flags |= Flags::WIDE_CHAR;
            second.flags |= Flags::WIDE_CHAR_SPACER;
        }
        cells[width - 1].flags |= wrapped;
    }

    pub fn combine(&mut self, mark: char) {
        if let Some(x) = self.previous_x() {
            let cell = &mut self.cells(self.y(), x..x + 1)[0];
            if cell.zerowidth().is_none_or(|marks| marks.len() < MOST_MARKS) {
                cell.flags.remove(PADDING);
                cell.push_zerowidth(mark);
            }
        }
    }

    /// Goes on in the next row, for a character that does not fit.
    pub fn wrap(&mut self) {
        let y = self.y();
        let mut flags = WRAPPED;
        if !self.wrap_pending() {
            self.put(' ', 1);
            flags |= PADDING;
        }
        if y + 1 == self.margins.end {
            self.mark_end(y, flags);
            self.shift_up(self.margins.start, 1, true);
            self.move_to(y, 0);
        } else {
            if y + 1 < self.rows() {
                self.mark_end(y, flags);
            }
            self.move_to(y + 1, 0);
        }
    }

    pub fn line_feed(&mut self) {
        let y = self.y();
        if y + 1 == self.margins.end {
            self.scroll_up(self.margins.start, 1, true);
            self.move_to(y, self.x());
        } else {
            self.unwrap_into(y + 1);
            self.move_to(y + 1, self.x());
        }
    }

    /// Moves the rows from `top` to the bottom margin up. Those that leave the buffer are kept if `keep`.
    pub fn scroll_up(&mut self, top: usize, count: usize, keep: bool) {
        self.unwrap_into(self.margins.end);
        self.shift_up(top, count, keep);
    }

    fn shift_up(&mut self, top: usize, count: usize, keep: bool) {
        let count = count.min(self.margins.end - top);
        if keep && top == 0 {
            (0..count).for_each(|y| self.scrolled.push(&self.grid[line(y)][..]));
        } else {
            self.unwrap_into(top);
        }
        self.grid.scroll_up(&(line(top)..line(self.margins.end)), count);
    }

    pub fn scroll_down(&mut self, top: usize, count: usize) {
        self.unwrap_into(top);
        self.grid.scroll_down(&(line(top)..line(self.margins.end)), count.min(self.margins.end - top));
        self.unwrap_into(self.margins.end);
    }

    /// Makes row `y` the start of a line.
    pub fn unwrap_into(&mut self, y: usize) {
        match y.checked_sub(1) {
            Some(above) if render::is_wrapped(self.row(above)) => self.mark_end(above, Flags::empty()),
            None if self.scrolled.ending != Ending::Line => {
                self.scrolled.text.push(b'\n');
                self.scrolled.ending = Ending::Line;
            }
            _ => {}
        }
    }

    fn mark_end(&mut self, y: usize, flags: Flags) {
        let cols = self.cols();
        let end = &mut self.cells(y, cols - 1..cols)[0].flags;
        *end = end.difference(WRAPPED | PADDING) | flags;
    }

    /// Blanks a wide character that lies across the left edge of column `x`.
    fn split_wide(&mut self, y: usize, x: usize, blank: &Cell) {
        if let Some(cell) = self.row(y).get(x).filter(|cell| cell.flags.contains(Flags::WIDE_CHAR_SPACER)) {
            let wrapped = cell.flags & WRAPPED;
            let cells = self.cells(y, x.saturating_sub(1)..x + 1);
            cells.fill(blank.clone());
            cells[cells.len() - 1].flags |= wrapped;
        }
    }

    fn blank(&self) -> Cell {
        self.pen().bg.into()
    }

    pub fn erase(&mut self, y: usize, cols: Range<usize>) {
        let (blank, end) = (self.blank(), cols.end.min(self.cols()));
        self.split_wide(y, cols.start, &blank);
        self.split_wide(y, end, &blank);
        self.cells(y, cols.start..end).fill(blank);
    }

    pub fn erase_rows(&mut self, rows: Range<usize>) {
        if !rows.is_empty() {
            self.unwrap_into(rows.start);
            self.grid.reset_region(line(rows.start)..line(rows.end));
        }
    }

    pub fn insert_cells(&mut self, count: usize) {
        self.edit_rest_of_row(count, |this, y, rest, count| {
            this.split_wide(y, rest.start, &this.blank());
            this.erase(y, rest.end - count..rest.end);
            this.cells(y, rest).rotate_right(count);
        });
    }

    pub fn delete_cells(&mut self, count: usize) {
        self.edit_rest_of_row(count, |this, y, rest, count| {
            this.erase(y, rest.start..rest.start + count);
            this.cells(y, rest).rotate_left(count);
        });
    }

    /// Keeps the mark of a wrap at the end of the row while cells move.
    fn edit_rest_of_row(&mut self, count: usize, edit: impl FnOnce(&mut Self, usize, Range<usize>, usize)) {
        let (y, rest) = (self.y(), self.x()..self.cols());
        let wrapped = self.row(y)[rest.end - 1].flags & WRAPPED;
        self.mark_end(y, Flags::empty());
        edit(self, y, rest.clone(), count.min(rest.len()));
        self.mark_end(y, wrapped);
        self.move_to(y, rest.start);
    }

    pub fn scroll_out(&mut self) {
        (0..self.y()).for_each(|y| self.scrolled.push(&self.grid[line(y)][..]));
    }

    pub fn start_at_bottom(&mut self) {
        let last = self.rows() - 1;
        self.erase_rows(last..last + 1);
        self.move_to(last, 0);
        self.scrolled.unwanted = self.scrolled.unwanted.max(last);
    }

    /// How many rows there are down to the end of the last line with anything in it.
    pub fn used_rows(&self) -> usize {
        let last = (0..self.rows()).rposition(|y| !render::is_empty(self.row(y)));
        last.map_or(0, |y| y + 1 + usize::from(render::is_wrapped(self.row(y)))).min(self.rows())
    }

    pub fn render(&self, out: &mut Vec<u8>) {
        let rows = self.used_rows().max(usize::from(self.scrolled.ending != Ending::Line));
        (0..rows).for_each(|y| render::line(self.row(y), Ending::Line, out));
    }
}

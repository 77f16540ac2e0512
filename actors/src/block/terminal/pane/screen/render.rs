//! Writes rows of cells as text with SGR and links, starting and ending with the default pen.

use alacritty_terminal::term::cell::{Cell, Flags};
use serde::{Deserialize, Serialize};

use super::pen::{self, Brush};

/// On a row's last cell: the line goes on in the next row.
pub const WRAPPED: Flags = Flags::WRAPLINE;
/// On a wrapped row's last cell: it is empty because a wide character did not fit.
pub const PADDING: Flags = Flags::LEADING_WIDE_CHAR_SPACER;

/// How a row ends.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    #[default]
    Line,
    Wrapped,
    Padded,
}

pub fn ending(row: &[Cell]) -> Ending {
    match (is_wrapped(row), is_padded(row)) {
        (false, _) => Ending::Line,
        (true, false) => Ending::Wrapped,
        (true, true) => Ending::Padded,
    }
}

pub fn is_wrapped(row: &[Cell]) -> bool {
    row.last().is_some_and(|cell| cell.flags.contains(WRAPPED))
}

fn is_padded(row: &[Cell]) -> bool {
    row.last().is_some_and(|cell| cell.flags.contains(PADDING))
}

pub fn is_empty(row: &[Cell]) -> bool {
    let (printed, erased) = parts(row);
    printed.is_empty() && erased.is_none()
}

pub fn width(cell: &Cell) -> usize {
    1 + usize::from(cell.flags.contains(Flags::WIDE_CHAR))
}

/// The cells that have to be printed, and one of those after them if they are erased to a colour.
pub fn parts(row: &[Cell]) -> (&[Cell], Option<&Cell>) {
    let Some(last) = row.last().filter(|_| !is_wrapped(row)) else {
        return (&row[..row.len() - usize::from(is_padded(row))], None);
    };
    let is_erased = |cell: &Cell| {
        cell.c == ' '
            && cell.flags.is_empty()
            && cell.bg == last.bg
            && cell.fg == pen::FOREGROUND
            && cell.extra.is_none()
    };
    let printed = row.iter().rposition(|cell| !is_erased(cell)).map_or(0, |x| x + 1);
    (&row[..printed], row.get(printed).filter(|cell| cell.bg != pen::BACKGROUND))
}

pub fn cells(cells: &[Cell], brush: &mut Brush, out: &mut Vec<u8>) {
    for cell in cells.iter().filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER)) {
        brush.change_to(cell, out);
        character(cell, out);
    }
}

#[inline]
pub fn character(cell: &Cell, out: &mut Vec<u8>) {
    let mut push = |c: char| match u8::try_from(c) {
        Ok(byte) if byte.is_ascii() => out.push(byte),
        _ => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
    };
    push(cell.c);
    cell.zerowidth().into_iter().flatten().copied().for_each(push);
}

/// A row for a terminal of any width, with `\n` unless it is wrapped. At the same width it starts
/// a row of its own after one that ended as `above` says, even if it is empty or has been rewritten.
pub fn line(row: &[Cell], above: Ending, out: &mut Vec<u8>) {
    let continues = above != Ending::Line;
    if above == Ending::Padded && width(&row[0]) == 1 {
        out.push(b' ');
    }
    let (printed, erased) = parts(row);
    let mut brush = Brush::default();
    cells(if continues && printed.is_empty() { &row[..1] } else { printed }, &mut brush, out);
    // The wrap onto this row fills it with the background of its first character.
    let filled = continues && !is_wrapped(row) && row[0].bg != pen::BACKGROUND;
    if let Some(cell) = erased.or(row.get(printed.len()).filter(|_| filled)) {
        brush.change_to(cell, out);
        out.extend_from_slice(b"\x1b[K");
    }
    brush.reset(out);
    if !is_wrapped(row) {
        out.push(b'\n');
    }
}

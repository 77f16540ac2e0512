//! The shortcut for floods: plain lines that would only scroll through go to history unemulated.
//!
//! Skipped lines are stored with the width and the pen, and are emulated if someone reads them. The
//! result is that of full emulation.

use std::io;

use memchr::{memchr, memchr_iter, memrchr_iter};
use troupe_protocol::TermSize;

use super::history::History;
use super::plain::{ESC, plain_length, plain_sequence};
use super::screen::Screen;

/// A shorter run of plain output is not worth a record in history.
const LEAST_RUN: usize = 4 << 10;

/// Has the same effect as `screen.feed(output)`.
pub fn feed(screen: &mut Screen, history: &mut History, output: &[u8]) -> io::Result<()> {
    let (mut fed, mut start) = (0, 0);
    while start < output.len() {
        let end = start + plain_length(&output[start..]);
        if end - start >= LEAST_RUN {
            screen.feed(&output[fed..start]);
            feed_plain(screen, history, &output[start..end])?;
            fed = end;
        }
        // The log has no newline inside a sequence.
        start = memchr(b'\n', &output[end..]).map_or(output.len(), |newline| end + newline + 1);
    }
    screen.feed(&output[fed..]);
    Ok(())
}

/// `feed`, for output that is known to be plain. Tells whether any of it was skipped.
pub fn feed_plain(screen: &mut Screen, history: &mut History, plain: &[u8]) -> io::Result<bool> {
    // A screenful at the start scrolls out what was there, and one at the end is what stays.
    let rows = screen.rows();
    let head = memchr_iter(b'\n', plain).skip(rows - 1).find_map(|at| line_start(plain, at));
    let middle = head.zip(start_of_last(plain, rows)).filter(|(head, tail)| head < tail);
    let Some((head, tail)) = middle.filter(|_| screen.can_skip()) else {
        screen.feed(plain);
        return Ok(false);
    };
    screen.feed(&plain[..head]);
    if screen.scroll_out() {
        history.collect(screen)?;
        let header = [screen.cols().to_string().as_bytes(), &screen.pen()].concat();
        history.add_skipped(&header, &plain[head..tail])?;
    }
    jump(screen, &plain[head..tail]);
    screen.feed(&plain[tail..]);
    Ok(true)
}

/// Renders what `feed_plain` stored: all of it, or at least its last `lines` lines.
pub fn render(packed: &[u8], lines: usize) -> Vec<u8> {
    let Some((cols, pen, output)) = unpack(packed) else {
        return Vec::new();
    };
    // The second row lets an erase undo a wrap, as it does on any larger screen.
    let mut screen = Screen::new(TermSize { rows: 2, cols }.clamped());
    let start = start_of_last(output, lines).unwrap_or(0);
    screen.feed(pen);
    jump(&mut screen, &output[..start]);
    screen.feed(&output[start..]);
    screen.scroll_out();
    screen.take_scrolled().1
}

fn unpack(packed: &[u8]) -> Option<(u16, &[u8], &[u8])> {
    let (cols, rest) = packed.split_at(memchr(ESC, packed)?);
    let (pen, output) = rest.split_at(plain_sequence(rest)?);
    Some((str::from_utf8(cols).ok()?.parse().ok()?, pen, output))
}

/// Puts the screen in the state after `skipped`, but for the rows above the cursor.
fn jump(screen: &mut Screen, skipped: &[u8]) {
    let is_reset = |at: &usize| matches!(skipped[at + 1..], [b'[', b'm', ..] | [b'[', b'0', b'm' | b';', ..]);
    let since_reset = &skipped[memrchr_iter(ESC, skipped).find(is_reset).unwrap_or(0)..];
    let mut sequences = Vec::new();
    for at in memchr_iter(ESC, since_reset) {
        let length = plain_sequence(&since_reset[at..]).unwrap_or(0);
        sequences.extend_from_slice(&since_reset[at..at + length]);
    }
    screen.feed(&sequences);
    screen.start_at_bottom();
}

/// The start of a line that has at least `lines` newlines after it.
fn start_of_last(plain: &[u8], lines: usize) -> Option<usize> {
    memrchr_iter(b'\n', plain).skip(lines).find_map(|at| line_start(plain, at))
}

/// The offset after `newline`, if the cursor is sure to be in the first column there.
fn line_start(plain: &[u8], newline: usize) -> Option<usize> {
    plain[..newline].ends_with(b"\r").then_some(newline + 1)
}

//! What a program shows and says of itself, for working out its state.

use std::ops::Range;

/// The rows of the screen, without trailing blanks or blank rows at the end.
#[derive(Default)]
pub struct Glance {
    pub text: String,
    /// Where `text` is dimmed, in order.
    pub(super) faint: Vec<usize>,
    pub title: String,
    pub takes_pastes: bool,
}

impl Glance {
    /// That part of the text, less what is dimmed, as a prompt's placeholder is.
    pub fn solid(&self, part: Range<usize>) -> String {
        let chars = self.text[part.clone()].char_indices();
        chars
            .filter(|(at, _)| self.faint.binary_search(&(part.start + at)).is_err())
            .map(|(_, c)| c)
            .collect()
    }
}

/// These pass by too fast to be read from the screen.
#[derive(Debug, PartialEq)]
pub enum Notice {
    Title(String),
    /// The fields of an OSC 7501.
    Status(String),
}

impl Notice {
    const MOST_BYTES: usize = 8 << 10;

    pub(super) fn of(sequence: &[u8]) -> Option<Self> {
        let body =
            str::from_utf8(sequence.strip_prefix(b"\x1b]").filter(|body| body.len() <= Self::MOST_BYTES)?)
                .ok()?;
        match body.trim_end_matches('\x07').trim_end_matches("\x1b\\").split_once(';')? {
            ("0" | "2", title) => Some(Self::Title(title.to_owned())),
            ("7501", fields) => Some(Self::Status(fields.to_owned())),
            _ => None,
        }
    }
}

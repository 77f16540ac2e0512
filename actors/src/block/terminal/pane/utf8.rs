//! Turns a stream of bytes into text that every terminal reads alike.
//!
//! Terminals disagree on invalid UTF-8, so it becomes U+FFFD. They disagree on C1 controls, which
//! could also hide a query, and ENQ is a query: those are dropped.

use std::borrow::Cow;

use memchr::memchr2_iter;

const ENQ: u8 = 0x05;
/// The first byte of U+0080 to U+00BF.
const C1_LEAD: u8 = 0xc2;

#[derive(Default)]
pub struct Decoder {
    /// The start of a character whose rest has not come yet.
    held: Vec<u8>,
}

impl Decoder {
    pub fn take<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        let text = if self.held.is_empty() {
            self.decode(bytes)
        } else {
            let joined = [&self.held, bytes].concat();
            Cow::Owned(self.decode(&joined).into_owned())
        };
        let is_dropped = |c: char| c == char::from(ENQ) || ('\u{80}'..='\u{9f}').contains(&c);
        if memchr2_iter(ENQ, C1_LEAD, text.as_bytes()).any(|at| text[at..].starts_with(is_dropped)) {
            return Cow::Owned(text.replace(is_dropped, ""));
        }
        text
    }

    fn decode<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        let (whole, rest) = bytes.split_at(bytes.len() - unfinished(bytes));
        self.held = rest.to_vec();
        // The strict check is several times faster than the lossy one.
        simdutf8::basic::from_utf8(whole).map_or_else(|_| String::from_utf8_lossy(whole), Cow::Borrowed)
    }
}

/// How many bytes at the end are the start of a character.
pub fn unfinished(bytes: &[u8]) -> usize {
    let is_start = |tail: &[u8]| {
        str::from_utf8(tail).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(|length| is_start(&bytes[bytes.len() - length..])).unwrap_or(0)
}

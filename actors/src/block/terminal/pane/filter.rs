//! Stands between the PTY and the log: lets through whole escape sequences, and takes queries out.
//!
//! What passes is well formed, so that no terminal can find a query in it that this filter did not.
//! An abandoned sequence is dropped, a control character inside a sequence goes before it, and a
//! string always has its terminator. The result does not depend on how the input is cut into reads.

use memchr::memrchr2;

use super::glance::Notice;
use super::plain::{self, ESC, MOST_SEQUENCE, SHIFT_IN, SHIFT_OUT};
use super::query::{self, Query};
use super::utf8;

/// The longest OSC, DCS or APC string: an OSC 52 copy of 750 KB. A longer one is dropped whole.
pub const MOST_STRING: usize = 1 << 20;

const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
const DEL: u8 = 0x7f;

#[derive(Default)]
pub struct Filter {
    decoder: utf8::Decoder,
    state: State,
    /// The sequence so far. It stops growing one byte past its limit.
    held: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Text,
    Escape,
    Intermediate,
    Csi,
    String,
    /// After an ESC in a string, which ends the string whatever follows.
    StringEnd,
}

#[derive(Default)]
pub struct Filtered {
    pub shown: Vec<u8>,
    /// Each with the length that `shown` had when it was asked.
    pub queries: Vec<(usize, Query)>,
    pub notices: Vec<Notice>,
    /// Where in `shown` the last thing that is not plain ends.
    pub plain_from: Option<usize>,
}

impl Filtered {
    fn control(&mut self, byte: u8) {
        self.shown.push(byte);
        if matches!(byte, SHIFT_IN | SHIFT_OUT) {
            self.plain_from = Some(self.shown.len());
        }
    }

    fn sequence(&mut self, sequence: &[u8]) {
        match query::split(sequence) {
            None => {
                self.shown.extend_from_slice(sequence);
                self.notices.extend(Notice::of(sequence));
            }
            Some(split) => {
                self.shown.extend_from_slice(split.kept.as_bytes());
                let at = self.shown.len();
                self.queries.extend(split.queries.into_iter().map(|query| (at, query)));
            }
        }
        if plain::plain_sequence(sequence).is_none() {
            self.plain_from = Some(self.shown.len());
        }
    }
}

impl Filter {
    pub fn take(&mut self, bytes: &[u8]) -> Filtered {
        let text = self.decoder.take(bytes);
        let mut rest = text.as_bytes();
        let mut out =
            Filtered { shown: Vec::with_capacity(rest.len() + MOST_SEQUENCE), ..Filtered::default() };
        loop {
            if self.state == State::Text {
                let (plain, after) = rest.split_at(plain::plain_length(rest));
                out.shown.extend_from_slice(plain);
                rest = after;
            }
            let Some((&byte, after)) = rest.split_first() else {
                return out;
            };
            self.step(byte, &mut out);
            rest = after;
        }
    }

    fn step(&mut self, byte: u8, out: &mut Filtered) {
        match (self.state, byte) {
            (State::StringEnd, _) => {
                self.held.extend_from_slice(b"\x1b\\");
                self.finish(out);
                if byte != b'\\' {
                    self.step(ESC, out);
                    self.step(byte, out);
                }
            }
            (State::String, ESC) => self.state = State::StringEnd,
            (_, ESC) => {
                self.held.clear();
                self.hold(byte, State::Escape);
            }
            (State::Text, _) => out.control(byte),
            (_, CAN | SUB) => self.forget(),
            (State::String, BEL) if self.held.starts_with(b"\x1b]") => {
                self.held.push(byte);
                self.finish(out);
            }
            (State::String, ..0x20) | (_, DEL) => {}
            (State::String, _) => self.hold(byte, State::String),
            (_, ..0x20) => out.control(byte),
            (_, 0x80..) => {
                self.forget();
                out.shown.push(byte);
            }
            (State::Escape, b'[') | (State::Csi, ..0x40) => self.hold(byte, State::Csi),
            (State::Escape, b']' | b'P' | b'X' | b'^' | b'_') => self.hold(byte, State::String),
            (State::Escape | State::Intermediate, ..0x30) => self.hold(byte, State::Intermediate),
            _ => {
                self.held.push(byte);
                self.finish(out);
            }
        }
    }

    fn limit(&self) -> usize {
        if matches!(self.state, State::String | State::StringEnd) { MOST_STRING } else { MOST_SEQUENCE }
    }

    fn hold(&mut self, byte: u8, state: State) {
        self.state = state;
        if self.held.len() <= self.limit() {
            self.held.push(byte);
        }
    }

    fn finish(&mut self, out: &mut Filtered) {
        if self.held.len() <= self.limit() {
            out.sequence(&self.held);
        }
        self.forget();
    }

    fn forget(&mut self) {
        self.state = State::Text;
        self.held.clear();
        self.held.shrink_to(MOST_SEQUENCE);
    }
}

/// How many bytes at the end of filtered output are an unfinished sequence or character. `None` if
/// that depends on what came before `tail`, which it does not if `tail` starts on a boundary.
pub fn unfinished(tail: &[u8], starts_on_boundary: bool) -> Option<usize> {
    // A final ESC may be half of a string's terminator, so it proves no boundary.
    let Some(start) = memrchr2(ESC, b'\n', &tail[..tail.len().saturating_sub(1)]) else {
        let own = if tail.ends_with(&[ESC]) { 1 } else { utf8::unfinished(tail) };
        return starts_on_boundary.then_some(own);
    };
    let last = &tail[start..];
    Some(last.len().saturating_sub(Filter::default().take(last).shown.len()))
}

//! Finds plain output: text, control characters other than shifts, SGR and erase-in-line.
//!
//! Plain output asks nothing and never moves up, so a line of it depends on those before it only
//! through the pen. Every byte of a flood passes through this scan.

use memchr::memchr3;

pub const SHIFT_OUT: u8 = 0x0e;
pub const SHIFT_IN: u8 = 0x0f;
pub const ESC: u8 = 0x1b;

/// The longest escape sequence that is not a string. An SGR that sets everything takes under 100 bytes.
pub const MOST_SEQUENCE: usize = 256;

/// As many bytes as a mask has bits.
type Block = [u8; 64];

fn is_parameter(byte: u8) -> bool {
    (b'0'..=b';').contains(&byte)
}

fn is_final(byte: u8) -> bool {
    matches!(byte, b'm' | b'K')
}

/// The length of the plain escape sequence that `bytes` starts with, if it does.
pub fn plain_sequence(bytes: &[u8]) -> Option<usize> {
    let [ESC, b'[', rest @ ..] = bytes else { return None };
    let parameters = rest.iter().position(|byte| !is_parameter(*byte))?;
    (is_final(rest[parameters]) && parameters + 3 <= MOST_SEQUENCE).then_some(parameters + 3)
}

/// How much of the start of `bytes` is plain.
pub fn plain_length(bytes: &[u8]) -> usize {
    let mut rest = bytes;
    loop {
        rest = &rest[memchr3(ESC, SHIFT_IN, SHIFT_OUT, rest).unwrap_or(rest.len())..];
        let Some(length) = plain_sequence(rest) else { return bytes.len() - rest.len() };
        rest = &rest[length..];
        // Coloured text has several sequences to a block, and checking them together is faster.
        while let Some(length @ 1..) = rest.first_chunk().map(before_last_sequence) {
            rest = &rest[length..];
        }
    }
}

/// Where the last escape sequence in `block` starts, if all before it is plain; otherwise 0.
fn before_last_sequence(block: &Block) -> usize {
    let escapes = mask(block, |byte| byte == ESC);
    let parameters = mask(block, is_parameter);
    // The carry of the addition runs through each sequence's parameters, to the byte after them.
    let ends = (escapes << 2).wrapping_add(parameters) & !parameters;
    let faults = (escapes << 1 & !mask(block, |byte| byte == b'['))
        | (ends & !mask(block, is_final))
        | mask(block, |byte| matches!(byte, SHIFT_IN | SHIFT_OUT));
    escapes.checked_ilog2().filter(|_| faults == 0).unwrap_or(0) as usize
}

/// Bit N tells whether byte N passes `test`. This form compiles to vector instructions.
#[inline(always)]
fn mask(block: &Block, test: impl Fn(u8) -> bool) -> u64 {
    /// Multiplying by this gathers the lowest bit of each of eight bytes in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut passes = [0; 64];
    passes.iter_mut().zip(block).for_each(|(pass, byte)| *pass = u8::from(test(*byte)));
    let (words, _) = passes.as_chunks();
    words.iter().rev().fold(0, |mask, word| mask << 8 | u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56)
}

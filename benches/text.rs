//! Inputs that differ from run to run.

use std::hash::{BuildHasher, RandomState};

#[derive(Clone, Copy)]
pub enum Text {
    Log,
    Coloured,
    Cjk,
}

impl Text {
    /// About 100 columns each.
    pub fn lines(self) -> impl Iterator<Item = String> {
        let seed = RandomState::new();
        let word = move |n: u64| {
            let random = seed.hash_one(n);
            let letter = |at: u64| char::from(b'a' + (random >> (5 * at)) as u8 % 26);
            let letters: String = (0..3 + random % 7).map(letter).collect();
            match self {
                Self::Log => letters,
                Self::Coloured => format!("\x1b[38;5;{}m{letters}\x1b[0m", random >> 56),
                Self::Cjk => (0..3)
                    .flat_map(|at| char::from_u32(0x4e00 + (random >> (12 * at)) as u32 % 4096))
                    .collect(),
            }
        };
        (0..)
            .map(move |line: u64| (0..14).map(|at| word(line * 14 + at)).collect::<Vec<_>>().join(" ") + "\n")
    }

    pub fn of_size(self, bytes: usize) -> String {
        let (mut text, mut lines) = (String::new(), self.lines());
        while text.len() < bytes {
            text.extend(lines.next());
        }
        text
    }
}

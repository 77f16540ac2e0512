//! Seeded terminal output. `tests/fidelity` includes this file too.

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    /// One of the choices that `|` separates, with a number below 12 for each `#`.
    pub fn pick(&mut self, choices: &str) -> String {
        let choice = choices.split('|').nth(self.below(choices.split('|').count())).unwrap_or_default();
        choice.chars().map(|c| if c == '#' { self.below(12).to_string() } else { c.to_string() }).collect()
    }

    /// `count` picks, each from one of `kinds`.
    pub fn output(&mut self, kinds: &[&str], count: usize) -> String {
        let one = |_| {
            let kind = kinds[self.below(kinds.len())];
            self.pick(kind)
        };
        (0..count).map(one).collect()
    }
}

pub const TEXT: &str = "a|word |lqqk|a longer run of text|漢|字かな|🙂|e\u{301}|界\u{301}|  ";
pub const LINES: &str = "\r\n|\r\n|\r\n|\r\n|\n|\r|\t|\x08|\x1b[K|\x1b[1K|\x1b[2K";
pub const PENS: &str = "\x1b[m|\x1b[0;1m|\x1b[2;3m|\x1b[22m|\x1b[4m|\x1b[4:3m|\x1b[24m|\x1b[5;9m|\x1b[7m|\x1b[27m|\
    \x1b[31m|\x1b[94m|\x1b[42m|\x1b[105m|\x1b[39;49m|\x1b[38;5;#m|\x1b[48;5;1#m|\x1b[38;2;#;#;#m|\x1b[48:2::#:#:#m";
pub const EDITS: &str = "\x1b[#;#H|\x1b[#;99H|\x1b[#A|\x1b[#B|\x1b[#C|\x1b[#D|\x1b[#E|\x1b[#F|\x1b[#G|\x1b[#d|\x1b[#e|\
    \x1b[#P|\x1b[#X|\x1b[#L|\x1b[#M|\x1b[J|\x1b[2J|\x1bM|\x1bD|\x1bE|\x1bH|\x1b[g|\x1b[3g|\x1b[#I|\x1b[#Z|\
    x\x1b[#b|\x1b[#;#r|\x1b[r";
pub const MODES: &str = "\x1b[?1h|\x1b[?1l|\x1b=|\x1b>|\x1b[?25l|\
    \x1b[?25h|\x1b[?1000h|\x1b[?1002;1006h|\x1b[?1003h|\x1b[?1000l|\x1b[?1006l|\x1b[?1004h|\x1b[?2004h|\x1b[?2004l|\
    \x1b[?2026h|\x1b[?2026l|\x1b[3 q|\x1b[6 q|\x1b[0 q|\x1b[>4;2m|\x1b[>4m|\x1b[>#u|\x1b[<u|\x1b[=#;2u|\
    \x1b]2;title #\x07|\x1b]0;漢; #\x1b\\|\x1b(0|\x1b(B|\x1b(B|\x1b)0|\x0e|\x0f|\x0f|\x1b[?47h|\x1b[?1047l|\
    \x1b[6n|\x1b[c";

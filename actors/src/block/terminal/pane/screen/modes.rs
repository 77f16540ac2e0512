//! What a program has switched on in its terminal, and the sequences that switch it on in another.

use super::palette::Palette;

pub const INSERT: u16 = 4;
pub const NEWLINE: u16 = 20;

pub const APPLICATION_CURSOR: u16 = 1;
pub const ORIGIN: u16 = 6;
pub const AUTOWRAP: u16 = 7;
const CURSOR_VISIBLE: u16 = 25;
pub const REVERSE_WRAP: u16 = 45;
pub const APPLICATION_KEYPAD: u16 = 66;
const FOCUS_REPORTS: u16 = 1004;
pub const BRACKETED_PASTE: u16 = 2004;
const SYNCHRONIZED: u16 = 2026;

/// The private modes that are simply on or off, with their defaults. The user's preference decides
/// the default of reverse video, cursor blink and alternate scroll, so those are written only once set.
const SWITCHES: [(u16, Option<bool>); 14] = [
    (AUTOWRAP, Some(true)),
    (ORIGIN, Some(false)),
    (APPLICATION_CURSOR, Some(false)),
    (CURSOR_VISIBLE, Some(true)),
    (REVERSE_WRAP, Some(false)),
    (APPLICATION_KEYPAD, Some(false)),
    (FOCUS_REPORTS, Some(false)),
    (BRACKETED_PASTE, Some(false)),
    (SYNCHRONIZED, Some(false)),
    (1005, Some(false)),
    (1015, Some(false)),
    (5, None),
    (12, None),
    (1007, None),
];
/// How many of `SWITCHES`, from the first, a soft reset returns to their defaults.
const SOFTLY_RESET: usize = 9;
/// Groups of which at most one is set: which mouse events are reported, and in what form.
const CHOICES: [&[u16]; 2] = [&[9, 1000, 1002, 1003], &[1006, 1016]];

/// As deep as the stacks of xterm.js and kitty.
const MOST_TITLES: usize = 10;
const MOST_KEYBOARD_FLAGS: usize = 8;
/// More characters than any title bar shows.
const MOST_TITLE: usize = 1_024;

#[derive(Clone)]
pub struct Modes {
    switches: [Option<bool>; SWITCHES.len()],
    choices: [Option<u16>; CHOICES.len()],
    pub insert: bool,
    pub newline: bool,
    pub cursor_style: u16,
    pub modify_other_keys: u16,
    pub palette: Palette,
    pub title: String,
    titles: Vec<String>,
}

impl Default for Modes {
    fn default() -> Self {
        Self {
            switches: SWITCHES.map(|(_, default)| default),
            choices: [None; CHOICES.len()],
            insert: false,
            newline: false,
            cursor_style: 0,
            modify_other_keys: 0,
            palette: Palette::default(),
            title: String::new(),
            titles: Vec::new(),
        }
    }
}

fn switch(mode: u16) -> Option<usize> {
    SWITCHES.iter().position(|(known, _)| *known == mode)
}

fn choice(mode: u16) -> Option<usize> {
    CHOICES.iter().position(|group| group.contains(&mode))
}

impl Modes {
    /// Whether a private mode is set; `None` if it is not kept here.
    pub fn private(&self, mode: u16) -> Option<bool> {
        let switched = switch(mode).map(|index| self.switches[index] == Some(true));
        switched.or_else(|| choice(mode).map(|index| self.choices[index] == Some(mode)))
    }

    pub fn is_set(&self, mode: u16) -> bool {
        self.private(mode) == Some(true)
    }

    pub fn set_private(&mut self, mode: u16, on: bool) {
        if let Some(index) = switch(mode) {
            self.switches[index] = Some(on);
        } else if let Some(index) = choice(mode) {
            self.choices[index] = on.then_some(mode);
        }
    }

    pub fn prints_plainly(&self) -> bool {
        self.is_set(AUTOWRAP) && !self.is_set(REVERSE_WRAP) && !self.insert && !self.newline
    }

    pub fn soft_reset(&mut self) {
        self.switches[..SOFTLY_RESET].copy_from_slice(&Self::default().switches[..SOFTLY_RESET]);
        (self.insert, self.cursor_style) = (false, 0);
    }

    pub fn full_reset(&mut self) {
        *self = Self { title: self.title.clone(), titles: self.titles.clone(), ..Self::default() };
    }

    pub fn set_title(&mut self, title: &str) {
        self.title = title.chars().take(MOST_TITLE).collect();
    }

    pub fn push_title(&mut self) {
        if self.titles.len() == MOST_TITLES {
            self.titles.remove(0);
        }
        self.titles.push(self.title.clone());
    }

    pub fn pop_title(&mut self) {
        if let Some(title) = self.titles.pop() {
            self.title = title;
        }
    }

    pub fn write_titles(&self, out: &mut Vec<u8>) {
        for title in &self.titles {
            out.extend_from_slice(format!("\x1b]2;{title}\x07\x1b[22;2t").as_bytes());
        }
        out.extend_from_slice(format!("\x1b]2;{}\x07", self.title).as_bytes());
    }

    /// Writes what takes a terminal from `known`, or from any modes, to these. Titles and colours are
    /// left out. A change of origin mode moves the cursor.
    pub fn write(&self, known: Option<&Self>, out: &mut Vec<u8>) {
        let (wanted, known) = (self.sequences(), known.map(Self::sequences));
        for (index, sequence) in wanted.iter().enumerate() {
            if known.as_ref().is_none_or(|known| known[index] != *sequence) {
                out.extend_from_slice(sequence.as_bytes());
            }
        }
    }

    /// The default modes, as far as they can be reached from these.
    pub fn undone(&self) -> Self {
        let mut undone = Self::default();
        for (wanted, now) in undone.switches.iter_mut().zip(self.switches) {
            *wanted = wanted.or(now.map(|_| false));
        }
        undone
    }

    /// One entry for each setting, always in the same order.
    fn sequences(&self) -> Vec<String> {
        let letter = |on: bool| if on { 'h' } else { 'l' };
        let switches = SWITCHES.iter().zip(self.switches).map(|((mode, _), on)| match (*mode, on) {
            (_, None) => String::new(),
            // More terminals know this form than the mode.
            (APPLICATION_KEYPAD, Some(on)) => if on { "\x1b=" } else { "\x1b>" }.to_owned(),
            (_, Some(on)) => format!("\x1b[?{mode}{}", letter(on)),
        });
        let choices = CHOICES.iter().zip(self.choices).map(|(group, chosen)| {
            let off = group.iter().map(|mode| format!("\x1b[?{mode}l"));
            off.chain(chosen.map(|mode| format!("\x1b[?{mode}h"))).collect()
        });
        let others = [
            format!("\x1b[{INSERT}{}", letter(self.insert)),
            format!("\x1b[{NEWLINE}{}", letter(self.newline)),
            format!("\x1b[{} q", self.cursor_style),
            format!("\x1b[>4;{}m", self.modify_other_keys),
        ];
        switches.chain(choices).chain(others).collect()
    }
}

/// The flags of the kitty keyboard protocol. Each screen has its own.
#[derive(Clone, Default, PartialEq)]
pub struct KeyboardStack {
    current: u16,
    below: Vec<u16>,
}

impl KeyboardStack {
    /// Empties the stack of any terminal.
    pub const CLEAR: &[u8] = b"\x1b[<99u";

    pub fn flags(&self) -> u16 {
        self.current
    }

    pub fn push(&mut self, flags: u16) {
        if self.below.len() == MOST_KEYBOARD_FLAGS {
            self.below.remove(0);
        }
        self.below.push(self.current);
        self.current = flags;
    }

    pub fn pop(&mut self, count: usize) {
        for _ in 0..count.min(MOST_KEYBOARD_FLAGS + 1) {
            self.current = self.below.pop().unwrap_or(0);
        }
    }

    pub fn set(&mut self, flags: u16, how: u16) {
        self.current = match how {
            2 => self.current | flags,
            3 => self.current & !flags,
            _ => flags,
        };
    }

    /// Builds this stack on an empty one.
    pub fn write(&self, out: &mut Vec<u8>) {
        for (depth, flags) in self.below.iter().chain([&self.current]).enumerate() {
            match (depth, flags) {
                (0, 0) => {}
                (0, _) => out.extend_from_slice(format!("\x1b[={flags};1u").as_bytes()),
                _ => out.extend_from_slice(format!("\x1b[>{flags}u").as_bytes()),
            }
        }
    }
}

//! Keys by name, and the bytes that a terminal sends for them.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Error;

/// One character, or a name such as `Enter`, `Up` or `F5`, after any of `C-`, `M-` and `S-`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(try_from = "String")]
pub struct Key(String);

/// As xterm numbers them.
const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CTRL: u8 = 4;

const PREFIXES: [(&str, u8); 8] = [
    ("c-", CTRL),
    ("ctrl-", CTRL),
    ("ctrl+", CTRL),
    ("m-", ALT),
    ("alt-", ALT),
    ("alt+", ALT),
    ("s-", SHIFT),
    ("shift-", SHIFT),
];

enum Base {
    Character(char),
    /// An arrow, Home or End, which application mode changes.
    Cursor(char),
    /// F1 to F4.
    Function(char),
    Numbered(u8),
}

fn base(name: &str) -> Option<Base> {
    if let Ok(character) = name.parse() {
        return Some(Base::Character(character));
    }
    Some(match name.to_ascii_lowercase().as_str() {
        "enter" | "return" => Base::Character('\r'),
        "tab" => Base::Character('\t'),
        "esc" | "escape" => Base::Character('\x1b'),
        "space" => Base::Character(' '),
        "backspace" | "bspace" => Base::Character('\x7f'),
        "up" => Base::Cursor('A'),
        "down" => Base::Cursor('B'),
        "right" => Base::Cursor('C'),
        "left" => Base::Cursor('D'),
        "home" => Base::Cursor('H'),
        "end" => Base::Cursor('F'),
        "insert" => Base::Numbered(2),
        "delete" => Base::Numbered(3),
        "pageup" | "pgup" => Base::Numbered(5),
        "pagedown" | "pgdn" => Base::Numbered(6),
        other => match other.strip_prefix('f')?.parse::<u8>().ok()? {
            number @ 1..=4 => Base::Function(char::from(b'O' + number)),
            number => {
                Base::Numbered(*[15, 17, 18, 19, 20, 21, 23, 24].get(usize::from(number).checked_sub(5)?)?)
            }
        },
    })
}

fn encode(mut name: &str, application_cursor: bool) -> Option<String> {
    let mut held = 0;
    while let Some((prefix, modifier)) = PREFIXES.iter().find(|(prefix, _)| {
        name.len() > prefix.len() && name.as_bytes()[..prefix.len()].eq_ignore_ascii_case(prefix.as_bytes())
    }) {
        (name, held) = (&name[prefix.len()..], held | modifier);
    }
    Some(match (base(name)?, held) {
        (Base::Cursor(last), 0) if !application_cursor => format!("\x1b[{last}"),
        (Base::Cursor(last) | Base::Function(last), 0) => format!("\x1bO{last}"),
        (Base::Cursor(last) | Base::Function(last), _) => format!("\x1b[1;{}{last}", held + 1),
        (Base::Numbered(number), 0) => format!("\x1b[{number}~"),
        (Base::Numbered(number), _) => format!("\x1b[{number};{}~", held + 1),
        (Base::Character('\t'), SHIFT) => "\x1b[Z".to_owned(),
        (Base::Character(character), _) => {
            let character = match (held & !ALT, character.to_ascii_uppercase()) {
                (0, _) => character,
                (SHIFT, upper @ 'A'..='Z') => upper,
                (CTRL, upper @ ('@'..='_' | ' ')) => char::from(upper as u8 & 0x1f),
                _ => return None,
            };
            format!("{}{character}", if held & ALT == 0 { "" } else { "\x1b" })
        }
    })
}

impl Key {
    pub fn bytes(&self, application_cursor: bool) -> Vec<u8> {
        encode(&self.0, application_cursor).unwrap_or_default().into_bytes()
    }
}

impl TryFrom<String> for Key {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        match encode(&name, false) {
            Some(_) => Ok(Self(name)),
            None => Err(Error::invalid(format!(
                "{name:?} is not a key: use one character, Enter, Tab, Esc, Space, Backspace, Up, Down, Left, Right, \
                 Home, End, Insert, Delete, PageUp, PageDown or F1 to F12, after any of C-, M- and S-"
            ))),
        }
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        name.to_owned().try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_spelled_as_xterm_sends_them() {
        let keys = [
            ("C-c", "\x03"),
            ("ctrl-\\", "\x1c"),
            ("M-x", "\x1bx"),
            ("C-M-a", "\x1b\x01"),
            ("é", "é"),
            ("-", "-"),
        ];
        let named = [
            ("ENTER", "\r"),
            ("Up", "\x1b[A"),
            ("C-Left", "\x1b[1;5D"),
            ("S-Tab", "\x1b[Z"),
            ("F2", "\x1bOQ"),
        ];
        for (name, bytes) in
            keys.into_iter().chain(named).chain([("F12", "\x1b[24~"), ("S-Delete", "\x1b[3;2~")])
        {
            assert_eq!(name.parse::<Key>().unwrap().bytes(false), bytes.as_bytes(), "{name}");
        }
        assert_eq!("Up".parse::<Key>().unwrap().bytes(true), b"\x1bOA");
        for bad in ["", "hello", "F0", "F13", "C-", "C-Enter", "C-é"] {
            assert!(bad.parse::<Key>().is_err(), "{bad:?}");
        }
    }
}

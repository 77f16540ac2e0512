//! Terminal queries: which sequences a client's terminal would answer, and what the server answers.
//!
//! Every such sequence is kept from clients, also one that has no answer here.

use std::fmt::Write;

use super::screen::{self, Screen};

/// A VT220 with colour.
const PRIMARY_ATTRIBUTES: &str = "\x1b[?62;22c";
/// As xterm.js answers, so that programs choose what works there.
const SECONDARY_ATTRIBUTES: &str = "\x1b[>0;276;0c";
const VERSION: &str = concat!("\x1bP>|troupe(", env!("CARGO_PKG_VERSION"), ")\x1b\\");
/// Claude Code reports its state only once it has this answer.
const PROGRAM_STATUS: &str =
    "\x1b]7501;?:states=idle,working,done,blocked,error:kinds=permission,question,auth\x1b\\";
/// Modes in which a terminal sends reports unasked: of its colour scheme and of its size.
const REPORTING_MODES: [&str; 2] = ["2031", "2048"];

#[derive(Debug, PartialEq)]
pub enum Query {
    Fixed(&'static str),
    Cursor { private: bool },
    Mode { private: bool, number: u16 },
    KeyboardFlags,
    ModifyOtherKeys,
    Size { code: u8 },
    Colour { slot: u16, terminator: &'static str },
    Setting(String),
    Capability(String),
}

/// A sequence with queries in it, taken apart.
#[derive(Default)]
pub struct Split {
    /// What else it does.
    pub kept: String,
    pub queries: Vec<Query>,
}

impl Split {
    fn asking(queries: impl IntoIterator<Item = Query>) -> Option<Self> {
        Some(Self { kept: String::new(), queries: queries.into_iter().collect() })
    }
}

/// `None` if no terminal answers this whole, well-formed sequence.
pub fn split(sequence: &[u8]) -> Option<Split> {
    let (kind, body) = str::from_utf8(sequence.get(1..)?).ok()?.split_at_checked(1)?;
    let string = || body.trim_end_matches('\x07').trim_end_matches("\x1b\\");
    match kind {
        "Z" => Split::asking([Query::Fixed(PRIMARY_ATTRIBUTES)]),
        "[" => csi(body),
        "]" => osc(string(), if body.ends_with('\x07') { "\x07" } else { "\x1b\\" }),
        "P" => dcs(string()),
        // Kitty graphics commands are acknowledged unless they say otherwise.
        "_" if body.starts_with('G') && !body.split(';').next()?.contains("q=2") => Split::asking([]),
        _ => None,
    }
}

fn csi(body: &str) -> Option<Split> {
    let (prefix, rest) = body.split_at(usize::from(body.starts_with(['<', '=', '>', '?'])));
    let (parameters, action) = rest.split_at(rest.find(|c| !matches!(c, '0'..=';'))?);
    let first = parameters.split([';', ':']).next().and_then(|first| first.parse().ok()).unwrap_or(0);
    let private = prefix == "?";
    let query = match (prefix, action, first) {
        ("", "c", 0) => Query::Fixed(PRIMARY_ATTRIBUTES),
        (">", "c", 0) => Query::Fixed(SECONDARY_ATTRIBUTES),
        ("=", "c", 0) => Query::Fixed("\x1bP!|00000000\x1b\\"),
        (">", "q", 0) => Query::Fixed(VERSION),
        ("", "n", 5) => Query::Fixed("\x1b[0n"),
        ("" | "?", "n", 6) => Query::Cursor { private },
        // The colour scheme is dark.
        ("?", "n", 996) => Query::Fixed("\x1b[?997;1n"),
        ("" | "?", "$p", number) => Query::Mode { private, number },
        ("?", "u", _) => Query::KeyboardFlags,
        ("?", "m", 4) => Query::ModifyOtherKeys,
        ("", "t", 18) => Query::Size { code: 8 },
        ("", "t", 19) => Query::Size { code: 9 },
        ("?", "h", _) => return without_reporting_modes(parameters),
        ("" | ">" | "=", "c", _)
        | ("" | "?", "n", _)
        | ("?", "m" | "g" | "S", _)
        | ("", "t", 11 | 13..=16 | 20 | 21)
        | ("", "x" | "*y" | "$w" | "$u" | "&u" | "\"v" | "'|" | "#|" | "#R", _) => return Split::asking([]),
        _ => return None,
    };
    Split::asking([query])
}

fn without_reporting_modes(parameters: &str) -> Option<Split> {
    let (reporting, others): (Vec<_>, Vec<_>) =
        parameters.split(';').partition(|mode| REPORTING_MODES.contains(&mode.trim_start_matches('0')));
    let kept = others.iter().map(|mode| format!("\x1b[?{mode}h"));
    (!reporting.is_empty()).then(|| Split { kept: kept.collect(), queries: Vec::new() })
}

fn osc(body: &str, terminator: &'static str) -> Option<Split> {
    let (code, rest) = body.split_once(';')?;
    let asks = || rest.split([';', ':']).any(|field| field.starts_with('?') || field.ends_with("=?"));
    match code.parse().ok()? {
        code @ (4 | 10..=19) if asks() => {
            let mut split = Split::default();
            for (slot, value) in screen::colour_slots(code, rest) {
                if value == "?" {
                    split.queries.push(Query::Colour { slot, terminator });
                } else {
                    let _ = write!(split.kept, "\x1b]{};{value}{terminator}", screen::colour_address(slot));
                }
            }
            Some(split)
        }
        7501 if rest.starts_with('?') => Split::asking([Query::Fixed(PROGRAM_STATUS)]),
        // Special colours, kitty's colours, pointer shape, font, clipboard, notification support.
        5 | 21 | 22 | 50 | 52 | 99 if asks() => Split::asking([]),
        // xterm's feature lists and kitty's clipboard.
        60..=62 | 5522 => Split::asking([]),
        1337 if rest.starts_with("Report") || rest.starts_with("Request") => Split::asking([]),
        _ => None,
    }
}

fn dcs(body: &str) -> Option<Split> {
    match body.trim_start_matches(|c| matches!(c, '0'..=';')).split_at_checked(2)? {
        ("$q", setting) => Split::asking([Query::Setting(setting.to_owned())]),
        ("+q", names) => Split::asking(names.split(';').map(|name| Query::Capability(name.to_owned()))),
        ("+Q", _) => Split::asking([]),
        _ => None,
    }
}

impl Query {
    pub fn answer(&self, screen: &Screen) -> String {
        let mark = |private: &bool| if *private { "?" } else { "" };
        match self {
            Self::Fixed(answer) => (*answer).to_owned(),
            Self::Cursor { private } => {
                let (row, col) = screen.reported_cursor();
                format!("\x1b[{}{row};{col}R", mark(private))
            }
            Self::Mode { private, number } => {
                let state = screen.mode(*private, *number).map_or(0, |set| if set { 1 } else { 2 });
                format!("\x1b[{}{number};{state}$y", mark(private))
            }
            Self::KeyboardFlags => format!("\x1b[?{}u", screen.keyboard_flags()),
            Self::ModifyOtherKeys => format!("\x1b[>4;{}m", screen.modes().modify_other_keys),
            Self::Size { code } => format!("\x1b[{code};{};{}t", screen.rows(), screen.cols()),
            Self::Colour { slot, terminator } => screen.modes().palette.report(*slot, terminator),
            Self::Setting(name) => match screen.setting(name) {
                Some(value) => format!("\x1bP1$r{value}\x1b\\"),
                None => "\x1bP0$r\x1b\\".to_owned(),
            },
            Self::Capability(name) => capability(name),
        }
    }
}

/// Only a name that is known is echoed, so that output cannot make the terminal type what it likes.
fn capability(hex_name: &str) -> String {
    let hex = |text: &str| text.bytes().map(|byte| format!("{byte:02X}")).collect::<String>();
    let known = [("TN", "xterm-256color"), ("Co", "256"), ("colors", "256"), ("RGB", "8/8/8")];
    match known.iter().find(|(name, _)| hex(name).eq_ignore_ascii_case(hex_name)) {
        Some((_, value)) => format!("\x1bP1+r{hex_name}={}\x1b\\", hex(value)),
        None => "\x1bP0+r\x1b\\".to_owned(),
    }
}

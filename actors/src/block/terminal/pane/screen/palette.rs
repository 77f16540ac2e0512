//! The colours that a program has changed with OSC 4, 10, 11 and 12.
//!
//! A slot is an index of the 256-colour palette, or `DYNAMIC` plus the number of the OSC.

use std::collections::BTreeMap;

const DYNAMIC: u16 = 1_000;
/// Clients have themes of their own, so queries get xterm's palette on a dark background.
const ANSI: [u32; 16] = [
    0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000,
    0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
];

#[derive(Clone, Default)]
pub struct Palette(BTreeMap<u16, [u8; 3]>);

/// The slots that the fields of OSC `code` name, each with its colour or `?`.
pub fn colour_slots(code: u16, fields: &str) -> Vec<(u16, &str)> {
    let fields: Vec<&str> = fields.split(';').collect();
    if code == 4 {
        fields
            .chunks_exact(2)
            .filter_map(|pair| Some((pair[0].parse::<u8>().ok()?.into(), pair[1])))
            .collect()
    } else {
        (DYNAMIC + code..DYNAMIC + 20).zip(fields).collect()
    }
}

/// What names `slot` in an OSC.
pub fn colour_address(slot: u16) -> String {
    slot.checked_sub(DYNAMIC).map_or_else(|| format!("4;{slot}"), |code| code.to_string())
}

impl Palette {
    pub fn set(&mut self, code: u16, fields: &str) {
        let colours = colour_slots(code, fields).into_iter().filter(|(slot, _)| default(*slot).is_some());
        self.0.extend(colours.filter_map(|(slot, colour)| Some((slot, parse(colour)?))));
    }

    /// OSC 104, and 110 to 112.
    pub fn reset(&mut self, code: u16, fields: &str) {
        self.0.retain(|slot, _| match code {
            104 if fields.is_empty() => *slot >= DYNAMIC,
            104 => !fields.split(';').any(|field| field.parse() == Ok(*slot)),
            _ => *slot != DYNAMIC + code - 100,
        });
    }

    /// Empty for a slot that is not kept here.
    pub fn report(&self, slot: u16, terminator: &str) -> String {
        let Some([r, g, b]) = self.0.get(&slot).copied().or_else(|| default(slot)) else {
            return String::new();
        };
        let address = colour_address(slot);
        format!("\x1b]{address};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}{terminator}")
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        self.0.keys().for_each(|slot| out.extend_from_slice(self.report(*slot, "\x07").as_bytes()));
    }

    pub fn write_undo(&self, out: &mut Vec<u8>) {
        for slot in self.0.keys() {
            let what =
                slot.checked_sub(DYNAMIC).map_or_else(|| format!("104;{slot}"), |code| format!("1{code}"));
            out.extend_from_slice(format!("\x1b]{what}\x07").as_bytes());
        }
    }
}

fn default(slot: u16) -> Option<[u8; 3]> {
    let ansi = |index: u16| {
        let [_, r, g, b] = ANSI[usize::from(index)].to_be_bytes();
        [r, g, b]
    };
    let level = |step: u16| if step == 0 { 0 } else { (55 + 40 * step) as u8 };
    match (slot, slot.checked_sub(DYNAMIC)) {
        (0..16, _) => Some(ansi(slot)),
        (16..232, _) => Some([36, 6, 1].map(|unit| level((slot - 16) / unit % 6))),
        (232..256, _) => Some([(8 + 10 * (slot - 232)) as u8; 3]),
        (_, Some(10 | 12)) => Some(ansi(7)),
        (_, Some(11)) => Some(ansi(0)),
        _ => None,
    }
}

/// `rgb:R/G/B` with one to four hex digits each, or `#RRGGBB`.
fn parse(colour: &str) -> Option<[u8; 3]> {
    let parts: Vec<&str> = match colour.strip_prefix('#') {
        Some(hex) if hex.len() == 6 => vec![hex.get(..2)?, hex.get(2..4)?, hex.get(4..)?],
        _ => colour.strip_prefix("rgb:")?.split('/').collect(),
    };
    let scale = |part: &&str| {
        let value = u32::from_str_radix(part, 16).ok().filter(|_| part.len() <= 4)?;
        Some((value * 255 / ((1 << (4 * part.len())) - 1)) as u8)
    };
    parts.iter().map(scale).collect::<Option<Vec<u8>>>()?.try_into().ok()
}

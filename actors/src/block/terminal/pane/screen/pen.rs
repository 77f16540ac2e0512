//! The pen (colours, styles, link): read from SGR, and written back as SGR. A pen is a `Cell`.

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor, Rgb};
use alacritty_terminal::vte::{Params, ParamsIter};

pub const FOREGROUND: Color = Color::Named(NamedColor::Foreground);
pub const BACKGROUND: Color = Color::Named(NamedColor::Background);

/// alacritty has no flag for blinking, and leaves this bit free.
const BLINK: Flags = Flags::from_bits_retain(1 << 15);

/// Each style, and the parameter that sets it.
const STYLES: [(Flags, &str); 12] = [
    (Flags::BOLD, "1"),
    (Flags::DIM, "2"),
    (Flags::ITALIC, "3"),
    (Flags::UNDERLINE, "4"),
    (Flags::DOUBLE_UNDERLINE, "4:2"),
    (Flags::UNDERCURL, "4:3"),
    (Flags::DOTTED_UNDERLINE, "4:4"),
    (Flags::DASHED_UNDERLINE, "4:5"),
    (BLINK, "5"),
    (Flags::INVERSE, "7"),
    (Flags::HIDDEN, "8"),
    (Flags::STRIKEOUT, "9"),
];

/// Flags that say where a cell is, and not how it looks.
pub const LAYOUT: Flags = Flags::WRAPLINE
    .union(Flags::WIDE_CHAR)
    .union(Flags::WIDE_CHAR_SPACER)
    .union(Flags::LEADING_WIDE_CHAR_SPACER);

const NAMED: [NamedColor; 16] = {
    use NamedColor::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        White,
        BrightBlack,
        BrightRed,
        BrightGreen,
        BrightYellow,
        BrightBlue,
        BrightMagenta,
        BrightCyan,
        BrightWhite,
    ]
};

pub fn apply_sgr(pen: &mut Cell, params: &Params) {
    let named = |index: u16| Color::Named(NAMED[usize::from(index)]);
    let mut params = params.iter();
    while let Some(param) = params.next() {
        let mut set = |off: Flags, on: Flags| pen.flags = pen.flags.difference(off) | on;
        let none = Flags::empty();
        match *param {
            [0, ..] => {
                (pen.fg, pen.bg, pen.flags) = (FOREGROUND, BACKGROUND, none);
                pen.set_underline_color(None);
            }
            [1, ..] => set(none, Flags::BOLD),
            [2, ..] => set(none, Flags::DIM),
            [3, ..] => set(none, Flags::ITALIC),
            [4, 0, ..] | [24, ..] => set(Flags::ALL_UNDERLINES, none),
            [4, 2, ..] | [21, ..] => set(Flags::ALL_UNDERLINES, Flags::DOUBLE_UNDERLINE),
            [4, 3, ..] => set(Flags::ALL_UNDERLINES, Flags::UNDERCURL),
            [4, 4, ..] => set(Flags::ALL_UNDERLINES, Flags::DOTTED_UNDERLINE),
            [4, 5, ..] => set(Flags::ALL_UNDERLINES, Flags::DASHED_UNDERLINE),
            [4, ..] => set(Flags::ALL_UNDERLINES, Flags::UNDERLINE),
            [5, ..] => set(none, BLINK),
            [7, ..] => set(none, Flags::INVERSE),
            [8, ..] => set(none, Flags::HIDDEN),
            [9, ..] => set(none, Flags::STRIKEOUT),
            [22, ..] => set(Flags::DIM_BOLD, none),
            [23, ..] => set(Flags::ITALIC, none),
            [25, ..] => set(BLINK, none),
            [27, ..] => set(Flags::INVERSE, none),
            [28, ..] => set(Flags::HIDDEN, none),
            [29, ..] => set(Flags::STRIKEOUT, none),
            [code @ 30..=37, ..] => pen.fg = named(code - 30),
            [code @ 40..=47, ..] => pen.bg = named(code - 40),
            [code @ 90..=97, ..] => pen.fg = named(code - 82),
            [code @ 100..=107, ..] => pen.bg = named(code - 92),
            [38, ref rest @ ..] => pen.fg = colour(rest, &mut params).unwrap_or(pen.fg),
            [48, ref rest @ ..] => pen.bg = colour(rest, &mut params).unwrap_or(pen.bg),
            [58, ref rest @ ..] => pen.set_underline_color(colour(rest, &mut params)),
            [39, ..] => pen.fg = FOREGROUND,
            [49, ..] => pen.bg = BACKGROUND,
            [59, ..] => pen.set_underline_color(None),
            _ => {}
        }
    }
}

/// A colour from the subparameters after a colon, or else from the parameters that follow.
fn colour(subparameters: &[u16], params: &mut ParamsIter) -> Option<Color> {
    let rgb = |r: u16, g: u16, b: u16| Some(Color::Spec(Rgb { r: r as u8, g: g as u8, b: b as u8 }));
    let mut next = || params.next().and_then(|param| param.first().copied());
    match *subparameters {
        [5, index, ..] => Some(Color::Indexed(index as u8)),
        [2, r, g, b] | [2, _, r, g, b, ..] => rgb(r, g, b),
        [] => match next()? {
            5 => Some(Color::Indexed(next()? as u8)),
            2 => rgb(next()?, next()?, next()?),
            _ => None,
        },
        _ => None,
    }
}

fn styles(pen: &Cell) -> u16 {
    pen.flags.bits() & !LAYOUT.bits()
}

#[inline]
fn same_basics(a: &Cell, b: &Cell) -> bool {
    a.fg == b.fg && a.bg == b.bg && styles(a) == styles(b)
}

fn looks_same(a: &Cell, b: &Cell) -> bool {
    same_basics(a, b) && a.underline_color() == b.underline_color()
}

/// Writes one SGR sequence for `pen`. Without `reset`, it counts on the default pen being set.
pub fn write_sgr(pen: &Cell, reset: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if reset { b"\x1b[0;" } else { b"\x1b[" });
    for (_, parameter) in STYLES.iter().filter(|(flag, _)| pen.flags.contains(*flag)) {
        out.extend_from_slice(parameter.as_bytes());
        out.push(b';');
    }
    for (colour, base) in [(Some(pen.fg), 30), (Some(pen.bg), 40), (pen.underline_color(), 50)] {
        match colour {
            Some(Color::Named(name)) => match name as usize {
                index @ 0..8 => parameters(&[base + index as u8], out),
                index @ 8..16 => parameters(&[base + 52 + index as u8], out),
                _ => {}
            },
            Some(Color::Indexed(index)) => parameters(&[base + 8, 5, index], out),
            Some(Color::Spec(Rgb { r, g, b })) => parameters(&[base + 8, 2, r, g, b], out),
            None => {}
        }
    }
    out.pop_if(|last| *last == b';');
    out.push(b'm');
}

/// Every coloured row that scrolls off passes here, and `write!` would take most of its time.
fn parameters(numbers: &[u8], out: &mut Vec<u8>) {
    for &number in numbers {
        let digits = [b'0' + number / 100, b'0' + number / 10 % 10, b'0' + number % 10, b';'];
        out.extend_from_slice(&digits[usize::from(number < 100) + usize::from(number < 10)..]);
    }
}

/// The pen that the reader of some output has, so that only changes are written.
#[derive(Default)]
pub struct Brush(Cell);

impl Brush {
    #[inline]
    pub fn change_to(&mut self, pen: &Cell, out: &mut Vec<u8>) {
        if self.0.extra.is_some() || pen.extra.is_some() || !same_basics(&self.0, pen) {
            self.write_change(pen, out);
        }
    }

    fn write_change(&mut self, pen: &Cell, out: &mut Vec<u8>) {
        if !looks_same(&self.0, pen) {
            write_sgr(pen, !looks_same(&self.0, &Cell::default()), out);
        }
        let link = pen.hyperlink();
        if self.0.hyperlink() != link {
            let (id, uri) = link.as_ref().map_or(("", ""), |link| (link.id(), link.uri()));
            out.extend_from_slice(format!("\x1b]8;{id};{uri}\x1b\\").as_bytes());
        }
        self.0 = pen.clone();
    }

    pub fn reset(&mut self, out: &mut Vec<u8>) {
        self.change_to(&Cell::default(), out);
    }
}

//! Keeping other people's text from acting on a terminal, or hiding from its reader.

fn is_unsafe(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{AD}' | '\u{180E}' | '\u{200B}' | '\u{2060}'..='\u{2064}' | '\u{FEFF}')
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}')
}

/// Drops control and invisible characters, other than newline and tab.
pub fn printable(text: &str) -> String {
    text.chars().filter(|c| !is_unsafe(*c)).collect()
}

/// Spells those characters out, for text that a person must see all of, such as a command to approve.
pub fn spelled_out(text: &str) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut shown, c| {
        if is_unsafe(c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
        shown
    })
}

/// As [`printable`], but an escape sequence goes whole. One that never ends loses only its ESC.
pub fn sanitised(text: &str) -> String {
    let mut parts = text.split('\x1b').peekable();
    let mut kept = String::from(parts.next().unwrap_or_default());
    while let Some(part) = parts.next() {
        let line = part.lines().next().unwrap_or_default();
        let length = match part.as_bytes() {
            [b'[', rest @ ..] => {
                let last = rest.iter().position(|byte| !(b' '..b'@').contains(byte));
                last.filter(|at| rest[*at].is_ascii_graphic()).map(|at| at + 2)
            }
            [b']', ..] => line.find('\x07').or_else(|| {
                (line == part && parts.peek().is_some_and(|next| next.starts_with('\\')))
                    .then_some(part.len())
            }),
            [b'0'..=b'~', ..] => Some(1),
            _ => None,
        };
        kept.push_str(&part[length.unwrap_or(0)..]);
    }
    printable(&kept)
}

/// Sanitised, and with the bracket of anything that reads as `[troupe` or `[/troupe` turned into `[quoted: `.
pub fn quoted(text: &str) -> String {
    let text = sanitised(text);
    let mut quoted = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        quoted.push(c);
        if plain(c) == '[' {
            let rest = text[at + c.len_utf8()..].chars().map(plain);
            let word = rest
                .filter(|c| c.is_ascii_graphic() && *c != '/' || c.is_alphanumeric() && !FILLERS.contains(c));
            if word.take(6).eq("troupe".chars()) {
                quoted.push_str("quoted: ");
            }
        }
    }
    quoted
}

/// Letters that show as nothing.
const FILLERS: [char; 4] = ['\u{115F}', '\u{1160}', '\u{3164}', '\u{FFA0}'];

/// Lower case, with full-width, Greek and Cyrillic forms as the ASCII that they look like.
fn plain(c: char) -> char {
    let narrow = match c {
        '\u{FF01}'..='\u{FF5E}' => char::from_u32(u32::from(c) - 0xFEE0).unwrap_or(c),
        'Τ' | 'τ' | 'Т' | 'т' => 't',
        'г' => 'r',
        'Ο' | 'ο' | 'О' | 'о' => 'o',
        'υ' => 'u',
        'Ρ' | 'ρ' | 'Р' | 'р' => 'p',
        'Ε' | 'Е' | 'е' => 'e',
        _ => c,
    };
    narrow.to_ascii_lowercase()
}

/// Any other scheme could run script in the page that shows it.
pub fn is_web_address(url: &str) -> bool {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    ["http", "https"].contains(&&*scheme.to_ascii_lowercase()) && !rest.is_empty()
}

/// At most `most` characters, the last of which says that there were more.
pub fn shortened(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

#[test]
fn an_escape_sequence_goes_whole_and_one_that_never_ends_takes_no_text_with_it() {
    assert_eq!(sanitised("\x1b[1;31ma\x1b[201~b\x1b]0;é\x07c\x1b]8;;x\x1b\\d\x1bMe\r\n"), "abcde\n");
    assert_eq!(sanitised("\x1b]0;open\nline\x07 \x1b[é \x1b"), "]0;open\nline [é ");
}

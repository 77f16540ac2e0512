//! Turns rendered lines into text for people and programs to read.

const RESET: &str = "\x1b[0m";

/// The last `most` lines of `rendered`, without trailing blanks or blank lines. SGR is kept if `ansi`.
pub fn readable(rendered: &[u8], most: usize, ansi: bool) -> String {
    let rendered = String::from_utf8_lossy(rendered);
    let lines = rendered.rsplit('\n').map(|line| clean(line, ansi));
    let mut lines: Vec<String> = lines.skip_while(String::is_empty).take(most).collect();
    lines.reverse();
    lines.join("\n")
}

fn clean(line: &str, ansi: bool) -> String {
    let mut out = String::with_capacity(line.len());
    let (mut inked, mut styled, mut styled_at_ink) = (0, false, false);
    for (index, piece) in line.split('\x1b').enumerate() {
        let (sequence, text) = piece.split_at(if index == 0 { 0 } else { sequence_length(piece) });
        if ansi && sequence.starts_with('[') && sequence.ends_with('m') {
            out.extend(["\x1b", sequence]);
            styled = sequence != &RESET[1..];
        }
        // Zeros are what a power cut leaves in a file.
        let text = text.trim_matches('\0');
        let ink = text.trim_end_matches(' ').len();
        if ink > 0 {
            (inked, styled_at_ink) = (out.len() + ink, styled);
        }
        out.push_str(text);
    }
    out.truncate(inked);
    if styled_at_ink {
        out.push_str(RESET);
    }
    out
}

/// Rendered lines hold only CSI sequences and links, whose terminator is a sequence of its own here.
fn sequence_length(after_escape: &str) -> usize {
    match after_escape.as_bytes() {
        [b'[', rest @ ..] => {
            rest.iter().position(u8::is_ascii_alphabetic).map_or(after_escape.len(), |at| at + 2)
        }
        [b'\\', ..] => 1,
        _ => after_escape.len(),
    }
}

//! Printing. Text that others wrote never reaches a terminal as control characters.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use troupe_actors::now_ms;
use troupe_protocol::TermSize;
use troupe_protocol::text::spelled_out;

use crate::failure::{Doing, Failure};

pub fn line(text: impl Display) -> Result<(), Failure> {
    written(io::stdout().write_all(format!("{text}\n").as_bytes()))
}

/// Exactly these bytes, at once. The caller has made them safe, or they are a program's own output.
pub fn raw(bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut stdout = io::stdout();
    written(stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()))
}

fn written(outcome: io::Result<()>) -> Result<(), Failure> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Failure::OutputClosed),
        written => written.doing("write the output"),
    }
}

/// Someone's words, ending in one newline. A pipe gets them exactly.
pub fn words(text: &str) -> Result<(), Failure> {
    let text = text.strip_suffix('\n').unwrap_or(text);
    if io::stdout().is_terminal() { line(spelled_out(text)) } else { line(text) }
}

pub fn json(value: &impl Serialize) -> Result<(), Failure> {
    line(serde_json::to_string_pretty(value).doing("write the output")?)
}

pub fn json_line(value: &impl Serialize) -> Result<(), Failure> {
    line(serde_json::to_string(value).doing("write the output")?)
}

/// For the person, apart from the result.
pub fn remark(text: impl Display) {
    drop(writeln!(io::stderr(), "{}", spelled_out(&text.to_string())));
}

/// Aligned columns, a row to a line.
pub fn table<const N: usize>(
    titles: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<(), Failure> {
    let one_line = |cell: String| spelled_out(&cell).replace(['\n', '\t'], " ");
    let rows: Vec<_> =
        [titles.map(str::to_owned)].into_iter().chain(rows).map(|row| row.map(one_line)).collect();
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let pad =
        |(cell, width): (&String, usize)| format!("{cell}{}", " ".repeat(width + 2 - cell.chars().count()));
    let lines =
        rows.iter().map(|row| row.iter().zip(widths).map(pad).collect::<String>().trim_end().to_owned());
    line(lines.collect::<Vec<_>>().join("\n"))
}

/// The size of the terminal that we print to.
pub fn terminal_size() -> Option<TermSize> {
    let size = rustix::termios::tcgetwinsize(rustix::stdio::stdout()).ok()?;
    (size.ws_row > 0 && size.ws_col > 0).then_some(TermSize { rows: size.ws_row, cols: size.ws_col })
}

pub fn or_dash(cell: Option<impl ToString>) -> String {
    cell.map_or_else(|| "-".to_owned(), |cell| cell.to_string())
}

/// How long ago, in the largest unit that fits.
pub fn age(since_ms: u64) -> String {
    match now_ms().saturating_sub(since_ms) / 1_000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

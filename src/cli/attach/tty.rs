//! The user's own terminal while it is attached: raw, and put back as it was however that ends.

use std::io::{self, Write};

use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};
use troupe_protocol::TermSize;

/// Saves the window's title.
const ENTER: &str = "\x1b[22;0t";

/// Undoes whatever the program may have set, and leaves the cursor on a clean line at the bottom.
const LEAVE: &str = concat!(
    "\x18\x1b[?2026l",                                    // any half sequence, a held frame
    "\x1b[<99u\x1b[?1047l\x1b[<99u\x1b[>4m\x1b[?1l\x1b>", // the alternate screen, keyboard modes
    "\x1b[?9;1000;1002;1003;1004;1005;1006;1015;1016;2004;2031l", // mouse, focus, paste, theme reports
    "\x1b[?6l\x1b[?7h\x1b[4;20l\x1b[r\x1b(B\x0f\x1b[0m\x1b]8;;\x1b\\", // margins, wrapping, charset, pen
    "\x1b]104\x1b\\\x1b]110\x1b\\\x1b]111\x1b\\\x1b]112\x1b\\", // colours
    "\x1b[?25h\x1b[0 q\x1b[23;0t\x1b[9999;1H\r\n",        // the cursor, the title
);

pub struct RawTerminal {
    original: Termios,
}

impl RawTerminal {
    pub fn enter() -> io::Result<Self> {
        let original = termios::tcgetattr(stdin())?;
        let mut raw = original.clone();
        raw.make_raw();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?;
        let terminal = Self { original };
        terminal.show(ENTER.as_bytes()).map(|()| terminal)
    }

    pub fn size(&self) -> Option<TermSize> {
        let size = termios::tcgetwinsize(stdout()).ok()?;
        (size.ws_row > 0 && size.ws_col > 0).then_some(TermSize { rows: size.ws_row, cols: size.ws_col })
    }

    /// Unbuffered, since std's stdout would cut it at each line.
    pub fn show(&self, bytes: &[u8]) -> io::Result<()> {
        Unbuffered.write_all(bytes)
    }
}

struct Unbuffered;

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(stdout(), bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        drop(self.show(LEAVE.as_bytes()));
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.original);
    }
}

//! The user's own terminal while it is attached: raw, and put back as it was however that ends.

use std::io::{self, Write};

use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};
use troupe_actors::client::tty::identity;

use super::guard::Guard;
use crate::cli::support::terminal_size;

/// Saves the window's title.
const ENTER: &str = "\x1b[22;0t";

/// Undoes whatever the program may have set, and leaves the cursor on a clean line at the bottom.
pub(super) const LEAVE: &str = concat!(
    "\x18\x1b[?2026l",                                    // any half sequence, a held frame
    "\x1b[<99u\x1b[?1047l\x1b[<99u\x1b[>4m\x1b[?1l\x1b>", // the alternate screen, keyboard modes
    "\x1b[?9;1000;1002;1003;1004;1005;1006;1015;1016;2004;2031l", // mouse, focus, paste, theme reports
    "\x1b[?6l\x1b[?7h\x1b[4;20l\x1b[r\x1b(B\x0f\x1b[0m\x1b]8;;\x1b\\", // margins, wrapping, charset, pen
    "\x1b]104\x1b\\\x1b]110\x1b\\\x1b]111\x1b\\\x1b]112\x1b\\", // colours
    "\x1b[?25h\x1b[0 q\x1b[23;0t\x1b[9999;1H\r\n",        // the cursor, the title
);

/// The options of an attach that lend this terminal to the server.
pub(super) fn loan(detach_key: u8) -> Option<String> {
    let path = termios::ttyname(stdin(), Vec::new()).ok()?.into_string().ok()?;
    let id = identity(stdin()).ok().filter(|id| identity(stdout()).is_ok_and(|other| other == *id))?;
    Some(format!("&tty={path}&tty_id={id}&detach={detach_key}"))
}

pub struct RawTerminal {
    original: Termios,
    _guard: Option<Guard>,
}

pub(super) fn raw(modes: &Termios) -> Termios {
    let mut raw = modes.clone();
    raw.make_raw();
    raw
}

impl RawTerminal {
    pub fn enter() -> io::Result<Self> {
        let original = termios::tcgetattr(stdin())?;
        let guard = Guard::start().ok();
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw(&original))?;
        let terminal = Self { original, _guard: guard };
        // What is on the screen moves up into the scrollback, where the repaint does not erase it.
        let scroll = "\n".repeat(terminal_size().map_or(0, |size| usize::from(size.rows) - 1));
        terminal.show(format!("{ENTER}{scroll}").as_bytes()).map(|()| terminal)
    }

    /// Unbuffered, since std's stdout would cut it at each line.
    pub fn show(&self, bytes: &[u8]) -> io::Result<()> {
        Unbuffered.write_all(bytes)
    }
}

pub(super) struct Unbuffered;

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

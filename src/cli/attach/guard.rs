//! A second process that puts the user's terminal back if `troupe attach` is killed before it can.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};

use rustix::stdio::stdout;
use rustix::termios::{self, OptionalActions};
use troupe_actors::process::{Detach, detach};

use super::tty::{LEAVE, Unbuffered, raw};
use crate::cli::GUARD_VERB;

pub struct Guard(Child);

impl Guard {
    /// Returns once the guard has seen the terminal's modes as they are now.
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(GUARD_VERB).stdin(Stdio::piped()).stderr(Stdio::piped());
        // In a session of its own, it is not signalled with us, and may change the modes from the background.
        detach(&mut command, Detach::default());
        let mut child = command.spawn()?;
        child.stderr.take().map_or(Ok(()), |mut ready| ready.read_exact(&mut [0]))?;
        Ok(Self(child))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

/// The guard itself. Its stdin ends when `troupe attach` dies.
pub fn watch() -> io::Result<()> {
    let original = termios::tcgetattr(stdout())?;
    io::stderr().write_all(b".")?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    // A shell that has already set modes of its own is left with them.
    if termios::tcgetattr(stdout())?.local_modes == raw(&original).local_modes {
        termios::tcsetattr(stdout(), OptionalActions::Now, &original)?;
    }
    Unbuffered.write_all(LEAVE.as_bytes())
}

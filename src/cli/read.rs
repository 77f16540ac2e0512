use troupe_protocol::command::ReadScreen;

use super::support::{Client, output};
use crate::failure::Failure;

/// Print a terminal's screen or an agent's transcript, as plain text
#[derive(clap::Args)]
pub struct Args {
    target: String,
    /// The last N lines, with history
    #[arg(long, value_name = "N")]
    lines: Option<usize>,
    /// Keep a terminal's colours and styles
    #[arg(long)]
    ansi: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let screen = Client::connect()?.insist(&ReadScreen {
            blockid: self.target,
            lines: self.lines,
            ansi: Some(self.ansi),
        })?;
        match screen.termsize {
            _ if screen.text.is_empty() => Ok(()),
            // The emulator wrote this, so the only sequences in it are styles.
            Some(_) if self.ansi => output::line(screen.text),
            _ => output::words(&screen.text),
        }
    }
}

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
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let screen = Client::connect()?.insist(&ReadScreen { blockid: self.target, lines: self.lines })?;
        if screen.text.is_empty() { Ok(()) } else { output::words(&screen.text) }
    }
}

use troupe_protocol::command::SendInput;

use super::support::Client;
use crate::failure::Failure;

/// Type into a terminal, whatever is running there
#[derive(clap::Args)]
pub struct Args {
    target: String,
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Press Enter after it
    #[arg(long)]
    enter: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let text = Some(self.text + if self.enter { "\r" } else { "" });
        let input = SendInput { blockid: self.target, text, ..Default::default() };
        Client::connect()?.run(&input).map(drop)
    }
}

use troupe_protocol::command::ReadDiff;

use super::support::{Client, output};
use crate::failure::Failure;

/// Print what has changed in an agent's directory or worktree since it was opened
#[derive(clap::Args)]
pub struct Args {
    target: String,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let diff = Client::connect()?.insist(&ReadDiff { blockid: self.target })?;
        if diff.text.is_empty() {
            output::remark("nothing has changed");
            return Ok(());
        }
        output::words(&diff.text)
    }
}

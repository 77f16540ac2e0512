use troupe_protocol::command::InterruptBlock;

use super::support::{Client, Selection};
use crate::failure::Failure;

/// End an agent's turn, or press Ctrl-C in a terminal
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        let runs = |block: &troupe_protocol::Block| block.status.shellprocpid.is_some();
        self.selection.each(&client, runs, |block| {
            client.run(&InterruptBlock { blockid: block.blockid.to_string() }).map(drop)
        })
    }
}

use troupe_protocol::command::InterruptBlock;

use super::support::Targets;
use crate::failure::Failure;

/// End an agent's turn, or press Ctrl-C in a terminal
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        self.targets.each(|blockid| InterruptBlock { blockid })
    }
}

use troupe_protocol::command::CloseBlock;

use super::support::Targets;
use crate::failure::Failure;

/// End blocks and all of their processes, and delete their history
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        self.targets.each(|blockid| CloseBlock { blockid })
    }
}

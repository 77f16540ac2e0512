use troupe_protocol::command::ResyncBlock;

use super::support::Targets;
use crate::failure::Failure;

/// Start a block's program afresh. An agent keeps its conversation
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    targets: Targets,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        self.targets.each(|blockid| ResyncBlock { blockid, forcerestart: Some(true), respawn_if_done: None })
    }
}

use troupe_protocol::command::ResyncBlock;

use super::support::{Client, Selection, has_controller};
use crate::failure::Failure;

/// Start a block's program afresh. Its background jobs go on, and an agent keeps its conversation
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        self.selection.each(&client, has_controller, |block| {
            let restart = ResyncBlock {
                blockid: block.blockid.to_string(),
                forcerestart: Some(true),
                ..Default::default()
            };
            client.run(&restart).map(drop)
        })
    }
}

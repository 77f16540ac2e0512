use troupe_protocol::Name;
use troupe_protocol::command::UpdateBlock;

use super::support::Client;
use crate::failure::Failure;

/// Give a block a new name
#[derive(clap::Args)]
pub struct Args {
    target: String,
    name: Name,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        Client::connect()?
            .run(&UpdateBlock { blockid: self.target, name: Some(self.name), ..Default::default() })
            .map(drop)
    }
}

use troupe_protocol::command::Unregister;

use super::support::Client;
use crate::failure::Failure;

/// Undo `register`. An inbox is closed, and the messages in it fail
#[derive(clap::Args)]
pub struct Args {
    target: String,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        Client::connect()?.run(&Unregister { target: self.target, nonce: None }).map(drop)
    }
}

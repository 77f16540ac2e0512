use troupe_protocol::command::ReleaseLease;

use super::support::Client;
use crate::failure::Failure;

/// Take a terminal's input from the agent that is typing there. Run by that agent, it gives it back
#[derive(clap::Args)]
pub struct Args {
    target: String,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        Client::connect()?.insist(&ReleaseLease { blockid: self.target }).map(drop)
    }
}

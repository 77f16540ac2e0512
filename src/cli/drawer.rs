use troupe_protocol::Error;
use troupe_protocol::command::OpenDrawer;

use super::support::{Client, output};
use crate::failure::Failure;

/// Open the shell that an agent shares with you, and print its id
#[derive(clap::Args)]
pub struct Args {
    /// [default: the agent that runs this command]
    agent: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let agent = self.agent.or_else(|| Some(Client::own_block()?.to_string()));
        let blockid = agent.ok_or_else(|| Error::invalid("name the agent whose drawer to open"))?;
        output::line(Client::connect()?.insist(&OpenDrawer { blockid })?.blockid)
    }
}

use troupe_protocol::command::Register;
use troupe_protocol::{Error, Name};

use super::support::{Client, output};
use crate::failure::Failure;

/// Make an inbox for an outside program and print its token, or give a block a name for messages
#[derive(clap::Args)]
pub struct Args {
    name: Name,
    /// A lasting identity. Whatever had it before loses it, and its held messages follow it here
    #[arg(long)]
    uid: Option<Name>,
    /// Register this block. A terminal then takes messages from agents, until its program exits
    #[arg(long, value_name = "TARGET")]
    block: Option<String>,
    /// The same, for the block that this runs in
    #[arg(long, conflicts_with = "block")]
    here: bool,
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let here = self
            .here
            .then(|| Client::own_block().ok_or_else(|| Error::invalid("--here works only inside a block")));
        let blockid = here.transpose()?.map(|id| id.to_string()).or(self.block);
        let registered = Client::connect()?.run(&Register { name: self.name, uid: self.uid, blockid })?;
        if self.json { output::json(&registered) } else { registered.token.map_or(Ok(()), output::line) }
    }
}

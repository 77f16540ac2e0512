use troupe_protocol::Until;
use troupe_protocol::command::WaitBlock;

use super::support::{Client, Timeout};
use crate::failure::Failure;

/// Wait until a block is idle, is waiting for you, or has exited
#[derive(clap::Args)]
pub struct Args {
    target: String,
    #[arg(long, value_name = "idle|blocked|exit", value_parser = until)]
    until: Until,
    #[command(flatten)]
    limit: Timeout,
}

fn until(text: &str) -> serde_json::Result<Until> {
    serde_json::from_value(text.into())
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let wait = WaitBlock { blockid: self.target, until: self.until };
        Client::connect()?.within(self.limit.timeout).insist(&wait).map(drop)
    }
}

use troupe_protocol::Broadcasted;
use troupe_protocol::command::Broadcast;

use super::support::{Client, Content, output};
use crate::failure::Failure;

/// Send a message to every agent, and print each copy's id and target
#[derive(clap::Args)]
pub struct Args {
    /// Only to the agents of a tab
    #[arg(long)]
    tab: Option<String>,
    #[command(flatten)]
    content: Content,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let one = self.content.read()?;
        let broadcast = Broadcast {
            tab: self.tab,
            message: one.message,
            request_id: one.request_id,
            priority: one.priority,
            tier: one.tier,
        };
        let mut missed = Vec::new();
        for Broadcasted { to, receipt, error } in Client::connect()?.insist(&broadcast)? {
            receipt.map_or(Ok(()), |receipt| output::line(format_args!("{}  {to}", receipt.request_id)))?;
            missed.extend(error.map(|error| format!("not sent to {to}: {error}")));
        }
        if missed.is_empty() { Ok(()) } else { Err(Failure::Said(missed.join("\n"))) }
    }
}

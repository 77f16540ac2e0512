use troupe_protocol::{MessageState, ON_ITS_WAY};

use super::support::{Client, Message, output};
use crate::failure::Failure;

/// Send a message, and print its id once it is on disk
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    message: Message,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let message = self.message.read(false)?;
        let receipt = Client::connect()?.insist(&message)?;
        output::line(&receipt.request_id)?;
        match (receipt.state, receipt.reason) {
            (MessageState::Failed, reason) => return Err(Failure::Said(reason.unwrap_or_default())),
            (_, Some(reason)) if reason != ON_ITS_WAY => {
                output::remark(format_args!("held, because {reason}"))
            }
            _ => {}
        }
        Ok(())
    }
}

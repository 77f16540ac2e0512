use troupe_protocol::{MessageState, ON_ITS_WAY, Receipt};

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
        report(Client::connect()?.insist(&message)?)
    }
}

pub fn report(receipt: Receipt) -> Result<(), Failure> {
    output::line(&receipt.request_id)?;
    match receipt.reason {
        Some(reason) if receipt.state >= MessageState::Failed => return Err(Failure::Said(reason)),
        Some(reason) if receipt.state == MessageState::Held && reason != ON_ITS_WAY => {
            output::remark(format_args!("held, because {reason}"))
        }
        _ => {}
    }
    Ok(())
}

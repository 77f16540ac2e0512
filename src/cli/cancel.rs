use troupe_protocol::command::{CancelMessage, ListMessages};
use troupe_protocol::{ErrorCode, MessageState, RequestId};

use super::support::{Client, output};
use crate::failure::Failure;

/// Cancel messages that are still held
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// From `troupe messages`
    #[arg(value_name = "ID")]
    ids: Vec<RequestId>,
    /// All that are held for this block
    #[arg(long, value_name = "TARGET")]
    to: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        let cancel = |request_id| client.insist(&CancelMessage { request_id }).map(drop);
        if self.to.is_none() {
            return self.ids.into_iter().try_for_each(cancel);
        }
        let listed = client
            .insist(&ListMessages { target: self.to, recent: None })?
            .into_iter()
            .map(|message| message.receipt);
        // The newest go first, so that none moves up and is delivered meanwhile.
        for receipt in listed.filter(|receipt| receipt.state == MessageState::Held).rev() {
            match cancel(receipt.request_id.clone()) {
                Err(Failure::Refused(error)) if error.code == ErrorCode::Conflict => {
                    output::remark(format_args!("{}: {error}", receipt.request_id))
                }
                cancelled => cancelled?,
            }
        }
        Ok(())
    }
}

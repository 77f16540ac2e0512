use troupe_protocol::command::{GetMessage, ListMessages};
use troupe_protocol::text::shortened;
use troupe_protocol::{Pending, RequestId};

use super::support::{Client, output};
use crate::failure::Failure;

const TEXT_CHARS: usize = 40;

/// List the messages that are held or being answered, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// Only those to this block, or to `attention`
    target: Option<String>,
    /// Print the receipt of this one as JSON, even if it has ended
    #[arg(long, conflicts_with = "target")]
    id: Option<RequestId>,
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        if let Some(request_id) = self.id {
            return output::json(&Client::connect()?.insist(&GetMessage { request_id, wait: None })?);
        }
        let messages = Client::connect()?.insist(&ListMessages { target: self.target, recent: None })?;
        if self.json {
            return output::json(&messages);
        }
        let row = |Pending { receipt, to, text, .. }: Pending| {
            let (id, from, state) =
                (receipt.request_id.to_string(), receipt.from.to_string(), receipt.state.to_string());
            [
                id,
                from,
                to,
                state,
                output::age(receipt.sent_ms),
                shortened(&text, TEXT_CHARS),
                output::or_dash(receipt.reason),
            ]
        };
        output::table(
            ["ID", "FROM", "TO", "STATE", "AGE", "TEXT", "HELD BECAUSE"],
            messages.into_iter().map(row),
        )
    }
}

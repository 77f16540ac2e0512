use troupe_protocol::Pending;
use troupe_protocol::command::ListMessages;
use troupe_protocol::text::shortened;

use super::support::{Client, output};
use crate::failure::Failure;

const TEXT_CHARS: usize = 40;

/// List the messages that are held or being answered, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// Only those to this block, or to `attention`
    target: Option<String>,
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let messages = Client::connect()?.insist(&ListMessages { target: self.target })?;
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

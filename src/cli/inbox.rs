use troupe_protocol::command::CollectMessages;
use troupe_protocol::limits;

use super::support::{Client, Timeout, output};
use crate::failure::Failure;

/// Print the messages that wait in an inbox, and acknowledge them
#[derive(clap::Args)]
pub struct Args {
    /// An inbox from `troupe register` [default: this block's, or this token's]
    target: Option<String>,
    /// Wait until there is one
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    limit: Timeout,
    /// Print a JSON object on each line
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let wait = (self.wait || self.limit.timeout.is_some()).then_some(limits::INBOX_WAIT_SECONDS as f64);
        let (client, collect) =
            (Client::connect()?, CollectMessages { target: self.target, wait, ..Default::default() });
        let waiting = client.clone().within(self.limit.timeout);
        loop {
            let inbox = waiting.insist(&collect)?;
            for message in &inbox.messages {
                if self.json { output::json_line(message) } else { output::words(&message.text) }?;
            }
            if let Some(last) = inbox.messages.last() {
                return client
                    .insist(&CollectMessages { after: Some(last.seq), limit: Some(0), wait: None, ..collect })
                    .map(drop);
            } else if inbox.has_prompt {
                output::remark("a message will reach this agent as a prompt");
                return Ok(());
            } else if wait.is_none() {
                return Ok(());
            }
        }
    }
}

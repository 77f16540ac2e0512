use troupe_protocol::RequestId;
use troupe_protocol::command::ReplyTo;

use super::support::{Client, text_or_stdin};
use crate::failure::Failure;

/// Answer a message whose sender waits, or else send its sender a new one
#[derive(clap::Args)]
pub struct Args {
    /// The message's id
    id: RequestId,
    /// `-` reads it from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let reply = ReplyTo {
            request_id: self.id,
            message: text_or_stdin(self.text)?,
            reply_id: Some(RequestId::random()),
        };
        super::send::report(Client::connect()?.insist(&reply)?)
    }
}

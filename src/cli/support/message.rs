//! The arguments of the verbs that send a message.

use troupe_protocol::command::SendMessage;
use troupe_protocol::{Address, Name, Priority, RequestId, Tier};

use super::{text_or_stdin, word};
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Message {
    /// A block's name or id, or an address such as agent:NAME or `attention`
    target: String,
    #[command(flatten)]
    content: Content,
    /// The name to send under, for a script. It is labelled as self-declared
    #[arg(long, value_name = "NAME")]
    from: Option<Name>,
}

impl Message {
    pub fn read(self, own_turn: bool) -> Result<SendMessage, Failure> {
        let address = Address::of_target(&self.target).to_string();
        Ok(SendMessage { address, own_turn: Some(own_turn), source_agent: self.from, ..self.content.read()? })
    }
}

#[derive(clap::Args)]
pub struct Content {
    /// The message; `-` reads it from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// An id of your own, which makes sending the same message again harmless
    #[arg(long, value_name = "ID")]
    request_id: Option<RequestId>,
    /// A label: low, normal, high or urgent
    #[arg(long, value_parser = word::<Priority>)]
    priority: Option<Priority>,
    /// A label: info, coord or sensitive
    #[arg(long, value_parser = word::<Tier>)]
    tier: Option<Tier>,
}

impl Content {
    /// With no address yet.
    pub fn read(self) -> Result<SendMessage, Failure> {
        Ok(SendMessage {
            message: text_or_stdin(self.text)?,
            request_id: Some(self.request_id.unwrap_or_else(RequestId::random)),
            priority: self.priority,
            tier: self.tier,
            ..Default::default()
        })
    }
}

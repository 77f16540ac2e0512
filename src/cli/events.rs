use serde::Deserialize;
use tungstenite::Message;

use super::support::{Client, output};
use crate::failure::Failure;

/// Print events as they happen, a JSON object on each line
#[derive(clap::Args)]
pub struct Args {
    /// Begin after the event with this number
    #[arg(long, value_name = "SEQ")]
    since: Option<u64>,
    /// Events are always JSON
    #[arg(long, hide = true)]
    json: bool,
}

#[derive(Deserialize)]
struct Numbered {
    seq: u64,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let (client, mut since) = (Client::connect()?, self.since);
        loop {
            let mut socket =
                client.websocket(&since.map_or("/ws".to_owned(), |seq| format!("/ws?since={seq}")))?;
            while let Ok(message) = socket.read() {
                if let Message::Text(text) = message {
                    since = serde_json::from_str(&text).map(|event: Numbered| event.seq).ok().or(since);
                    output::words(&text)?;
                }
            }
            // Even with no event seen, the next socket must begin by announcing the gap.
            since.get_or_insert(0);
        }
    }
}

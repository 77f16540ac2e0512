use serde::Deserialize;
use serde_json::json;
use troupe_protocol::Event;
use tungstenite::Message;

use super::support::{Client, output};
use crate::failure::Failure;

/// Print events as they happen, a JSON object on each line
#[derive(clap::Args)]
pub struct Args {
    /// Only these events. `blockstats` is sampled only while someone names it
    #[arg(value_name = "EVENT")]
    names: Vec<String>,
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
    event: String,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let (client, mut since) = (Client::connect()?, self.since);
        loop {
            let mut socket =
                client.websocket(&since.map_or("/ws".to_owned(), |seq| format!("/ws?since={seq}")))?;
            for name in &self.names {
                drop(socket.send(Message::text(
                    json!({"method": "eventsub", "params": {"event": name}}).to_string(),
                )));
            }
            while let Ok(message) = socket.read() {
                let Message::Text(text) = message else { continue };
                let Ok(Numbered { seq, event }) = serde_json::from_str(&text) else { continue };
                since = Some(seq);
                if self.names.is_empty() || self.names.contains(&event) || event == Event::GAP {
                    output::words(&text)?;
                }
            }
            // Even with no event seen, the next socket must begin by announcing the gap.
            since.get_or_insert(0);
        }
    }
}

use troupe_protocol::command::{ForgetClosed, ListClosed, ReadClosed};
use troupe_protocol::{ClosedBlock, meta};

use super::support::output::or_dash;
use super::support::{Client, output};
use crate::failure::Failure;

/// List, read and delete what is kept of closed blocks
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List them, newest first. `troupe agent --resume` takes a conversation's id
    Ls {
        #[arg(long)]
        json: bool,
    },
    /// Print the text of one. A name means the last that had it
    Read { target: String },
    /// Delete one now
    Rm { target: String },
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        match self.action {
            Action::Ls { json: true } => output::json(&client.insist(&ListClosed {})?),
            Action::Ls { .. } => output::table(
                ["ID", "NAME", "CLOSED", "RAN", "CONVERSATION", "DIRECTORY"],
                client.insist(&ListClosed {})?.iter().map(row),
            ),
            Action::Read { target } => output::words(&client.insist(&ReadClosed { target })?.text),
            Action::Rm { target } => client.run(&ForgetClosed { target }).map(drop),
        }
    }
}

fn row(block: &ClosedBlock) -> [String; 6] {
    let text = |key: &str| block.meta.get(key).and_then(|value| value.as_str());
    [
        block.blockid.short(),
        or_dash(block.name.as_ref()),
        format!("{} ago", output::age(block.closed_ms)),
        super::ls::command_line(
            text(meta::AGENT_PROVIDER).or(text(meta::CMD)).or(text(meta::CONTROLLER)),
            &block.meta,
        ),
        or_dash(text(meta::AGENT_SESSION)),
        or_dash(text(meta::CMD_CWD)),
    ]
}

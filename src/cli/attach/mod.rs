//! `troupe attach`: a relay to a block's terminal, or a chat with an agent that has none.

mod chat;
pub mod guard;
mod relay;
mod tty;

use std::io::{self, IsTerminal};

use troupe_protocol::command::{GetBlock, ListCalls};
use troupe_protocol::{Block, Error};

use super::support::{Client, output};
use crate::config::Config;
use crate::failure::{Doing, Failure};
use crate::home::Home;
use relay::{End, Relay};

/// Take over this terminal until the detach key, Ctrl-\; or chat with an agent
#[derive(clap::Args)]
pub struct Args {
    /// [default: the block that has waited longest for you]
    target: Option<String>,
    /// Only watch: type nothing, and leave its size alone
    #[arg(long, short)]
    read_only: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let detach_key = Config::load_or_last_good(&Home::find()?).detach_key;
        let client = Client::connect()?;
        let block = find(&client, self.target)?;
        if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
            return Err(Error::invalid(
                "attach needs a terminal; in a script, use `troupe read` and `troupe type`",
            )
            .into());
        }
        if block.status.is_agent_pane {
            return chat::run(client, &block, self.read_only);
        }
        let block = block.blockid;
        // Dropping the relay puts the terminal back, so it goes before anything is printed.
        let end = Relay::new(detach_key, self.read_only)
            .doing("take over the terminal")?
            .stay_attached(&client, block)?;
        output::remark(match end {
            End::Refused(error) => return Err(error.into()),
            End::Exited(Some(code)) => format!("[exited with status {code}]"),
            End::Exited(None) => "[exited]".to_owned(),
            End::Closed => "[closed]".to_owned(),
            End::Detached | End::Disconnected => format!("[detached from {}]", block.short()),
        });
        Ok(())
    }
}

fn find(client: &Client, target: Option<String>) -> Result<Block, Failure> {
    let blockid = match target {
        Some(target) => target,
        None => {
            let waiting = client.insist(&ListCalls {})?.attention.into_iter().find_map(|call| call.block_id);
            waiting
                .ok_or_else(|| Error::not_found("no block is waiting for you; name one from `troupe ls`"))?
                .to_string()
        }
    };
    let block = client.insist(&GetBlock { blockid })?;
    if Client::own_block() == Some(block.blockid) {
        return Err(Error::invalid("you are inside that block; it cannot attach to itself").into());
    }
    Ok(block)
}

use troupe_protocol::command::WaitBlock;
use troupe_protocol::{Block, BlockState, ErrorCode, Until};

use super::support::{Client, Selection, Timeout, has_controller, output, word};
use crate::failure::Failure;

/// Wait until blocks are idle, are waiting for you, have exited, or show a line
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    #[arg(long, value_name = "idle|blocked|exit", value_parser = word::<Until>, required_unless_present = "pattern")]
    until: Option<Until>,
    /// A regular expression, looked for in the last 10,000 lines and in all that follow. Prints the line
    #[arg(long = "match", value_name = "REGEX", conflicts_with = "until", allow_hyphen_values = true)]
    pattern: Option<String>,
    #[command(flatten)]
    limit: Timeout,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let (client, until) = (Client::connect()?.within(self.limit.timeout), self.until);
        let applies = |block: &Block| has_controller(block) && block.state != BlockState::Exited;
        self.selection.each(&client, applies, |block| {
            match client.insist(&WaitBlock {
                blockid: block.blockid.to_string(),
                until,
                pattern: self.pattern.clone(),
            }) {
                Err(Failure::Refused(error))
                    if error.code == ErrorCode::NotFound && until == Some(Until::Exit) =>
                {
                    Ok(())
                }
                waited => waited?.matched.map_or(Ok(()), |line| output::words(&line)),
            }
        })
    }
}

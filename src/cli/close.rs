use troupe_protocol::command::CloseBlock;
use troupe_protocol::keeper::GRACE;
use troupe_protocol::{ErrorCode, StopOutcome};

use super::support::{Client, Selection, label, output};
use crate::failure::Failure;

/// End blocks and all of their processes. `troupe closed` has their text for a while
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Keep nothing of their text
    #[arg(long)]
    forget: bool,
    /// Print how each one ended, a JSON object on each line
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        self.selection.each(
            &client,
            |_| true,
            |block| match client
                .insist(&CloseBlock { blockid: block.blockid.to_string(), forget: Some(self.forget) })
            {
                Ok(closed) if self.json => output::json_line(&closed),
                Ok(closed) => {
                    closed.kept.iter().for_each(output::remark);
                    if closed.outcome == StopOutcome::Killed {
                        output::remark(format_args!(
                            "{} did not end within {GRACE:?}, and was killed",
                            label(block)
                        ));
                    }
                    Ok(())
                }
                // It went by itself, or with its agent.
                Err(Failure::Refused(error)) if error.code == ErrorCode::NotFound => Ok(()),
                Err(failure) => Err(failure),
            },
        )
    }
}

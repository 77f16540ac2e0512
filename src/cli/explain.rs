use troupe_protocol::Evidence;
use troupe_protocol::command::ExplainBlock;

use super::support::{Client, output};
use crate::failure::Failure;

/// Show why a block is in its state
#[derive(clap::Args)]
pub struct Args {
    target: String,
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let explanation = Client::connect()?.insist(&ExplainBlock { blockid: self.target })?;
        if self.json {
            return output::json(&explanation);
        }
        let reason = explanation.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        output::words(&format!("{}{reason}", explanation.state))?;
        let row =
            |Evidence { source, says, decides }| [if decides { "yes" } else { "" }.to_owned(), source, says];
        output::table(["DECIDES", "SOURCE", "SAYS"], explanation.evidence.into_iter().map(row))
    }
}

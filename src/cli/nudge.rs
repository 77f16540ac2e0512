use troupe_protocol::command::Supervise;
use troupe_protocol::{RequestId, Supervision};

use super::support::Client;
use crate::failure::Failure;

/// As a supervisor, tell an agent that opted in to carry on
#[derive(clap::Args)]
pub struct Args {
    target: String,
    /// Only record that you chose not to
    #[arg(long)]
    decline: bool,
    /// For the audit log. The agent does not see it
    #[arg(long)]
    reason: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let action = if self.decline { Supervision::Decline } else { Supervision::Nudge };
        let decision = Supervise {
            target_agent: self.target,
            action,
            reason: self.reason,
            request_id: Some(RequestId::random()),
        };
        Client::connect()?.insist(&decision)?.map_or(Ok(()), super::send::report)
    }
}

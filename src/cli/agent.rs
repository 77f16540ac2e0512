use troupe_protocol::meta;

use super::support::{Opening, output};
use crate::failure::Failure;

/// Open a coding agent, and print its id
#[derive(clap::Args)]
pub struct Args {
    /// `claude`, or a provider from your config
    provider: String,
    #[command(flatten)]
    opening: Opening,
    /// How to drive it [default: the provider's]
    #[arg(long, value_parser = ["persistent"])]
    controller: Option<String>,
    /// The model, as the agent's own CLI names it
    #[arg(long)]
    model: Option<String>,
    /// Go on with a conversation that began elsewhere
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// More arguments for the agent's CLI
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let keys = [
            (meta::AGENT_PROVIDER, self.provider.into()),
            (meta::CONTROLLER, self.controller.into()),
            (meta::AGENT_MODEL, self.model.into()),
            (meta::AGENT_SESSION, self.resume.into()),
            (meta::CMD_ARGS, self.args.into()),
        ];
        output::line(Opening::open(&self.opening.request(keys)?)?.1)
    }
}

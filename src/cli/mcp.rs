use std::time::Duration;

use crate::failure::Failure;

/// Serve troupe's tools to an agent over MCP, on stdio. Agents that troupe opens have them already
#[derive(clap::Args)]
pub struct Args {
    /// The longest that a tool waits. Keep it under the agent's own limit for a tool
    #[arg(long, value_name = "SECONDS", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=3_500))]
    wait: u32,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        crate::mcp::serve(Duration::from_secs(self.wait.into()))
    }
}

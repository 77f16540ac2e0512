use super::support::output;
use crate::failure::Failure;

/// Print a description of this version's API
#[derive(clap::Args)]
pub struct Args {
    format: Format,
}

#[derive(Clone, clap::ValueEnum)]
enum Format {
    /// The HTTP routes, as OpenAPI 3.1
    Openapi,
    /// Every method, event and frame, as one file with no imports
    Typescript,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let text = match self.format {
            Format::Openapi => include_str!("../../docs/openapi.json"),
            Format::Typescript => include_str!("../../web/src/protocol.ts"),
        };
        output::line(text.trim_end())
    }
}

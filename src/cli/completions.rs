use clap::CommandFactory;

use super::support::output;
use crate::failure::Failure;

/// Print the script that completes troupe's commands in a shell
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Cli::command(), "troupe", &mut script);
        output::line(String::from_utf8_lossy(&script))
    }
}

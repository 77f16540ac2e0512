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
        let mut all = super::Cli::command();
        all.build();
        // clap_complete would offer the hidden verbs too.
        let verbs = all.get_subcommands().filter(|verb| !verb.is_hide_set() && verb.get_name() != "help");
        let mut shown = clap::Command::new("troupe").subcommands(verbs.cloned());
        clap_complete::generate(self.shell, &mut shown, "troupe", &mut script);
        output::line(String::from_utf8_lossy(&script))
    }
}

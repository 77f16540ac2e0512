use troupe_protocol::{Controller, TermSize, meta};

use super::support::Opening;
use crate::failure::Failure;

/// Open a terminal, and print its id
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    opening: Opening,
    /// Its size until someone attaches [default: 200x25]
    #[arg(long, value_name = "COLSxROWS")]
    size: Option<TermSize>,
    /// The program and its arguments, or one line for the shell [default: your shell]
    #[arg(trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        match self.command.split_first() {
            None => self.opening.open([(meta::CONTROLLER, Controller::Shell.as_str().into())], self.size),
            Some((program, args)) => {
                let controller = (meta::CONTROLLER, Controller::Cmd.as_str().into());
                self.opening.open(
                    [controller, (meta::CMD, program.as_str().into()), (meta::CMD_ARGS, args.into())],
                    self.size,
                )
            }
        }
    }
}

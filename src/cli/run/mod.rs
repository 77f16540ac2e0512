mod follow;

use troupe_protocol::{Controller, Error, TermSize, meta};

use super::support::{Client, Opening, open_block, output, terminal_size};
use crate::failure::Failure;

/// Open a terminal, and print its id
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    opening: Opening,
    /// Its size until someone attaches [default: 200x25]
    #[arg(long, value_name = "COLSxROWS")]
    size: Option<TermSize>,
    /// Print its output instead, and exit with its status
    #[arg(long, requires = "command")]
    wait: bool,
    /// With --wait: close the block afterwards
    #[arg(long, requires = "wait")]
    rm: bool,
    /// The program and its arguments, or one line for the shell [default: your shell]
    #[arg(trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let (program, args) = self.command.split_first().unzip();
        let controller = if program.is_some() { Controller::Cmd } else { Controller::Shell };
        let keys = [
            (meta::CONTROLLER, controller.as_str().into()),
            (meta::CMD, program.cloned().into()),
            (meta::CMD_ARGS, args.into()),
        ];
        let mut open = self.opening.request(keys)?;
        let is_image = |word: &&String| word.contains(':') && !word.contains(char::is_whitespace);
        if let Some(image) =
            program.filter(is_image).filter(|_| open.meta.get(meta::CONTAINER_IMAGE) == Some(&"".into()))
        {
            return Err(
                Error::invalid(format!("an image goes after an equals sign: --container={image}")).into()
            );
        }
        open.termsize = self.size.or_else(|| terminal_size().filter(|_| self.wait));
        if !self.wait {
            return output::line(open_block(&Client::connect()?, &open)?);
        }
        let is = |key: &str, value: bool| open.meta.get(key) == Some(&value.into());
        if is(meta::CMD_CLOSE_ON_EXIT, true) || is(meta::CMD_CLOSE_ON_EXIT_FORCE, true) {
            return Err(
                Error::invalid("a block that closes itself could take its output with it; use --rm").into()
            );
        }
        if is(meta::CMD_RUN_ON_START, false) {
            return Err(
                Error::invalid("--wait cannot wait for a command that cmd:runonstart holds back").into()
            );
        }
        // No key could reach a pager.
        open.env.iter_mut().for_each(|env| {
            env.extend(["PAGER", "GIT_PAGER"].map(|name| (name.to_owned(), "cat".to_owned())))
        });
        let client = Client::connect()?;
        follow::follow(&client, open_block(&client, &open)?, self.rm)
    }
}

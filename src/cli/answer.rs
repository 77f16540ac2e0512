use std::io::stdin;

use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use troupe_protocol::command::{AnswerCall, GetCall};

use super::support::{Client, text_or_stdin};
use crate::failure::{Doing, Failure};

/// Answer something that is waiting for you
#[derive(clap::Args)]
pub struct Args {
    /// Its key from `troupe attention`, or a unique prefix of it
    key: String,
    /// allow, deny, an option, or your words; `-` reads them from stdin
    #[arg(allow_hyphen_values = true)]
    answer: String,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let client = Client::connect()?;
        let is_secret =
            || client.run(&GetCall { key: self.key.clone(), wait: None }).is_ok_and(|call| call.is_secret);
        let answer = match tcgetattr(stdin()) {
            Ok(modes) if self.answer == "-" && is_secret() => {
                unseen_line(&modes).doing("read the password")?
            }
            _ => text_or_stdin(self.answer)?,
        };
        client.run(&AnswerCall { key: self.key, answer }).map(drop)
    }
}

fn unseen_line(modes: &Termios) -> std::io::Result<String> {
    let (mut quiet, mut line) = (modes.clone(), String::new());
    quiet.local_modes = (quiet.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(stdin(), OptionalActions::Now, &quiet)?;
    eprint!("Password: ");
    let read = stdin().read_line(&mut line);
    tcsetattr(stdin(), OptionalActions::Now, modes)?;
    read.map(|_| line)
}

use troupe_protocol::command::AnswerCall;

use super::support::{Client, text_or_stdin};
use crate::failure::Failure;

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
        let answer = text_or_stdin(self.answer)?;
        Client::connect()?.run(&AnswerCall { key: self.key, answer }).map(drop)
    }
}

use troupe_protocol::Outcome;
use troupe_protocol::command::{GetCall, OpenCall};

use super::support::{Client, output, text_or_stdin};
use crate::failure::Failure;

/// Put a question to the person, and print the answer
#[derive(clap::Args)]
pub struct Args {
    /// The question; `-` reads it from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// An answer to offer. Repeat it for more
    #[arg(long, value_name = "TEXT")]
    option: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let question = OpenCall {
            text: text_or_stdin(self.text)?,
            options: Some(self.option),
            while_awaited: Some(true),
        };
        let client = Client::connect()?;
        let key = client.run(&question)?.key.to_string();
        match client.insist(&GetCall { key, wait: Some(true) })?.outcome {
            Some(Outcome::Answered { answer }) => output::words(&answer),
            _ => Err(Failure::Said("the question was cancelled".to_owned())),
        }
    }
}

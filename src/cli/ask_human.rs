use troupe_protocol::CallKind;
use troupe_protocol::command::OpenCall;

use super::support::{Client, Timeout, output, put_to_person, text_or_stdin};
use crate::failure::Failure;

/// Put a question to the person, and print the answer
#[derive(clap::Args)]
pub struct Args {
    /// The question; `-` reads it from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// An answer to offer. Repeat it for more
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["consent", "url"])]
    option: Vec<String>,
    /// Ask for a yes or a no, and fail on a no
    #[arg(long, conflicts_with = "url")]
    consent: bool,
    /// A link that the person must visit
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    limit: Timeout,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let call = OpenCall {
            text: text_or_stdin(self.text)?,
            kind: self.consent.then_some(CallKind::Consent),
            options: Some(self.option),
            url: self.url,
            timeout: self.limit.timeout.map(|timeout| timeout.as_secs_f64()),
            ..OpenCall::default()
        };
        output::words(&put_to_person(&Client::connect()?, call)?)
    }
}

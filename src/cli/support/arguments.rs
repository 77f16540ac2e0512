//! Small arguments and value parsers that several verbs take.

use std::io::Read;
use std::time::Duration;

use troupe_protocol::{Error, limits};

use crate::failure::{Doing, Failure};

/// `-` stands for stdin.
pub fn text_or_stdin(text: String) -> Result<String, Failure> {
    if text != "-" {
        return Ok(text);
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(limits::MESSAGE_BYTES as u64 + 1).read_to_end(&mut bytes).doing("read stdin")?;
    if bytes.len() > limits::MESSAGE_BYTES {
        return Err(Error::message_too_large().into());
    }
    Ok(String::from_utf8(bytes)
        .map_err(|error| Error::invalid(format!("stdin is not UTF-8 text: {error}")))?)
}

#[derive(clap::Args)]
pub struct Timeout {
    /// Give up after this many seconds, with exit status 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a number of seconds above 0")
}

/// Reads one of an enum's wire names.
pub fn word<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.into())
}

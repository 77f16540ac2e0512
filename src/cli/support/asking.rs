//! Putting something to the person, and waiting.

use troupe_protocol::command::{GetCall, OpenCall};
use troupe_protocol::{Call, CallKind, Outcome};

use super::Client;
use crate::failure::Failure;

/// A denial is a failure. The call is withdrawn if this process stops waiting.
pub fn put_to_person(client: &Client, call: OpenCall) -> Result<String, Failure> {
    let key = client.run(&OpenCall { while_awaited: Some(true), ..call })?.key.to_string();
    let call = client.insist(&GetCall { key, wait: Some(true) })?;
    match call.outcome {
        Some(Outcome::Answered { answer }) if call.kind == CallKind::Question || answer != Call::DENY => {
            Ok(answer)
        }
        Some(Outcome::Answered { .. }) => Err(Failure::Said("the person denied it".to_owned())),
        Some(Outcome::TimedOut) => Err(Failure::TimedOut("; the person did not answer".to_owned())),
        _ => Err(Failure::Said("the question was cancelled".to_owned())),
    }
}

//! What `ssh` runs when it must ask: about an unknown host key, or for a password or a passphrase.

use troupe_protocol::CallKind;
use troupe_protocol::command::OpenCall;

use crate::cli::{Client, put_to_person};
use crate::failure::Failure;

/// `ssh` passes no verb, so this says that it is the caller. It holds the destination.
pub const VARIABLE: &str = "TROUPE_ASKPASS";

pub fn run(destination: &str) -> Result<(), Failure> {
    // It may quote a key's path, which need not be UTF-8.
    let prompt = std::env::args_os().nth(1).unwrap_or_default().to_string_lossy().into_owned();
    let kind = std::env::var("SSH_ASKPASS_PROMPT").ok();
    let (question, is_secret) = match prompt.split_once("(yes/no") {
        Some((question, _)) => (question, false),
        None => (&*prompt, kind.is_none()),
    };
    let call = OpenCall {
        text: format!("ssh to {destination}: {}", question.trim()),
        kind: Some(CallKind::Consent),
        secret: Some(is_secret),
        ..OpenCall::default()
    };
    match put_to_person(&Client::connect()?, call) {
        // The server was replaced, and took the password with it.
        Ok(answer) if answer == troupe_protocol::meta::HIDDEN => return run(destination),
        Ok(answer) => println!("{}", if is_secret { &answer } else { "yes" }),
        // Otherwise ssh would send an empty password, and ask again.
        Err(failure) if is_secret => {
            eprintln!("Permission denied ({failure}).");
            rustix::process::getppid()
                .into_iter()
                .for_each(|ssh| _ = rustix::process::kill_process(ssh, rustix::process::Signal::KILL));
        }
        Err(_) => println!("no"),
    }
    Ok(())
}

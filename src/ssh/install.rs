//! Copying this binary to a host that has none.

use std::fs::File;

use troupe_actors::block::remote::Orders;
use troupe_protocol::CallKind;
use troupe_protocol::command::OpenCall;

use super::{Purpose, for_sh, ssh};
use crate::cli::{Client, put_to_person};
use crate::failure::{Doing, Failure};

/// It takes its name only once it has run there.
const SCRIPT: &str = r#"mkdir -p ~/.local/bin && cd ~/.local/bin && cat >.troupe.$$ && chmod +x .troupe.$$ &&
./.troupe.$$ --version && mv .troupe.$$ troupe || { rm -f .troupe.$$; exit 1; }"#;

/// Asks the person, and copies it. Returns why troupe is still not there, or None once it is.
pub(super) fn offer(orders: &Orders, platform: &str) -> Result<Option<String>, Failure> {
    let (host, ours) = (&orders.destination, format!("{} {}", std::env::consts::OS, std::env::consts::ARCH));
    if !platform.eq_ignore_ascii_case(&ours) {
        return Ok(Some(format!("troupe is not on {host}, which is {platform} where this is {ours}")));
    }
    let text = format!("Copy troupe to ~/.local/bin on {host}? Its terminals then outlive a dropped link.");
    match put_to_person(
        &Client::connect()?,
        OpenCall { text, kind: Some(CallKind::Consent), ..OpenCall::default() },
    ) {
        Err(Failure::Said(_)) => return Ok(Some(format!("troupe is not on {host}"))),
        answer => drop(answer?),
    }
    let binary = std::env::current_exe().and_then(File::open).doing("read troupe's own binary")?;
    let copied = ssh(orders, Purpose::Pipes, &for_sh(SCRIPT))?.stdin(binary).output().doing("run ssh")?;
    let said = String::from_utf8_lossy(&copied.stderr);
    Ok((!copied.status.success()).then(|| format!("troupe could not be copied to {host} ({})", said.trim())))
}

//! `troupe` with no command.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use troupe_actors::process::{Detach, detach};
use troupe_protocol::command::CreateSignInLink;

use super::support::{Client, output};
use crate::failure::Failure;

pub fn run() -> Result<(), Failure> {
    let link = Client::connect()?.insist(&CreateSignInLink::default())?;
    output::line(&link.url)?;
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER"].into_iter().any(is_set) {
        let mut browser = Command::new("xdg-open");
        browser.arg(&link.url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        detach(&mut browser, Detach::default());
        // Without one, the link is there to click.
        drop(browser.spawn());
    }
    if std::io::stderr().is_terminal() {
        output::remark(
            "That link signs one browser in, within 10 minutes. `troupe --help` lists the commands.",
        );
    }
    Ok(())
}

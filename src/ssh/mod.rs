//! The keeper's child for a block on another machine, and its counterpart there. Both only carry bytes.

pub mod askpass;
mod durable;
pub mod far;
mod install;

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use troupe_actors::block::remote::{Orders, VARIABLE};
use troupe_actors::process::{Detach, detach, environment};
use troupe_protocol::text::printable;

use crate::failure::{Doing, Failure};
use crate::home::own_binary;
use durable::Held;

/// A link that has been silent for 15 s twice over is given up.
const OPTIONS: [&str; 6] =
    ["-o", "ServerAliveInterval=15", "-o", "ServerAliveCountMax=2", "-o", "ConnectTimeout=15"];

/// Where programs are that a login shell would find, and `ssh HOST COMMAND` does not.
const PATH: &str = r#"PATH="$HOME/.local/bin:$HOME/.cargo/bin:$PATH"; "#;

/// What a run of ssh is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// A program on a PTY there.
    Terminal,
    /// A program on pipes.
    Pipes,
    /// A durable terminal's link. It outlasts a hang-up, so that it can still close the far side.
    Link,
}

pub fn run() -> Result<(), Failure> {
    let orders = std::env::var(VARIABLE).unwrap_or_default();
    let orders: Orders = serde_json::from_str(&orders).doing("read the bridge's orders")?;
    if environment::find_program("ssh", &std::env::var("PATH").unwrap_or_default(), "/".as_ref()).is_none() {
        return Err(Failure::Said("`ssh` is not on PATH; install OpenSSH's client".to_owned()));
    }
    if let Some(meta) = orders.terminal.as_ref().filter(|_| orders.durable != Some(false)) {
        let Held::Impossible(why) = durable::hold(&orders, meta)? else { return Ok(()) };
        if orders.durable.is_some() {
            return Err(Failure::Said(format!("{why}, and term:durable demands it")));
        }
        note(&format!("{why}, so this is plain ssh: it ends if the link does"));
    }
    let script = orders.script.as_ref().ok_or_else(|| {
        Failure::Said("variables and init scripts for a terminal need troupe on the far side".to_owned())
    })?;
    match orders.terminal {
        Some(_) => Err(ssh(&orders, Purpose::Terminal, &for_sh(script))?.exec()).doing("run ssh"),
        None => carry_agent(&orders, script),
    }
}

/// The script goes first on stdin, as it holds the values of variables.
fn carry_agent(orders: &Orders, script: &str) -> Result<(), Failure> {
    let mut command = ssh(orders, Purpose::Pipes, r#"sh -c 'read -r line; eval "$(printf "$line")"'"#)?;
    detach(&mut command, Detach { orphaned: Some(Signal::TERM), ..Default::default() });
    let mut child = command.stdin(Stdio::piped()).spawn().doing("run ssh")?;
    let (stdin, line) = (child.stdin.take(), escaped(script) + "\n");
    std::thread::spawn(move || {
        let mut stdin = stdin.ok_or(io::ErrorKind::BrokenPipe)?;
        stdin.write_all(line.as_bytes()).and_then(|()| far::carry(io::stdin(), stdin))
    });
    Err(Failure::Status(child.wait().doing("run ssh")?.code().unwrap_or(255) as u8))
}

/// Whatever it must ask is put to the person.
fn ssh(orders: &Orders, purpose: Purpose, remote: &str) -> Result<Command, Failure> {
    let mode = if purpose == Purpose::Terminal { "-tt" } else { "-T" };
    let script =
        if purpose == Purpose::Link { r#"trap '' HUP TERM; exec ssh "$@""# } else { r#"exec ssh "$@""# };
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "sh"]);
    command.args(OPTIONS).args([mode, "-e", "none", "--", &orders.destination, remote]).env_remove(VARIABLE);
    command.env("SSH_ASKPASS", own_binary()?);
    command.env("SSH_ASKPASS_REQUIRE", "force").env(askpass::VARIABLE, &orders.destination);
    Ok(command)
}

/// In octal, which every login shell passes on unchanged between single quotes.
fn escaped(script: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b" /.".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:03o}")
        }
    };
    PATH.bytes().chain(script.bytes()).map(escape).collect()
}

/// A remote command by which any login shell has `sh` run the script.
fn for_sh(script: &str) -> String {
    format!(r#"sh -c 'eval "$(printf "{}")"'"#, escaped(script))
}

/// A dim line of our own in the terminal.
fn note(text: &str) {
    drop(write!(io::stdout(), "\r\n\x1b[2m[{}]\x1b[0m\r\n", printable(text)));
}
